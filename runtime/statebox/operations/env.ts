import { Strict } from "../../protocol/schema.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { redirectedVariables } from "../sandboxes/environment.ts";
import { forkFiles } from "../sandboxes/forks.ts";
import { findSandbox, refuseDiscarded, sandboxPaths } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId, Variables } from "./schemas.ts";

export const envOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId }),
  output: Variables,
  readOnly: true,
  run: async (project, { id }) => sandboxVariables(project, findSandbox(project, id)),
});

export function sandboxVariables(project: Project, sandbox: Sandbox): Record<string, string> {
  refuseDiscarded(sandbox);
  const { worktree } = sandboxPaths(project, sandbox);
  return { ...redirectedVariables(project, forkFiles(project, sandbox), worktree), ...sandbox.env };
}
