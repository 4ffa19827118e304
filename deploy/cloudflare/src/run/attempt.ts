// Executes one run in its container: starts the container, submits the run, follows its events and
// archives its results.

import type { Code } from "../../../../runtime/protocol/codes/catalog.ts";
import { errorCode, TasukuError, toTasukuError } from "../../../../runtime/protocol/errors.ts";
import type { RunRequest } from "../../../../runtime/protocol/request.ts";
import { requestedBlobs } from "../../../../runtime/protocol/request-databases.ts";
import { newRun, type Run, type StreamInfo, type StreamName, TAIL_BYTES } from "../../../../runtime/protocol/run.ts";
import type { Settings } from "../settings.ts";
import { archiveRun } from "./archive.ts";
import { containerClient, sendBlob, startContainer } from "./container.ts";
import { followRun } from "./follow.ts";
import type { Journal } from "./journal.ts";
import { waitForSlot } from "./queue.ts";

export interface Attempt {
  container: Container;
  outbound: Fetcher;
  journal: Journal;
  store: R2Bucket;
  settings: Settings;
  holdsSlot(): Promise<boolean>;
  /** Aborting this stops waiting for the container, and loses the work in it. */
  abandon: AbortController;
}

/** How long a container has, after a timeout or a cancel, to stop the run and hand over its artifacts. */
export const GRACE_MS = 15 * 60_000;

export function interrupted(why: string): TasukuError {
  return new TasukuError("interrupted", `The run was cut off: ${why}.`);
}

const RESTARTED = "the controller restarted, and it keeps a run's request and secrets in memory only";

/**
 * Without `request`, resumes a run that began before the Durable Object restarted. Never throws.
 */
export async function attemptRun(attempt: Attempt, request: RunRequest | undefined): Promise<Run> {
  const { container, journal, store, settings, abandon } = attempt;
  const { record } = journal;
  const { signal } = abandon;
  const { id } = record.run;
  const client = containerClient(container, record.containerToken);
  const expire = (): void => abandon.abort(new TasukuError("timed_out", "The run took longer than its timeout."));
  const timers: ReturnType<typeof setTimeout>[] = [];
  try {
    if (request) await waitForSlot(journal, attempt.holdsSlot, signal);
    timers.push(
      setTimeout(() => record.submitted || expire(), record.deadline - Date.now()),
      setTimeout(expire, record.deadline + GRACE_MS - Date.now()),
    );
    if (request) await submit(attempt, request);
    else if (!record.submitted) throw interrupted(RESTARTED);
    else if (record.hadCredentials && !record.stop) journal.update({ stop: "interrupted" });
    // A failed cancel request is ignored: the events will say how the run ended.
    if (record.stop) client.cancelRun(id, { signal }).catch(() => {});
    const reported = await followRun(client, journal, signal);
    const { maxArtifactBytes } = settings;
    const run = await archiveRun(client, reported, { store, address: record.address, id, maxArtifactBytes, signal });
    if (record.stop !== "interrupted" || run.state !== "cancelled") return run;
    const { code, message } = interrupted(RESTARTED);
    return { ...run, state: "failed", error: { code, message } };
  } catch (error) {
    return unfinishedRun(journal, signal.aborted ? signal.reason : error);
  } finally {
    for (const timer of timers) clearTimeout(timer);
  }
}

async function submit(attempt: Attempt, request: RunRequest): Promise<void> {
  const { container, outbound, journal, store, settings } = attempt;
  const { signal } = attempt.abandon;
  const { containerToken, deadline, run } = journal.record;
  await startContainer(container, outbound, journal.record, settings, signal);
  for (const sha256 of new Set(requestedBlobs(request).values())) {
    await sendBlob(container, containerToken, store, { sha256, key: journal.record.artifactKeys?.[sha256] }, signal);
  }
  const timeout_seconds = Math.max(0.001, (deadline - Date.now()) / 1000);
  // The queue and the labels are the controller's own, so an older image need not know them.
  const submitted = { ...request, id: run.id, timeout_seconds, labels: undefined, queue_seconds: undefined };
  await containerClient(container, containerToken).createRun(submitted, { signal });
  signal.throwIfAborted();
  journal.update({ submitted: true });
}

/** The result of a run whose container never reported one. The output received so far is kept. */
function unfinishedRun(journal: Journal, cause: unknown): Run {
  const code = errorCode(cause);
  const run = {
    ...newRun(journal.record.run.id),
    stdout: storedOutput(journal, "stdout"),
    stderr: storedOutput(journal, "stderr"),
  };
  if (code === "cancelled" || code === "timed_out") return { ...run, state: code };
  const lost = journal.record.submitted && (code === "unreachable" || code === "run_not_found");
  const error = lost ? interrupted("its container stopped") : toTasukuError(cause);
  // The code may come from the container, so its length is limited too.
  return {
    ...run,
    state: "failed",
    error: { code: error.code.slice(0, 64) as Code, message: error.message.slice(0, 2000) },
  };
}

function storedOutput(journal: Journal, stream: StreamName): StreamInfo {
  const bytes = journal.end(stream);
  const pieces: Uint8Array[] = [];
  for (let mark = Math.max(0, bytes - TAIL_BYTES); mark < bytes; ) {
    for (const chunk of journal.read(stream, mark, Number.MAX_SAFE_INTEGER)) {
      pieces.push(new Uint8Array(chunk.bytes));
      mark = chunk.mark;
    }
  }
  const tail = Buffer.concat(pieces).subarray(-TAIL_BYTES).toString();
  return { bytes, truncated: bytes > 0 && bytes === journal.record.maxOutputBytes, tail };
}
