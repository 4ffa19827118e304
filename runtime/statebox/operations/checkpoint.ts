import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { checkpoint } from "../timeline/checkpoint.ts";
import { CheckpointView, checkpointView } from "./checkpoint-view.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId } from "./schemas.ts";

export const checkpointOperation = defineOperation({
  input: Strict({
    id: OptionalSandboxId,
    name: Type.Optional(Type.String({ description: "A name to use in place of its number" })),
    message: Type.Optional(Type.String({ description: "What the step did" })),
  }),
  output: Type.Object({
    checkpoint: CheckpointView,
    added: Type.Boolean({ description: "False if nothing had changed: the checkpoint is then the last one" }),
  }),
  readOnly: false,
  offeredAs: "checkpoint",
  async run(project, { id, name, message }) {
    const result = await checkpoint(project, findSandbox(project, id), { name, message });
    for (const warning of result.warnings) project.reporter.warn(warning);
    return { checkpoint: checkpointView(result.checkpoint), added: result.added };
  },
});
