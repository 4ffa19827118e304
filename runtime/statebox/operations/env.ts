import { Strict } from "../../protocol/schema.ts";
import { redirectedVariables } from "../sandboxes/environment.ts";
import { forkFiles } from "../sandboxes/forks.ts";
import { findSandbox, refuseDiscarded, sandboxPaths } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId, Variables } from "./schemas.ts";

export const envOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId }),
  output: Variables,
  readOnly: true,
  async run(project, { id }) {
    const sandbox = findSandbox(project, id);
    refuseDiscarded(sandbox);
    const { worktree } = sandboxPaths(project, sandbox);
    return { ...redirectedVariables(project, forkFiles(project, sandbox), worktree), ...sandbox.env };
  },
});
