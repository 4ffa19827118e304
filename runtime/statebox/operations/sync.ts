import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { restartSteps } from "../integrate/step-start.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { sync } from "../sandboxes/sync.ts";
import { asStep } from "../timeline/automatic.ts";
import { listCheckpoints } from "../timeline/points.ts";
import { syncAndRefork } from "../timeline/refork.ts";
import { CheckpointView, checkpointView } from "./checkpoint-view.ts";
import { defineOperation } from "./operation.ts";
import { Flag, Names, OptionalSandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const syncOperation = defineOperation({
  input: Strict({
    id: OptionalSandboxId,
    refork: Flag("Also fork the real databases anew, and run the sandbox's migrations"),
  }),
  output: Type.Object({
    ...SandboxView.properties,
    moved: Type.Boolean(),
    migrations: Names,
    reforked: Type.Optional(Type.Object({ saved: CheckpointView, applied: Names })),
  }),
  readOnly: false,
  async run(project, input) {
    const found = findSandbox(project, input.id);
    if (!input.refork) {
      const { sandbox, moved, migrations } = await asStep(project, found, "sync", () => sync(project, found.id));
      return { ...viewOf(project, sandbox), moved, migrations };
    }
    const { sandbox, moved, migrations, saved, applied } = await syncAndRefork(project, found);
    restartSteps(project, sandbox, (await listCheckpoints(project, sandbox)).length - 1);
    return { ...viewOf(project, sandbox), moved, migrations, reforked: { saved: checkpointView(saved), applied } };
  },
});
