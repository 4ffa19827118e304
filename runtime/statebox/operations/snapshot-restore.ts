import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { lock } from "../project.ts";
import { restoreRealDatabase } from "../promote/undo/restore.ts";
import { existingSnapshotPath, findSnapshot, snapshotLabel } from "../sandboxes/snapshots.ts";
import { defineOperation } from "./operation.ts";
import { SnapshotName, SnapshotView } from "./schemas.ts";
import { snapshotView } from "./views.ts";

export const snapshotRestoreOperation = defineOperation({
  input: Strict({ snapshot: SnapshotName }),
  output: Type.Object({ restored: SnapshotView, previous: SnapshotView }),
  readOnly: false,
  async run(project, input) {
    using _ = await lock(project, "promote");
    const snapshot = findSnapshot(project, input.snapshot);
    const label = snapshotLabel(snapshot);
    const source = existingSnapshotPath(project, snapshot.sha256, label);
    await project.reporter.confirm(`Replace all in ${project.config.database.path} with ${label}?`);
    const previous = await restoreRealDatabase(project, source, { rescueName: "before-restore" });
    return { restored: snapshotView(project, snapshot), previous: snapshotView(project, previous) };
  },
});
