import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { noteRealDatabase } from "../sandboxes/enclosing.ts";
import { takeSnapshot } from "../sandboxes/snapshots.ts";
import { defineOperation } from "./operation.ts";
import { SnapshotView } from "./schemas.ts";
import { snapshotView } from "./views.ts";

export const snapshotCreateOperation = defineOperation({
  input: Strict({ name: Type.Optional(Type.String({ description: "Keeps it from being pruned" })) }),
  output: SnapshotView,
  readOnly: false,
  async run(project, { name = null }) {
    noteRealDatabase(project);
    return snapshotView(project, await takeSnapshot(project, "vacuum", name));
  },
});
