import { compareOperation } from "../../statebox/operations/compare.ts";
import { renderComparison } from "./comparison.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function compare(
  ids: string[],
  flags: Flags & { checks: boolean; rehearse: boolean },
): Promise<void> {
  const { checks, rehearse } = flags;
  const comparison = await compareOperation.run({ ids, checks, rehearse }, contextFor(flags));
  answer(flags, comparison, () => renderComparison(comparison, process.stdout));
}
