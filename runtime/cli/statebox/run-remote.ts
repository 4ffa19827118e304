// `agent run --on`: the work is done on another machine, and arrives as an ordinary local sandbox.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { markInUse } from "../../files/lock.ts";
import type { Client } from "../../protocol/client.ts";
import { errorCode, TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { RunRequest } from "../../protocol/request.ts";
import { decodeRunRequest } from "../../protocol/request-rules.ts";
import type { Run } from "../../protocol/run.ts";
import type { Sandbox } from "../../statebox/ledger/records.ts";
import type { Project } from "../../statebox/project.ts";
import { artifactsToImport, importResult } from "../../statebox/remote/import.ts";
import { remoteRequest } from "../../statebox/remote/request.ts";
import { createSandbox } from "../../statebox/sandboxes/create.ts";
import { finalize } from "../../statebox/sandboxes/finalize.ts";
import { removeParts } from "../../statebox/sandboxes/remove.ts";
import { sandboxPaths, viewOf } from "../../statebox/sandboxes/sandboxes.ts";
import { deferInterruption } from "../../statebox/sandboxes/shell.ts";
import { snapshotPath } from "../../statebox/sandboxes/snapshots.ts";
import { downloadArtifact } from "../remote/download.ts";
import { exitStatusOf, INTERRUPTED, NOT_RUN, reportOutcome } from "../remote/outcome.ts";
import { requestFromFlags } from "../remote/request.ts";
import type { RequestFlags } from "../remote/request-flags.ts";
import { uploadFile, uploadRepository } from "../remote/upload.ts";
import { onInterrupt, runAndWatch } from "../remote/watch.ts";
import { reportError } from "../terminal/errors.ts";
import { colors } from "../terminal/style.ts";
import { answer, loadProject, note } from "./context.ts";
import type { CreateFlags } from "./create.ts";
import { describeFinalized } from "./finalize.ts";
import { chooseHost, type Host, type HostFlags } from "./remote-host.ts";

export type RemoteFlags = CreateFlags & HostFlags & RequestFlags;

export async function runRemotely(command: string[], flags: RemoteFlags): Promise<number> {
  try {
    const asked = decodeRunRequest(JSON.parse(JSON.stringify(await requestFromFlags(command, flags))));
    const project = await loadProject(flags);
    const host = await chooseHost(project, flags);
    using inUse = new DisposableStack();
    const sandbox = await createSandbox(project, {
      name: flags.name,
      from: flags.from,
      snapshot: flags.snapshot,
      command: asked.command ?? [asked.agent?.name ?? ""],
      profile: host.name,
      onReady: (ready) => void inUse.use(markInUse(sandboxPaths(project, ready).runningMark)),
    });
    project.reporter.note(`Running sandbox ${sandbox.id} on ${host.name}`);
    const run = await bringHome({ project, sandbox, host, asked, flags });

    using _ = deferInterruption();
    const finalized = await finalize(project, sandbox.id, exitStatusOf(run));
    inUse.dispose();
    if (flags.json) answer(flags, { ...viewOf(project, finalized.sandbox), warnings: run.warnings, run }, String);
    else note(`\n${describeFinalized(finalized, colors(process.stderr))}`);
    return exitStatusOf(run);
  } catch (error) {
    const status = reportError(error, flags);
    if (errorCode(error) === "interrupted") return INTERRUPTED;
    return toTasukuError(error).kind === "usage" ? status : NOT_RUN;
  }
}

interface Trip {
  project: Project;
  sandbox: Sandbox;
  host: Host;
  asked: RunRequest;
  flags: RemoteFlags;
}

/** A sandbox that gets no result is removed again. A good result that can't be imported stays on disk. */
async function bringHome(trip: Trip): Promise<Run> {
  const { project, sandbox } = trip;
  const folder = join(sandboxPaths(project, sandbox).folder, "incoming");
  const forget = async (error: unknown): Promise<never> => {
    await removeParts(project, sandbox);
    project.ledger.sandboxes.remove({ id: sandbox.id });
    throw error;
  };
  const run = await runOnHost(trip, folder).catch(forget);
  using _ = deferInterruption();
  await importResult(project, sandbox.id, run, folder).catch((thrown: unknown) => {
    const { code, message } = toTasukuError(thrown);
    if (code === "untrusted_result") return forget(thrown);
    throw new TasukuError(code, message, {
      hint: `What the run made is in ${folder}, until the sandbox is discarded.`,
    });
  });
  rmSync(folder, { recursive: true, force: true });
  return run;
}

async function runOnHost({ project, sandbox, host, asked, flags }: Trip, folder: string): Promise<Run> {
  // Until the run starts there is no work to keep, and Ctrl-C just gives the host's sandbox back.
  const stop = new AbortController();
  const { signal } = stop;
  const giveUp = (): void => stop.abort(new TasukuError("interrupted", "Stopped, with no result."));
  using beforeRun = onInterrupt(giveUp);
  return await host.use(asked, signal, async (client: Client) => {
    const baseline = sandbox.baseline_sha256 ?? "";
    const repository = await uploadRepository(client, project.top, { ref: sandbox.base_commit, signal });
    await uploadFile(client, "database", snapshotPath(project, baseline), baseline, signal);
    signal.throwIfAborted();
    beforeRun[Symbol.dispose]();

    const stdout = flags.json ? process.stderr : process.stdout;
    const run = await runAndWatch(client, remoteRequest(project, sandbox, asked, repository), { stdout });
    using _ = onInterrupt(giveUp);
    reportOutcome(run);
    if (!run.summary) throw new TasukuError(run.error?.code ?? "no_result", "The run left no result to bring home.");
    for (const artifact of artifactsToImport(run)) {
      await downloadArtifact(client, run.id, artifact, join(folder, artifact.name), signal);
    }
    return run;
  });
}
