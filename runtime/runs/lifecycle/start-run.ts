// One run from admission to its end.
import { basicCredential } from "../../git/mirror.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { DEFAULT_OUTPUT_BYTES, DEFAULT_TIMEOUT_SECONDS, type RunRequest } from "../../protocol/request.ts";
import type { StreamName } from "../../protocol/run.ts";
import { maskText, secretSpellings } from "../../secrets/mask.ts";
import type { Engine } from "../engine.ts";
import { appendEvent, closeEventLog } from "../events/event-log.ts";
import { createOutputSink, type OutputSink } from "../events/output.ts";
import { createLiveDiffs } from "../inspector/live-diff.ts";
import { noticePidShortage } from "../limits/pid-limit-warning.ts";
import type { ActiveRun, RunEntry } from "../storage/run-record.ts";
import { execute } from "./execute.ts";
import { conclude } from "./finish-run.ts";

/** `onFinished` is called before anyone can see that the run has finished, so that its slot is free by then. */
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

  const live = async (): Promise<void> => {
    appendEvent(entry.events, { type: "state", state: "preparing" });
    const shortageWarnings = noticePidShortage();
    await execute({ engine, entry, request, secrets, output, signal: stop.signal }).catch((error: unknown) =>
      stop.abort(withoutToken(toTasukuError(error), request.repository?.token)),
    );
    output.stdout.close();
    output.stderr.close();
    // Read now: a timeout or cancel that comes after the exit changes nothing.
    const cause: TasukuError | undefined = stop.signal.reason;
    clearTimeout(timeout);
    Object.assign(entry.run, streams());
    entry.run.warnings.push(...shortageWarnings(entry.run, cause));
    await liveDiffs.close();
    entry.run = await conclude(engine, entry, cause, { spellings: secrets.map(String) });
    entry.plan = null;
    entry.active = undefined;
    onFinished();
    closeEventLog(entry.events);
  };

  return {
    stop: (cause) => stop.abort(cause),
    finished: live(),
    view: () => ({ ...entry.run, ...streams() }),
    liveDiff: liveDiffs.read,
  };
}

/** Git passes on what a server says, which may quote the credential. */
function withoutToken(error: TasukuError, token: string | undefined): TasukuError {
  if (token === undefined) return error;
  const message = maskText(error.message, secretSpellings([token, basicCredential(token)]));
  return new TasukuError(error.code, message, { hint: error.hint });
}
