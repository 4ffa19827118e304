import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { autoCheckpoint } from "../timeline/automatic.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId } from "./schemas.ts";

export const stepOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId, message: Type.String({ description: "What the step did" }) }),
  output: Type.Object({ id: Type.String() }),
  readOnly: false,
  async run(project, { id, message }) {
    const sandbox = findSandbox(project, id);
    await autoCheckpoint(project, sandbox, message);
    return { id: sandbox.id };
  },
});
