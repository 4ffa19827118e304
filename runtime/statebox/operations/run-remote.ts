// A run on another machine, whose result arrives as an ordinary local sandbox. The caller provides the
// connection, because providers and tokens belong to the user and not to the project.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { exitStatusOf } from "../../process/exit-status.ts";
import { Summary, summarize } from "../../protocol/diff.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { RunRequest } from "../../protocol/request.ts";
import { Run } from "../../protocol/run.ts";
import { Strict } from "../../protocol/schema.ts";
import { beginTurn } from "../agents/turns.ts";
import { uncancellable } from "../context.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { importResult } from "../remote/import.ts";
import { remoteWarnings } from "../remote/not-sent.ts";
import { createRunningSandbox } from "../sandboxes/create.ts";
import { finalize } from "../sandboxes/finalize.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { forgetSandbox } from "../sandboxes/remove.ts";
import { autoCheckpoint, describeCommand } from "../timeline/automatic.ts";
import { defineOperation } from "./operation.ts";
import { creationFields, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export interface RemoteHost {
  /** The profile's name, or the server's origin. */
  name: string;
  /** Sends the sandbox's starting state, runs the request, and downloads the result into `folder`. */
  run(sandbox: Sandbox, request: RunRequest, folder: string): Promise<Run>;
}

export interface RemoteHooks {
  /** Called before anything is created. */
  chooseHost(project: Project): Promise<RemoteHost>;
}

export const runRemoteOperation = defineOperation({
  input: Strict({ ...creationFields, request: RunRequest }),
  output: Type.Object({ ...SandboxView.properties, warnings: Run.properties.warnings, run: Run, summary: Summary }),
  readOnly: false,
  async run(project, { request, ...creation }, hooks: RemoteHooks) {
    const host = await hooks.chooseHost(project);
    const command = request.command ?? [request.agent?.name ?? ""];
    using running = await createRunningSandbox(project, { ...creation, command, profile: host.name });
    const { sandbox } = running;
    project.reporter.note(`Running sandbox ${sandbox.id} on ${host.name}`);
    (await remoteWarnings(project, sandbox)).forEach(project.reporter.warn);
    const folder = join(sandboxPaths(project, sandbox).folder, "incoming");
    const turn = beginTurn(project, sandbox, { host: host.name, prompt: request.agent?.prompt ?? null });
    const run = await host.run(sandbox, request, folder).catch(async (error: unknown) => {
      await forgetSandbox(project, sandbox);
      throw error;
    });

    await importOrKeep(uncancellable(project), sandbox, run, folder);
    using _ = project.processSignals?.defer();
    turn.end({ exit_code: exitStatusOf(run), agent: run.agent, duration_ms: run.timings_ms.total });
    const finalized = await finalize(uncancellable(project), sandbox.id, exitStatusOf(run));
    await autoCheckpoint(project, sandbox, describeCommand(command));
    running.end();
    const view = viewOf(project, finalized.sandbox);
    return { ...view, warnings: run.warnings, run, summary: summarize(finalized.changes) };
  },
});

/** An untrusted result is removed with its sandbox. A good one that can't be imported stays on disk. */
async function importOrKeep(project: Project, sandbox: Sandbox, run: Run, folder: string): Promise<void> {
  using _ = project.processSignals?.defer();
  try {
    await importResult(project, sandbox.id, run, folder);
  } catch (error) {
    const { code, message } = toTasukuError(error);
    if (code === "untrusted_result") {
      await forgetSandbox(project, sandbox);
      throw error;
    }
    const hint = `What the run made is in ${folder}, until the sandbox is discarded.`;
    throw new TasukuError(code, message, { hint });
  }
  rmSync(folder, { recursive: true, force: true });
}
