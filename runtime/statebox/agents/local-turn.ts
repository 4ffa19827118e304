// One turn on this machine: run a command or an agent in a sandbox. However it ends, its work is saved.
import { INTERRUPTED, NOT_RUN } from "../../process/exit-status.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import type { Finalized } from "../sandboxes/finalize.ts";
import { runInSandbox, watchRealDatabases } from "../sandboxes/run.ts";
import { baselineDigests } from "../sandboxes/snapshots.ts";
import { autoCheckpoint } from "../timeline/automatic.ts";
import type { LocalWork } from "./local-work.ts";
import { closeTurn, describeTask, openTurnSandbox, type Placement, taskOf } from "./turn-sandbox.ts";
import { beginTurn, type TurnEnding } from "./turns.ts";
import { logPath, type Watcher } from "./watcher.ts";

export interface LocalHooks {
  /** The command could not be started. The sandbox is still finalized, with exit code 125. */
  onStartFailure?(error: unknown): void;
  /** Called before the work is saved, which may still fail. */
  onExit?(status: number): void;
  /** Gets the output of a turn that runs without the terminal. */
  watch?: ((id: string, log: string) => Watcher) | undefined;
}

export interface LocalTurn extends Finalized {
  warnings: Warning[];
}

export async function takeLocalTurn(
  project: Project,
  placement: Placement,
  work: LocalWork,
  hooks: LocalHooks,
): Promise<LocalTurn> {
  const task = taskOf(work);
  using opened = await openTurnSandbox(project, placement, task.command);
  const { sandbox, isNew } = opened;
  project.reporter.note(`Running in sandbox ${sandbox.id}`);
  // Only a sandbox that was forked from a point has a checkpoint this early.
  const isFromPoint = project.ledger.checkpoints.all({ sandbox_id: sandbox.id }).length > 0;
  const isFromRealDatabase = isNew && placement.snapshot === undefined && !isFromPoint;
  const checkRealDatabases = await watchRealDatabases(project, isFromRealDatabase ? baselineDigests(sandbox) : {});
  if (!isNew) await autoCheckpoint(project, sandbox, `Before ${describeTask(task)}`);
  else if (project.config.worktree.setup !== null) await autoCheckpoint(project, sandbox, "setup");

  const turn = beginTurn(project, sandbox, { host: null, prompt: task.prompt });
  const ending = await perform(project, sandbox, work, { ...hooks, isAttempt: placement.attempt !== undefined }).catch(
    (error: unknown): TurnEnding => {
      hooks.onStartFailure?.(error);
      return { exit_code: project.signal.aborted ? INTERRUPTED : NOT_RUN };
    },
  );

  using _ = project.processSignals?.defer();
  hooks.onExit?.(ending.exit_code);
  const warnings = checkRealDatabases();
  for (const warning of warnings) project.reporter.warn(warning);
  return { ...(await closeTurn(project, sandbox, { turn, task, ending })), warnings };
}

async function perform(
  project: Project,
  sandbox: Sandbox,
  work: LocalWork,
  { watch, isAttempt }: LocalHooks & { isAttempt: boolean },
): Promise<TurnEnding> {
  const { command, env, secrets, timeout_seconds } = work;
  // Masking secrets and enforcing a timeout both need the command off the terminal. A confined command never sees a
  // real secret, so it needs no masking.
  if (command && !isAttempt && (!secrets || project.access) && timeout_seconds === undefined) {
    return { exit_code: await runInSandbox(project, sandbox, command, { env }) };
  }
  using _ = project.processSignals?.defer();
  using watcher = watch?.(sandbox.id, logPath(project, sandbox));
  const { runUnattended } = await import("./unattended.ts");
  return await runUnattended(project, sandbox, work, watcher);
}
