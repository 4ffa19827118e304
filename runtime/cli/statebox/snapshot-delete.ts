import { lock } from "../../statebox/project.ts";
import { refuseUnfinished, standingPromotions, unfinishedPromotions } from "../../statebox/promote/journal.ts";
import { findSnapshot, recordSnapshot, snapshotView } from "../../statebox/sandboxes/snapshots.ts";
import { answer, type Flags, loadProject } from "./context.ts";

export default async function deleteSnapshot(typed: string, flags: Flags): Promise<void> {
  const project = await loadProject(flags);
  using _ = await lock(project, "promote");
  const snapshot = findSnapshot(project, typed);
  const { name } = snapshot;
  const unfinished = unfinishedPromotions(project).find(({ snapshot_name }) => snapshot_name === name);
  if (unfinished) refuseUnfinished(project, unfinished);
  for (const { sandbox_id } of standingPromotions(project).filter(({ snapshot_name }) => snapshot_name === name)) {
    project.reporter.warn({
      code: "undo_lost",
      message: `After the next prune, the promote of ${sandbox_id} can't be undone.`,
    });
  }
  project.ledger.transaction(() => {
    if (name !== null) project.ledger.snapshots.remove({ name });
    recordSnapshot(project, { ...snapshot, name: null });
  });
  answer(
    flags,
    snapshotView(project, snapshot),
    () =>
      `${snapshot.sha256.slice(0, 12)} is no longer kept${name ? ` as ${name}` : ""}. statebox prune drops it once nothing uses it.`,
  );
}
