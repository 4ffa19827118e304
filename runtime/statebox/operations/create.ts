import { Strict } from "../../protocol/schema.ts";
import { createSandbox } from "../sandboxes/create.ts";
import { noteLeftOut, uncommittedWork } from "../sandboxes/left-out.ts";
import { defineOperation } from "./operation.ts";
import { creationFields, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const createOperation = defineOperation({
  input: Strict(creationFields),
  output: SandboxView,
  readOnly: false,
  async run(project, input) {
    const uncommitted = uncommittedWork(project);
    const sandbox = await createSandbox(project, input).finally(() => uncommitted);
    noteLeftOut(project, await uncommitted, sandbox.excluded);
    return viewOf(project, sandbox);
  },
});
