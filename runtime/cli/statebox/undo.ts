import { undo as undoPromote } from "../../statebox/promote/undo/undo.ts";
import { findSandbox, viewOf } from "../../statebox/sandboxes/sandboxes.ts";
import { visible } from "../terminal/style.ts";
import { answer, type Flags, loadProject, requireConsent } from "./context.ts";

export default async function undo(typed: string, flags: Flags & { allowDataLoss?: boolean }): Promise<void> {
  const project = await loadProject(flags);
  const { id } = findSandbox(project, typed);
  requireConsent(flags, `Undo ${id}?`);
  const { sandbox, report } = await undoPromote(project, id, flags);
  answer(flags, { ...viewOf(project, sandbox), ...report }, () => {
    const { outcome, base_branch, revert_commit, restored, snapshot } = report;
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
