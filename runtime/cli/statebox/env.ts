import { VARIABLE_NAME } from "../../statebox/config/config.ts";
import { redirectedVariables } from "../../statebox/sandboxes/environment.ts";
import { findSandbox, refuseDiscarded, sandboxPaths } from "../../statebox/sandboxes/sandboxes.ts";
import { answer, type Flags, loadProject } from "./context.ts";
import { shellQuote } from "./format.ts";

export default async function env(id: string | undefined, flags: Flags): Promise<void> {
  const project = await loadProject(flags);
  const sandbox = findSandbox(project, id);
  refuseDiscarded(sandbox);
  const { fork, worktree } = sandboxPaths(project, sandbox);
  const variables = { ...redirectedVariables(project, fork, worktree), ...sandbox.env };
  const lines = Object.entries(variables).flatMap(([name, value]) =>
    VARIABLE_NAME.test(name) ? `export ${name}=${shellQuote(value)}` : [],
  );
  answer(flags, variables, () => lines.join("\n"));
}
