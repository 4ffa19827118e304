// One turn on another machine, whose result arrives in an ordinary local sandbox. The caller provides the
// connection, because providers and tokens belong to the user and not to the project.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { exitStatusOf } from "../../process/exit-status.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { SESSION_ARTIFACT } from "../../protocol/from.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { Run } from "../../protocol/run.ts";
import { conversationToResume, keepConversation } from "../agents/conversation.ts";
import { closeTurn, describeTask, openTurnSandbox, type Placement, taskOf } from "../agents/turn-sandbox.ts";
import { beginTurn, type TurnEnding } from "../agents/turns.ts";
import { logPath } from "../agents/watcher.ts";
import { uncancellable } from "../context.ts";
import type { Project } from "../project.ts";
import type { Finalized } from "../sandboxes/finalize.ts";
import { findSandbox, originAfterRemoteRun, sandboxPaths, updateSandbox } from "../sandboxes/lookup.ts";
import { forgetSandbox } from "../sandboxes/remove.ts";
import { importResult } from "./import.ts";
import { aroundLocalChanges, saveLocalChanges } from "./meanwhile.ts";
import { remoteWarnings } from "./not-sent.ts";
import type { Trip } from "./round-trip.ts";
import { freezeState } from "./sent-state.ts";

export interface RemoteHost {
  /** The profile's name, or the server's origin. */
  name: string;
  /** Sends the sandbox's starting state, runs the request with its output in `log`, and downloads the result. */
  run(project: Project, trip: Trip, log: string): Promise<Run>;
}

export interface RemoteTurn extends Finalized {
  run: Run;
}

/** With no result to show, a new sandbox is removed, and one that was continued stays as it was sent. */
export async function takeRemoteTurn(
  project: Project,
  placement: Placement,
  asked: RunRequest,
  host: RemoteHost,
): Promise<RemoteTurn> {
  const task = taskOf(asked);
  using opened = await openTurnSandbox(project, { ...placement, profile: host.name }, task.command);
  const { isNew } = opened;
  const { id } = opened.sandbox;
  const paths = sandboxPaths(project, opened.sandbox);
  // An earlier result that could not be imported may still be there.
  const folder = join(paths.folder, isNew ? "incoming" : `incoming-${crypto.randomUUID().slice(0, 8)}`);
  const giveUp = async (error: unknown): Promise<never> => {
    if (isNew) await forgetSandbox(project, opened.sandbox);
    rmSync(isNew ? paths.artifacts : folder, { recursive: true, force: true });
    throw error;
  };

  project.reporter.note(`Running sandbox ${id} on ${host.name}`);
  const prepare = async (): Promise<Trip> => {
    (await remoteWarnings(project, opened.sandbox)).forEach(project.reporter.warn);
    const hasWork = !isNew || project.ledger.checkpoints.all({ sandbox_id: id }).length > 0;
    const sent = hasWork ? await freezeState(project, id, `Before ${describeTask(task)}`) : undefined;
    const sandbox = findSandbox(project, id);
    const conversation = asked.agent && conversationToResume(project, sandbox, asked.agent.name);
    return { sandbox, asked, sent, conversation, folder };
  };
  const trip = await prepare().catch(giveUp);
  const { sandbox } = trip;
  const turn = beginTurn(project, sandbox, { host: host.name, prompt: task.prompt });
  const run = await host.run(project, trip, logPath(project, sandbox)).catch(giveUp);

  const outcome =
    run.state === "completed" || run.state === "timed_out" || run.state === "cancelled" ? run.state : "failed";
  const ending: TurnEnding = {
    outcome,
    exit_code: exitStatusOf(run),
    agent: run.agent,
    duration_ms: run.timings_ms.total,
  };
  using _ = project.processSignals?.defer();
  await bringHome(uncancellable(project), trip, run, host).catch((error: unknown) => {
    const { code, message } = toTasukuError(error);
    if (code === "untrusted_result") return giveUp(error);
    throw new TasukuError(code, message, {
      hint: `What the run made is in ${folder}, until the sandbox is discarded.`,
    });
  });
  return { ...(await closeTurn(project, sandbox, { turn, task, ending })), run };
}

async function bringHome(project: Project, trip: Trip, run: Run, host: RemoteHost): Promise<void> {
  const { sandbox, asked, sent, folder } = trip;
  // A run that ended before its command may not even have unpacked the work that it was sent.
  const hasStarted = run.state === "completed" || run.timings_ms.command > 0;
  const takeResult = (): Promise<void> => {
    // From here on the sandbox may hold the host's code, so a promote must ask before it runs any.
    updateSandbox(project, sandbox, { origin: originAfterRemoteRun(sandbox), profile: host.name });
    return importResult(project, sandbox.id, run, { folder, sent });
  };
  if (!sent) await saveLocalChanges(project, sandbox).then(takeResult);
  else if (hasStarted) await aroundLocalChanges(project, sent, folder, takeResult);
  const session = join(folder, SESSION_ARTIFACT);
  if (asked.agent && existsSync(session)) keepConversation(project, sandbox, asked.agent.name, session);
  rmSync(folder, { recursive: true, force: true });
}
