import { markInUse } from "../../files/lock.ts";
import type { Sandbox } from "../../statebox/ledger/records.ts";
import type { Project } from "../../statebox/project.ts";
import { createSandbox } from "../../statebox/sandboxes/create.ts";
import { finalize } from "../../statebox/sandboxes/finalize.ts";
import { NOT_STARTED, runInSandbox, watchRealDatabase } from "../../statebox/sandboxes/run.ts";
import { sandboxPaths, viewOf } from "../../statebox/sandboxes/sandboxes.ts";
import { deferInterruption } from "../../statebox/sandboxes/shell.ts";
import { reportError } from "../terminal/errors.ts";
import { colors } from "../terminal/style.ts";
import { usageError } from "../usage.ts";
import { answer, loadProject, note } from "./context.ts";
import type { CreateFlags } from "./create.ts";
import { describeFinalized } from "./finalize.ts";

const LOCAL_FLAGS = ["name", "from", "snapshot", "json"];

/** Stdout is the command's own. With --json that goes to stderr, and stdout has the sandbox. */
export default async function run(command: string[], flags: CreateFlags): Promise<number> {
  // Every other flag is a promise, such as --egress none, that only a remote run can keep.
  const isRemote = Object.keys(flags).some((flag) => !LOCAL_FLAGS.includes(flag));
  if (isRemote) return (await import("./run-remote.ts")).runRemotely(command, flags);
  if (command.length === 0) {
    const hint = "Put it after --, as in: statebox agent run -- claude";
    throw usageError("Name the command to run.", hint);
  }
  return runHere(command, flags);
}

async function runHere(command: string[], flags: CreateFlags): Promise<number> {
  // In use from before it is listed until it is finalized, so that a prune never takes it in between.
  using inUse = new DisposableStack();
  let project: Project;
  let sandbox: Sandbox;
  try {
    project = await loadProject(flags);
    const { name, from, snapshot } = flags;
    const onReady = (ready: Sandbox): void => void inUse.use(markInUse(sandboxPaths(project, ready).runningMark));
    sandbox = await createSandbox(project, { name, from, snapshot, command, onReady });
  } catch (error) {
    reportError(error, flags);
    return NOT_STARTED;
  }
  project.reporter.note(`Running in sandbox ${sandbox.id}`);
  const checkRealDatabase = watchRealDatabase(project, flags.snapshot === undefined ? sandbox.baseline_sha256 : null);
  const status = await runInSandbox(project, sandbox, command, flags.json ? 2 : 1).catch((error: unknown) => {
    reportError(error);
    return NOT_STARTED;
  });
  // The terminal may be gone, or a second Ctrl-C under way, and the work is still to be saved.
  using _ = deferInterruption();
  const warnings = [checkRealDatabase() ?? []].flat();
  for (const warning of warnings) project.reporter.warn(warning);
  try {
    const finalized = await finalize(project, sandbox.id, status);
    inUse.dispose();
    if (flags.json) answer(flags, { ...viewOf(project, finalized.sandbox), warnings }, String);
    else note(`\n${describeFinalized(finalized, colors(process.stderr))}`);
    return status;
  } catch (error) {
    reportError(error, flags);
    return status || 1;
  }
}
