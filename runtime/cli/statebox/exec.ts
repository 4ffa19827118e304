import { NOT_STARTED, runInSandbox } from "../../statebox/sandboxes/run.ts";
import { findSandbox } from "../../statebox/sandboxes/sandboxes.ts";
import { reportError } from "../terminal/errors.ts";
import { answer, type Flags, loadProject } from "./context.ts";

export default async function exec(id: string, command: string[], flags: Flags): Promise<number> {
  try {
    const project = await loadProject(flags);
    const sandbox = findSandbox(project, id);
    const status = await runInSandbox(project, sandbox, command, flags.json ? 2 : 1);
    answer(flags, { id: sandbox.id, exit_code: status }, () => "");
    return status;
  } catch (error) {
    reportError(error, flags);
    return NOT_STARTED;
  }
}
