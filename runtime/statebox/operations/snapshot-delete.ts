import { usageError } from "../../protocol/errors.ts";
import { Strict } from "../../protocol/schema.ts";
import { lock, type Project } from "../project.ts";
import { refuseUnfinished, standingPromotions, unfinishedPromotions } from "../promote/journal.ts";
import { noteRealDatabase } from "../sandboxes/enclosing.ts";
import { findSnapshot, recordSnapshot, snapshotDigest } from "../sandboxes/snapshots.ts";
import { defineOperation } from "./operation.ts";
import { SnapshotName, SnapshotView } from "./schemas.ts";
import { snapshotView } from "./views.ts";

/** Only takes the name away. The next prune drops the file, if nothing uses it. */
export const snapshotDeleteOperation = defineOperation({
  input: Strict({ snapshot: SnapshotName }),
  output: SnapshotView,
  readOnly: false,
  async run(project, input) {
    noteRealDatabase(project);
    using _ = await lock(project, "promote");
    const snapshot = findSnapshot(project, input.snapshot);
    const { name } = snapshot;
    if (name !== input.snapshot) refuseSeveralNames(project, snapshotDigest(snapshot));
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
    return snapshotView(project, snapshot);
  },
});

/** Snapshots with the same content share a digest, which then does not say which name is to go. */
function refuseSeveralNames({ ledger }: Project, digest: string): void {
  const names = ledger.snapshots.all().flatMap((one) => (snapshotDigest(one) === digest ? (one.name ?? []) : []));
  if (names.length > 1) throw usageError(`That snapshot has several names: ${names.join(", ")}.`, "Give one of them.");
}
