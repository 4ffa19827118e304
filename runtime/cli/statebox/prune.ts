import { pruneOperation } from "../../statebox/operations/prune.ts";
import { formatBytes, plural } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function prune(
  flags: Flags & { olderThan: number; dryRun?: boolean; force?: boolean; compact?: boolean },
): Promise<void> {
  const { olderThan, dryRun, force, compact } = flags;
  const pruned = await pruneOperation.run(
    { older_than_ms: olderThan, dry_run: dryRun, force, compact },
    contextFor(flags),
  );
  const [discarded, dropped] = dryRun ? ["Would discard", "Would drop"] : ["Discarded", "Dropped"];
  const lines = [
    ...pruned.discarded.map((id) => `${discarded} ${id}`),
    ...pruned.skipped.map(({ id, reason }) => `Kept ${id}: ${reason}`),
  ];
  if (pruned.baselines.length > 0) lines.push(`${dropped} ${plural(pruned.baselines.length, "unused baseline")}`);
  if (pruned.compacted.length > 0) {
    const files = `${plural(pruned.compacted.length, "database file")} of ${formatBytes(pruned.compacted_bytes)}`;
    lines.push(`${dryRun ? "Would compact" : "Compacted"} ${files}`);
  }
  answer(flags, pruned, () => lines.join("\n") || "Nothing to prune.");
}
