import { reset as resetProject } from "../../statebox/sandboxes/cleanup.ts";
import { plural } from "../terminal/style.ts";
import { answer, type Flags, loadProject } from "./context.ts";

export default async function reset(flags: Flags & { all?: boolean; force?: boolean }): Promise<void> {
  const { all = false, force = false } = flags;
  const wiped = await resetProject(await loadProject(flags), { all, force });
  const baselines = all ? ` and ${plural(wiped.baselines.length, "baseline")}` : "";
  answer(
    flags,
    wiped,
    () => `Removed every sandbox (${wiped.sandboxes.length})${baselines}. The real database was not touched.`,
  );
}
