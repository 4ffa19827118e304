import { Strict } from "../../protocol/schema.ts";
import { createSandbox } from "../sandboxes/create.ts";
import { defineOperation } from "./operation.ts";
import { creationFields, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const createOperation = defineOperation({
  input: Strict(creationFields),
  output: SandboxView,
  readOnly: false,
  run: async (project, input) => viewOf(project, await createSandbox(project, input)),
});
