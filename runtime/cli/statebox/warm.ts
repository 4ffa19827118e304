import { plural } from "../../protocol/wording.ts";
import { warmOperation } from "../../statebox/operations/warm.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function warm(count: number | undefined, flags: Flags): Promise<void> {
  const result = await warmOperation.run({ count }, contextFor(flags));
  answer(flags, result, () => (result.spares ? `${plural(result.spares, "spare")} ready.` : "No spares are kept."));
}
