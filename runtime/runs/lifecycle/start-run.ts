// Drives one admitted run to its end: sets up its timeout, output and live diff, executes it
// (execute.ts), and then finishes it (finish-run.ts) however it ended.
import { basicCredential } from "../../git/mirror.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { DEFAULT_OUTPUT_BYTES, DEFAULT_TIMEOUT_SECONDS, type RunRequest } from "../../protocol/request.ts";
import type { StreamName } from "../../protocol/run.ts";
import { maskText, secretSpellings } from "../../secrets/mask.ts";
import type { Engine } from "../engine.ts";
import { appendEvent, closeEventLog } from "../events/event-log.ts";
import { createOutputSink, type OutputSink } from "../events/output.ts";
import { createLiveDiffs } from "../inspector/live-diff.ts";
import { watchPidLimit } from "../limits/pid-limit-warning.ts";
import type { ActiveRun, RunEntry } from "../storage/run-record.ts";
import { execute } from "./execute.ts";
import { finishRun } from "./finish-run.ts";

/**
 * `onFinished` is called before any client can see that the run has finished, so that its slot is
 * free by then.
 */
export function startRun(engine: Engine, entry: RunEntry, request: RunRequest, onFinished: () => void): ActiveRun {
  const stop = new AbortController();
  const seconds = request.timeout_seconds ?? Math.min(DEFAULT_TIMEOUT_SECONDS, engine.settings.maxTimeoutSeconds);
  const timeout = setTimeout(
    () => stop.abort(new TasukuError("timed_out", `The run did not finish within ${seconds} s.`)),
    seconds * 1000,
  );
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
  const liveDiffs = createLiveDiffs(engine, entry, secrets);

  const runToEnd = async (): Promise<void> => {
    appendEvent(entry.events, { type: "state", state: "preparing" });
    const pidLimitWarnings = watchPidLimit();
    await execute({ engine, entry, request, secrets, output, signal: stop.signal }).catch((error: unknown) =>
      stop.abort(withoutToken(toTasukuError(error), request.repository?.token)),
    );
    output.stdout.close();
    output.stderr.close();
    // Read the cause now, so that a timeout or cancel after the command's exit doesn't change the
    // result.
    const cause: TasukuError | undefined = stop.signal.reason;
    clearTimeout(timeout);
    Object.assign(entry.run, streams());
    entry.run.warnings.push(...pidLimitWarnings(entry.run, cause));
    await liveDiffs.close();
    entry.run = await finishRun(engine, entry, cause, { spellings: secrets.map(String) });
    entry.plan = null;
    entry.active = undefined;
    onFinished();
    closeEventLog(entry.events);
  };

  return {
    stop: (cause) => stop.abort(cause),
    finished: runToEnd(),
    view: () => ({ ...entry.run, ...streams() }),
    liveDiff: liveDiffs.read,
  };
}

/** Git's errors repeat the remote's reply, which may quote the credential. */
function withoutToken(error: TasukuError, token: string | undefined): TasukuError {
  if (token === undefined) return error;
  const message = maskText(error.message, secretSpellings([token, basicCredential(token)]));
  return new TasukuError(error.code, message, { hint: error.hint });
}
