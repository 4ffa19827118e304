import { Strict } from "../../protocol/schema.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const showOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId }),
  output: SandboxView,
  readOnly: true,
  run: async (project, { id }) => viewOf(project, findSandbox(project, id)),
});
