import { prune as pruneProject } from "../../statebox/sandboxes/cleanup.ts";
import { plural } from "../terminal/style.ts";
import { answer, type Flags, loadProject } from "./context.ts";

export default async function prune(
  flags: Flags & { olderThan: number; dryRun?: boolean; force?: boolean },
): Promise<void> {
  const { olderThan: olderThanMs, dryRun = false, force = false } = flags;
  const pruned = await pruneProject(await loadProject(flags), { olderThanMs, dryRun, force });
  const lines = [
    ...pruned.discarded.map((id) => `${dryRun ? "Would discard" : "Discarded"} ${id}`),
    ...pruned.skipped.map(({ id, reason }) => `Kept ${id}: ${reason}`),
    ...(pruned.baselines.length > 0
      ? [`${dryRun ? "Would drop" : "Dropped"} ${plural(pruned.baselines.length, "unused baseline")}`]
      : []),
  ];
  answer(flags, pruned, () => lines.join("\n") || "Nothing to prune.");
}
