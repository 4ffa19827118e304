import { resetOperation } from "../../statebox/operations/reset.ts";
import { plural } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function reset(flags: Flags & { all?: boolean; force?: boolean }): Promise<void> {
  const { all, force } = flags;
  const wiped = await resetOperation.run({ all, force }, contextFor(flags));
  const baselines = all ? ` and ${plural(wiped.baselines.length, "baseline")}` : "";
  answer(
    flags,
    wiped,
    () => `Removed every sandbox (${wiped.sandboxes.length})${baselines}. The real database was not touched.`,
  );
}
