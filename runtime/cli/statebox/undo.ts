import { undoOperation } from "../../statebox/operations/undo.ts";
import { visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function undo(typed: string, flags: Flags & { allowDataLoss?: boolean }): Promise<void> {
  const result = await undoOperation.run({ id: typed, allow_data_loss: flags.allowDataLoss }, contextFor(flags));
  answer(flags, result, () => {
    const { id, outcome, base_branch, revert_commit, restored, snapshot } = result;
    if (outcome === "unchanged") return `The promote of ${id} has been undone already. Nothing was changed.`;
    return [
      `Undid the promote of ${id}.`,
      revert_commit
        ? `  Reverted its merge on ${visible(base_branch)} as ${revert_commit.slice(0, 8)}.`
        : "  There was no merge left to revert.",
      restored
        ? `  Restored the database from ${restored}. Snapshot ${snapshot} holds what it replaced.`
        : "  The database needed no restoring.",
    ].join("\n");
  });
}
