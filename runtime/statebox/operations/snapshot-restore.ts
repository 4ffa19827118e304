import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { realDatabase } from "../databases.ts";
import { lock } from "../project.ts";
import { refuseRestoreMidPromote, restoreRealDatabase } from "../promote/undo/restore.ts";
import { noteRealDatabase, refuseRestoreInsideSandbox } from "../sandboxes/enclosing.ts";
import { findSnapshot, snapshotFiles, snapshotLabel } from "../sandboxes/snapshots.ts";
import { tidyAfterwards } from "../sandboxes/tidy.ts";
import { defineOperation } from "./operation.ts";
import { DatabasePaths, Flag, SnapshotName, SnapshotView } from "./schemas.ts";
import { otherDatabasePaths, snapshotView } from "./views.ts";

export const snapshotRestoreOperation = defineOperation({
  input: Strict({ snapshot: SnapshotName, real: Flag("Needed inside a sandbox: the real database is meant") }),
  output: Type.Object({
    restored: SnapshotView,
    previous: SnapshotView,
    db_path: Type.String(),
    databases: DatabasePaths,
  }),
  readOnly: false,
  async run(project, input) {
    if (!input.real) refuseRestoreInsideSandbox(project);
    noteRealDatabase(project);
    await using _tidy = tidyAfterwards(project);
    using _ = await lock(project, "promote");
    refuseRestoreMidPromote(project);
    const snapshot = findSnapshot(project, input.snapshot);
    const label = snapshotLabel(snapshot);
    const sources = snapshotFiles(project, snapshot, "It is left as it is.");
    const replaced = Object.keys(sources).map((name) => realDatabase(project, name));
    const paths = replaced.map(({ path }) => path);
    const what = paths.length === 1 ? "database" : "databases";
    await project.reporter.confirm(`Replace everything in the real ${what}, ${paths.join(", ")}, with ${label}?`);
    const previous = await restoreRealDatabase(project, sources, { rescueName: "before-restore" });
    return {
      restored: snapshotView(project, snapshot),
      previous: snapshotView(project, previous),
      db_path: project.database,
      databases: otherDatabasePaths(replaced),
    };
  },
});
