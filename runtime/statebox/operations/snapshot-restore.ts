import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { lock } from "../project.ts";
import { restoreRealDatabase } from "../promote/undo/restore.ts";
import { noteRealDatabase, refuseRestoreInsideSandbox } from "../sandboxes/enclosing.ts";
import { existingSnapshotPath, findSnapshot, snapshotLabel } from "../sandboxes/snapshots.ts";
import { defineOperation } from "./operation.ts";
import { Flag, SnapshotName, SnapshotView } from "./schemas.ts";
import { snapshotView } from "./views.ts";

export const snapshotRestoreOperation = defineOperation({
  input: Strict({ snapshot: SnapshotName, real: Flag("Needed inside a sandbox: the real database is meant") }),
  output: Type.Object({ restored: SnapshotView, previous: SnapshotView, db_path: Type.String() }),
  readOnly: false,
  async run(project, input) {
    if (!input.real) refuseRestoreInsideSandbox(project);
    noteRealDatabase(project);
    using _ = await lock(project, "promote");
    const snapshot = findSnapshot(project, input.snapshot);
    const label = snapshotLabel(snapshot);
    const source = existingSnapshotPath(project, snapshot.sha256, label);
    await project.reporter.confirm(`Replace everything in the real database, ${project.database}, with ${label}?`);
    const previous = await restoreRealDatabase(project, source, { rescueName: "before-restore" });
    return {
      restored: snapshotView(project, snapshot),
      previous: snapshotView(project, previous),
      db_path: project.database,
    };
  },
});
