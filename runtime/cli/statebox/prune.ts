import { pruneOperation } from "../../statebox/operations/prune.ts";
import { plural } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function prune(
  flags: Flags & { olderThan: number; dryRun?: boolean; force?: boolean },
): Promise<void> {
  const { olderThan, dryRun, force } = flags;
  const pruned = await pruneOperation.run({ older_than_ms: olderThan, dry_run: dryRun, force }, contextFor(flags));
  const [discarded, dropped] = dryRun ? ["Would discard", "Would drop"] : ["Discarded", "Dropped"];
  const lines = [
    ...pruned.discarded.map((id) => `${discarded} ${id}`),
    ...pruned.skipped.map(({ id, reason }) => `Kept ${id}: ${reason}`),
  ];
  if (pruned.baselines.length > 0) lines.push(`${dropped} ${plural(pruned.baselines.length, "unused baseline")}`);
  answer(flags, pruned, () => lines.join("\n") || "Nothing to prune.");
}
