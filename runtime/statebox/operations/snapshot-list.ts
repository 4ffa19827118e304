import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import type { Sandbox, Snapshot } from "../ledger/records.ts";
import { noteRealDatabase } from "../sandboxes/enclosing.ts";
import { listSandboxes } from "../sandboxes/lookup.ts";
import { baselineDigests, digestsOf } from "../sandboxes/snapshots.ts";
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
      used_by: sandboxes.filter((sandbox) => isBaselineOf(sandbox, snapshot)).map(({ id }) => id),
    }));
  },
});

function isBaselineOf(sandbox: Sandbox, snapshot: Snapshot): boolean {
  const baselines = baselineDigests(sandbox);
  return Object.entries(digestsOf(snapshot)).every(([name, sha256]) => baselines[name] === sha256);
}
