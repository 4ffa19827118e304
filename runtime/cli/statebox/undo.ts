import { undoOperation } from "../../statebox/operations/undo.ts";
import { describeCounts } from "../../statebox/promote/counts.ts";
import { visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function undo(typed: string, flags: Flags & { allowDataLoss?: boolean }): Promise<void> {
  const result = await undoOperation.run({ id: typed, allow_data_loss: flags.allowDataLoss }, contextFor(flags));
  answer(flags, result, () => {
    const { id, outcome, base_branch, revert_commit, restored, snapshot, tables_kept } = result;
    if (outcome === "unchanged") return `The promote of ${id} has been undone already. Nothing was changed.`;
    return [
      `Undid the promote of ${id}.`,
      revert_commit
        ? `  Reverted its merge on ${visible(base_branch)} as ${revert_commit.slice(0, 8)}.`
        : "  There was no merge left to revert.",
      restored
        ? `  Restored what it changed in the database from ${restored}. Snapshot ${snapshot} holds what it replaced.`
        : "  The database needed no restoring.",
      ...tables_kept.map((table) => `  Kept what was written since to ${visible(describeCounts(table))}.`),
    ].join("\n");
  });
}
