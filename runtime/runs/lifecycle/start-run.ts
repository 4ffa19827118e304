// Drives one admitted run to its end: sets up its timeout, output and live diff, executes it
// (execute.ts), and then finishes it (finish-run.ts) however it ended.

import { readFrozenChanges, toDiff } from "../../changes/artifacts.ts";
import { basicCredential } from "../../git/mirror.ts";
import type { Diff } from "../../protocol/diff.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { DEFAULT_OUTPUT_BYTES, DEFAULT_TIMEOUT_SECONDS, type RunRequest } from "../../protocol/request.ts";
import type { Run, StreamName } from "../../protocol/run.ts";
import { markKey, markSecrets } from "../../secrets/marks.ts";
import { maskText, secretSpellings } from "../../secrets/mask.ts";
import type { Engine } from "../engine.ts";
import { appendEvent, closeEventLog } from "../events/event-log.ts";
import { createOutputSink, type OutputSink } from "../events/output.ts";
import { createLiveDiffs } from "../inspector/live-diff.ts";
import { createLiveFiles } from "../inspector/live-files.ts";
import { watchMemoryKills } from "../limits/memory-kills.ts";
import { createMeter } from "../limits/meter.ts";
import { watchPidLimit } from "../limits/pid-limit-warning.ts";
import type { Slots } from "../slots.ts";
import { type ActiveRun, type RunEntry, trySaveRecord } from "../storage/run-record.ts";
import { type CheckSite, runChecks } from "./checks.ts";
import { type Execution, execute } from "./execute.ts";
import { finishRun } from "./finish-run.ts";

/**
 * `onFinished` is called before any client can see that the run has finished, so that its slot is
 * free by then.
 */
export function startRun(
  engine: Engine,
  entry: RunEntry,
  request: RunRequest,
  slots: Slots,
  onFinished: () => void,
): ActiveRun {
  const stop = new AbortController();
  const seconds = request.timeout_seconds ?? Math.min(DEFAULT_TIMEOUT_SECONDS, engine.settings.maxTimeoutSeconds);
  const expire = (): void => stop.abort(new TasukuError("timed_out", `The run did not finish within ${seconds} s.`));
  const secrets = secretSpellings(Object.values(request.secrets ?? {}));
  const sink = (stream: StreamName): OutputSink =>
    createOutputSink({
      stream,
      secrets,
      path: entry.paths[stream],
      log: entry.events,
      maxBytes: request.max_output_bytes ?? DEFAULT_OUTPUT_BYTES,
      onWriteError: (error) => stop.abort(toTasukuError(error)),
    });
  const output = { stdout: sink("stdout"), stderr: sink("stderr") };
  const streams = (): Pick<RunEntry["run"], StreamName> => ({
    stdout: output.stdout.info(),
    stderr: output.stderr.info(),
  });
  const meter = createMeter(engine, entry.paths, request.limits, stop);
  const liveDiffs = createLiveDiffs(meter.forInspectors, entry, secrets);
  const liveFiles = createLiveFiles(meter.forInspectors, entry, secrets);
  /** Settles to true when checks begin. The diff is final from then on, though the run is not. */
  const checksBegin = Promise.withResolvers<boolean>();
  const diffDuringChecks = async (): Promise<Diff | undefined> => {
    if (!(await checksBegin.promise) || !entry.active) return undefined;
    return toDiff(readFrozenChanges(entry.paths.folder), { id: entry.run.id, state: entry.run.state, live: false });
  };
  let timeout: Timer | undefined;
  let pidLimitWarnings: ReturnType<typeof watchPidLimit> | undefined;
  let explainKills: ReturnType<typeof watchMemoryKills> | undefined;
  let isFinishing = false;

  const executeInSlot = async (execution: Execution): Promise<void> => {
    await slots.take(entry, stop.signal);
    timeout = setTimeout(expire, seconds * 1000);
    appendEvent(entry.events, { type: "state", state: "preparing" });
    pidLimitWarnings = watchPidLimit();
    explainKills = watchMemoryKills();
    meter.start();
    await execute(execution);
  };

  const runToEnd = async (): Promise<void> => {
    const resources = new AsyncDisposableStack();
    let check: ((finished: Run) => Promise<void>) | undefined;
    const onCommandExit = (site: CheckSite): void => {
      const { checks = [] } = request;
      if (checks.length === 0) return;
      check = async (finished) => {
        checksBegin.resolve(true);
        await runChecks(entry, finished, checks, site);
        Object.assign(finished, meter.report());
      };
    };
    const execution = {
      engine: meter.forSteps,
      entry,
      request,
      secrets,
      output,
      signal: stop.signal,
      resources,
      onCommandExit,
    };
    const failure = await executeInSlot(execution).then(
      () => undefined,
      (error: unknown) => withoutToken(toTasukuError(error), request.repository?.token),
    );
    output.stdout.close();
    output.stderr.close();
    // Read the cause now, so that a timeout or cancel after the command's exit doesn't change the
    // result.
    const ending: TasukuError | undefined = stop.signal.reason ?? failure;
    const overDisk = await meter.settle();
    const cause = explainKills?.(entry.run, ending) ?? ending ?? overDisk;
    if (overDisk) check = undefined;
    if (!check) await resources.disposeAsync();
    Object.assign(entry.run, streams(), meter.report());
    entry.run.warnings.push(...(pidLimitWarnings?.(entry.run, cause) ?? []));
    await Promise.all([liveDiffs.close(), liveFiles.close()]);
    isFinishing = true;
    const finished = await finishRun(meter.forInspectors, entry, cause, { spellings: secrets.map(String) }, check);
    clearTimeout(timeout);
    meter[Symbol.dispose]();
    await resources.disposeAsync();
    entry.run = finished;
    checksBegin.resolve(false);
    entry.plan = null;
    entry.active = undefined;
    onFinished();
    closeEventLog(entry.events);
  };

  return {
    stop: (cause) => stop.abort(cause),
    finished: runToEnd(),
    view: () => ({ ...entry.run, ...streams() }),
    liveDiff: async () => (await liveDiffs.read()) ?? diffDuringChecks(),
    readFile: liveFiles.read,
    renewSecretMarks() {
      // Once the run is finishing, its final record may be on disk, and must not be overwritten.
      if (isFinishing || !entry.plan?.secret_marks) return;
      entry.plan.secret_marks = markSecrets(secrets, markKey(engine.settings.tokens[0], entry.run.id));
      trySaveRecord(entry);
    },
  };
}

/** Git's errors repeat the remote's reply, which may quote the credential. */
function withoutToken(error: TasukuError, token: string | undefined): TasukuError {
  if (token === undefined) return error;
  const message = maskText(error.message, secretSpellings([token, basicCredential(token)]));
  return new TasukuError(error.code, message, { hint: error.hint });
}
