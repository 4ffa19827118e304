// Create a sandbox, run a command in it, and finalize it. However the command ends, its work is saved.

import { Type } from "@sinclair/typebox";
import { NOT_RUN } from "../../process/exit-status.ts";
import { Summary, summarize } from "../../protocol/diff.ts";
import { Strict, Warning } from "../../protocol/schema.ts";
import { beginTurn } from "../agents/turns.ts";
import { uncancellable } from "../context.ts";
import { createRunningSandbox } from "../sandboxes/create.ts";
import { finalize } from "../sandboxes/finalize.ts";
import { runInSandbox, watchRealDatabases } from "../sandboxes/run.ts";
import { baselineDigests } from "../sandboxes/snapshots.ts";
import { autoCheckpoint, describeCommand } from "../timeline/automatic.ts";
import { defineOperation } from "./operation.ts";
import { CommandLine, creationFields, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export interface RunHooks {
  /** The command could not be started. The sandbox is still finalized, with exit code 125. */
  onStartFailure?(error: unknown): void;
  /** Called before the work is saved, which may still fail. */
  onExit?(status: number): void;
}

export const runOperation = defineOperation({
  input: Strict({ ...creationFields, command: CommandLine }),
  output: Type.Object({ ...SandboxView.properties, warnings: Type.Array(Warning), summary: Summary }),
  readOnly: false,
  async run(project, input, hooks: RunHooks) {
    using running = await createRunningSandbox(project, input);
    const { sandbox } = running;
    project.reporter.note(`Running in sandbox ${sandbox.id}`);
    // Only a sandbox that was forked from a point has a checkpoint this early.
    const isFromPoint = project.ledger.checkpoints.all({ sandbox_id: sandbox.id }).length > 0;
    const isFromRealDatabase = input.snapshot === undefined && !isFromPoint;
    const baselines = isFromRealDatabase ? baselineDigests(sandbox) : {};
    const checkRealDatabases = await watchRealDatabases(project, baselines);
    if (project.config.worktree.setup !== null) await autoCheckpoint(project, sandbox, "setup");
    const turn = beginTurn(project, sandbox);
    const status = await runInSandbox(project, sandbox, input.command).catch((error: unknown) => {
      hooks.onStartFailure?.(error);
      return NOT_RUN;
    });

    // The terminal may be gone, or a second Ctrl-C on its way, and the work must still be saved.
    using _ = project.processSignals?.defer();
    hooks.onExit?.(status);
    turn.end({ exit_code: status });
    const warnings = checkRealDatabases();
    for (const warning of warnings) project.reporter.warn(warning);
    const finalized = await finalize(uncancellable(project), sandbox.id, status);
    await autoCheckpoint(project, sandbox, describeCommand(input.command));
    running.end();
    return { ...viewOf(project, finalized.sandbox), warnings, summary: summarize(finalized.changes) };
  },
});
