// `agent run --on`: uploads a sandbox's starting state, shows the run, and downloads its result.

import { exitStatusOf, INTERRUPTED, NOT_RUN } from "../../process/exit-status.ts";
import type { Client } from "../../protocol/client.ts";
import { errorCode, TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { RunRequest } from "../../protocol/request.ts";
import { decodeRunRequest } from "../../protocol/request-rules.ts";
import type { Run } from "../../protocol/run.ts";
import type { Sandbox } from "../../statebox/ledger/records.ts";
import { type RemoteHost, runRemoteOperation } from "../../statebox/operations/run-remote.ts";
import type { Project } from "../../statebox/project.ts";
import { withoutOutputWarnings } from "../../statebox/remote/returned-databases.ts";
import { fetchResult, sendSandbox } from "../../statebox/remote/round-trip.ts";
import { uploadRepositoryParts } from "../../transfer/repository-parts.ts";
import { inputsFromFlags, uploadInputs } from "../remote/inputs.ts";
import { reportOutcome } from "../remote/outcome.ts";
import { requestFromFlags } from "../remote/request.ts";
import type { RequestFlags } from "../remote/request-flags.ts";
import { runAndWatch } from "../remote/watch.ts";
import { onInterrupt } from "../signals.ts";
import { reportError } from "../terminal/errors.ts";
import { createProgress } from "../terminal/progress.ts";
import { colors } from "../terminal/style.ts";
import { answer, contextFor, note } from "./context.ts";
import { type CreateFlags, creationInput } from "./create.ts";
import { describeFinalized } from "./finalize.ts";
import { type Host, type HostFlags, hostFromFlags } from "./remote-host.ts";

export type RemoteFlags = CreateFlags & HostFlags & RequestFlags;

export async function runRemotely(command: string[], flags: RemoteFlags): Promise<number> {
  const chooseHost = async (project: Project): Promise<RemoteHost> => {
    const host = await hostFromFlags(project, flags);
    return {
      name: host.name,
      run: (sandbox, asked, folder) => runOnHost({ project, sandbox, host, asked, flags }, folder),
    };
  };
  try {
    const asked = { ...(await requestFromFlags(command, flags)), ...(await inputsFromFlags(flags)) };
    // The round trip through JSON drops the fields that no flag has set.
    const request = decodeRunRequest(JSON.parse(JSON.stringify(asked)));
    const context = { ...contextFor(flags), chooseHost };
    const { summary, ...result } = await runRemoteOperation.run({ ...creationInput(flags), request }, context);
    if (flags.json) answer(flags, result, String);
    else note(`\n${describeFinalized(result, summary, colors(process.stderr))}`);
    return exitStatusOf(result.run);
  } catch (error) {
    const status = reportError(error, flags);
    if (errorCode(error) === "interrupted") return INTERRUPTED;
    return toTasukuError(error).kind === "usage" ? status : NOT_RUN;
  }
}

interface RemoteRun {
  project: Project;
  sandbox: Sandbox;
  host: Host;
  asked: RunRequest;
  flags: RemoteFlags;
}

async function runOnHost({ project, sandbox, host, asked, flags }: RemoteRun, folder: string): Promise<Run> {
  // Until the run starts there is no work to keep, and Ctrl-C just gives the host's sandbox back.
  const stop = new AbortController();
  const { signal } = stop;
  const giveUp = (): void => stop.abort(new TasukuError("interrupted", "Stopped, with no result."));
  using beforeRun = onInterrupt(giveUp);
  return await host.use(asked, signal, async (client: Client) => {
    const transfer = { client, progress: createProgress, signal };
    const request = await sendSandbox(project, sandbox, asked, transfer);
    await uploadInputs(transfer, request, flags);
    const parts = await uploadRepositoryParts(transfer, { folder: project.top, ref: sandbox.base_commit }, flags);
    request.repository &&= { ...request.repository, ...parts };
    signal.throwIfAborted();
    beforeRun[Symbol.dispose]();

    const stdout = flags.json ? process.stderr : process.stdout;
    const run = withoutOutputWarnings(await runAndWatch(client, request, { stdout }));
    using _ = onInterrupt(giveUp);
    reportOutcome(run);
    await fetchResult(project, run, folder, transfer);
    return run;
  });
}
