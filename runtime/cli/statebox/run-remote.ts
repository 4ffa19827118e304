// `agent run --on`: uploads a sandbox's starting state, shows the run, and downloads its result.

import { exitStatusOf, INTERRUPTED, NOT_RUN } from "../../process/exit-status.ts";
import type { Client } from "../../protocol/client.ts";
import { errorCode, TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { Run } from "../../protocol/run.ts";
import { remoteAttemptsOperation } from "../../statebox/operations/run-attempts.ts";
import { runRemoteOperation } from "../../statebox/operations/run-remote.ts";
import type { Project } from "../../statebox/project.ts";
import type { RemoteHost } from "../../statebox/remote/remote-turn.ts";
import { withoutOutputWarnings } from "../../statebox/remote/returned-databases.ts";
import { fetchResult, sendSandbox, type Trip } from "../../statebox/remote/round-trip.ts";
import { uploadRepositoryParts } from "../../transfer/repository-parts.ts";
import type { Transfer } from "../../transfer/transfer.ts";
import { uploadInputs } from "../remote/inputs.ts";
import { reportOutcome } from "../remote/outcome.ts";
import { runAndWatch } from "../remote/watch.ts";
import { onInterrupt } from "../signals.ts";
import { reportError } from "../terminal/errors.ts";
import { colors, type Screens } from "../terminal/style.ts";
import { answer, contextFor, note } from "./context.ts";
import { creationInput } from "./create.ts";
import { hostFromFlags } from "./remote-host.ts";
import { compareAttempts } from "./run-attempts.ts";
import type { RunFlags } from "./run-flags.ts";
import { askedBy } from "./run-request.ts";
import { terminalScreens, withLog } from "./turn-output.ts";
import { describeTurn } from "./turn-text.ts";

export async function runRemotely(command: string[], flags: RunFlags): Promise<number> {
  try {
    const request = await askedBy(command, flags);
    if (flags.attempts !== undefined) {
      return await compareAttempts(flags, (input, context, board) => {
        const chooseHost = (project: Project): Promise<RemoteHost> => openHost(project, flags, board.screensOf);
        return remoteAttemptsOperation.run({ ...input, request }, { ...context, chooseHost });
      });
    }
    const chooseHost = (project: Project): Promise<RemoteHost> =>
      openHost(project, flags, () => terminalScreens(flags));
    const input = { ...creationInput(flags), continue: flags.continue, request };
    const { summary, ...result } = await runRemoteOperation.run(input, { ...contextFor(flags), chooseHost });
    if (flags.json) answer(flags, result, String);
    else note(`\n${describeTurn(result, summary, colors(process.stderr))}`);
    return exitStatusOf(result.run);
  } catch (error) {
    const status = reportError(error, flags);
    if (errorCode(error) === "interrupted") return INTERRUPTED;
    return toTasukuError(error).kind === "usage" ? status : NOT_RUN;
  }
}

async function openHost(opened: Project, flags: RunFlags, screensOf: (id: string) => Screens): Promise<RemoteHost> {
  const host = await hostFromFlags(opened, flags);
  let firstUpload: Promise<unknown> | undefined;

  /** Of several attempts, one goes first. The others then find its bundle made, and on one server its uploads too. */
  const send = async (project: Project, trip: Trip, transfer: Transfer): Promise<RunRequest> => {
    if (firstUpload) await firstUpload;
    const sending = sendSandbox(project, trip, transfer).then(async (request) => {
      await uploadInputs(transfer, request, flags);
      const ref = trip.sent?.head_commit ?? trip.sandbox.base_commit;
      const parts = await uploadRepositoryParts(transfer, { folder: project.top, ref }, flags);
      request.repository &&= { ...request.repository, ...parts };
      return request;
    });
    firstUpload ??= sending.catch(() => {});
    return await sending;
  };

  const run = async (project: Project, trip: Trip, log: string): Promise<Run> => {
    project.signal.throwIfAborted();
    // Until the run starts there is no work to keep, and Ctrl-C just gives the host's sandbox back.
    const stop = new AbortController();
    const { signal } = stop;
    const giveUp = (): void => stop.abort(new TasukuError("interrupted", "Stopped, with no result."));
    using beforeRun = onInterrupt(giveUp);
    return await host.use(trip.asked, { signal, reporter: project.reporter }, async (client: Client) => {
      const transfer = { client, progress: project.reporter.progress, signal };
      const request = await send(project, trip, transfer);
      signal.throwIfAborted();
      beforeRun[Symbol.dispose]();

      // From here on there is work to keep, so only a second Ctrl-C gives it up.
      let interrupts = 0;
      using _ = onInterrupt(() => ++interrupts > 1 && giveUp());
      using screens = withLog(screensOf(trip.sandbox.id), log);
      const finished = withoutOutputWarnings(await watchOnAnyServer(project, client, request, screens));
      reportOutcome(finished, screens.stderr);
      await fetchResult(project, finished, trip.folder, transfer);
      return finished;
    });
  };
  return { name: host.name, run };
}

/** Nobody asked for the conversation to be kept, so a server that can't do that may still run the agent. */
async function watchOnAnyServer(project: Project, client: Client, request: RunRequest, screens: Screens): Promise<Run> {
  try {
    return await runAndWatch(client, request, screens);
  } catch (error) {
    if (errorCode(error) !== "server_too_old" || !request.agent?.keep_session) throw error;
    const { keep_session: _, ...agent } = request.agent;
    const run = await runAndWatch(client, { ...request, agent }, screens);
    const message = "The server is too old to keep the agent's conversation, so --continue will start a new one.";
    project.reporter.warn({ code: "conversation_not_resumed", message });
    return run;
  }
}
