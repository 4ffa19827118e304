import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { noteRealDatabase } from "../sandboxes/enclosing.ts";
import { listSandboxes } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { Names, SnapshotView } from "./schemas.ts";
import { snapshotView } from "./views.ts";

export const snapshotListOperation = defineOperation({
  input: Strict({}),
  output: Type.Array(Type.Object({ ...SnapshotView.properties, used_by: Names })),
  readOnly: true,
  async run(project) {
    noteRealDatabase(project);
    const sandboxes = listSandboxes(project).filter(({ state }) => state !== "discarded");
    return project.ledger.snapshots.all().map((snapshot) => ({
      ...snapshotView(project, snapshot),
      used_by: sandboxes.filter(({ baseline_sha256 }) => baseline_sha256 === snapshot.sha256).map(({ id }) => id),
    }));
  },
});
