import { Strict } from "../../protocol/schema.ts";
import { createSandbox } from "../sandboxes/create.ts";
import { describeLeftOut, uncommittedWork } from "../sandboxes/left-out.ts";
import { sharedVirtualenv } from "../worktree/packages/activation.ts";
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
    const leftOut = describeLeftOut(await uncommitted, sandbox.excluded);
    if (leftOut) project.reporter.note(leftOut);
    const view = viewOf(project, sandbox);
    const shared = sharedVirtualenv(project, view.worktree_path);
    if (shared) project.reporter.warn(shared);
    return view;
  },
});
