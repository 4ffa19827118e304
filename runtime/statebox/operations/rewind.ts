import { Type } from "@sinclair/typebox";
import { Nullable, OneOf, Strict } from "../../protocol/schema.ts";
import { restartSteps } from "../integrate/step-start.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { rewind } from "../timeline/rewind.ts";
import { CheckpointView, checkpointView, Point } from "./checkpoint-view.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

const Part = OneOf("files", "data");

export const rewindOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId, point: Point, only: Type.Optional(Part) }),
  output: Type.Object({
    ...SandboxView.properties,
    rewound_to: CheckpointView,
    saved: { ...CheckpointView, description: "The checkpoint of the state before the rewind" },
    only: Nullable(Part),
  }),
  readOnly: false,
  offeredAs: "rewind",
  async run(project, { id, point, only }) {
    const { sandbox, target, saved } = await rewind(project, findSandbox(project, id).id, point, only);
    if (only !== "files") restartSteps(project, sandbox, target.number);
    const checkpoints = { rewound_to: checkpointView(target), saved: checkpointView(saved) };
    return { ...viewOf(project, sandbox), ...checkpoints, only: only ?? null };
  },
});
