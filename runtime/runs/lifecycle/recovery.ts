// Loads a workspace's runs at start-up. A run that was still active when the last server was killed
// is finished now, as `interrupted`, so that its work is saved as artifacts.
import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { errorCode, errorMessage, TasukuError } from "../../protocol/errors.ts";
import { endWait } from "../../protocol/queue.ts";
import { isFinished, type Run, type StreamInfo, type StreamName, TAIL_BYTES } from "../../protocol/run.ts";
import { isKeyOf, markKey } from "../../secrets/marks.ts";
import type { Engine } from "../engine.ts";
import {
  appendEvent,
  closeEventLog,
  createEventLog,
  endsWithState,
  repairEventLog,
  type StoredEvent,
  storedEventLog,
} from "../events/event-log.ts";
import { OUTPUT_EVENT_BYTES, tailText } from "../events/output.ts";
import type { Secrets } from "../inspector/job.ts";
import { disposableFolders, runPaths } from "../storage/paths.ts";
import { loadRecord, type RunEntry } from "../storage/run-record.ts";
import { unlinkShortTmp } from "../storage/short-tmp.ts";
import { removeOrLog } from "../storage/trash.ts";
import { killOrphanedGit } from "./orphaned-git.ts";

export async function loadRuns(engine: Engine, onFinished: (run: Run) => void): Promise<RunEntry[]> {
  const entries: RunEntry[] = [];
  for (const name of readdirSync(engine.workspace.runs)) {
    const paths = runPaths(join(engine.workspace.runs, name));
    unlinkShortTmp(paths);
    // The record is written first, so a folder without one never became a run.
    if (!existsSync(paths.record)) {
      await removeOrLog(paths.folder, engine.log);
      continue;
    }
    try {
      entries.push({ ...loadRecord(paths), paths, events: storedEventLog(paths.events) });
    } catch (error) {
      if (errorCode(error) === "format_too_new") throw error;
      engine.log("warn", "a run's record can't be read, and is left as it is", {
        path: paths.record,
        error: errorMessage(error),
      });
    }
  }
  const { finished = [], interrupted = [] } = Object.groupBy(entries, ({ run }) =>
    isFinished(run.state) ? "finished" : "interrupted",
  );
  if (interrupted.length > 0) await killOrphanedGit(engine.workspace);
  for (const entry of finished) {
    // A run that was cut off during its checks is stored as finished, and still has all of these.
    const leftovers = [...disposableFolders(entry.paths, engine.settings), entry.paths.work];
    for (const folder of leftovers) await removeOrLog(folder, engine.log);
    if (endsWithState(entry.events, entry.run.state)) continue;
    await reopenEvents(entry);
    appendEvent(entry.events, { type: "state", state: entry.run.state });
    closeEventLog(entry.events);
  }
  for (const entry of interrupted) {
    await finishInterrupted(engine, entry);
    onFinished(entry.run);
  }
  return entries.sort((left, right) => left.run.created_at.localeCompare(right.run.created_at));
}

async function finishInterrupted(engine: Engine, entry: RunEntry): Promise<void> {
  const { finishRun } = await import("./finish-run.ts");
  Object.assign(entry.run, await reopenEvents(entry));
  // A plan without a sandbox means that the run finished, but the disk was too full to save its
  // record.
  if (!existsSync(entry.paths.work)) entry.plan = null;
  // A queued run can't go on waiting: its request, which may hold secrets, was in memory only.
  const when = entry.run.state === "queued" ? "while this run was queued, so it never started" : "during this run";
  endWait(entry.run);
  const cause = new TasukuError("interrupted", `The server stopped abruptly ${when}.`);
  entry.run = await finishRun(engine, entry, cause, secretsOf(engine, entry));
  entry.plan = null;
  closeEventLog(entry.events);
  engine.log("warn", "an interrupted run was finished", { run: entry.run.id });
}

function secretsOf({ settings, log }: Engine, entry: RunEntry): Secrets {
  const marks = entry.plan?.secret_marks;
  if (!marks) return { spellings: [] };
  const key = settings.tokens.map((token) => markKey(token, entry.run.id)).find((each) => isKeyOf(marks, each));
  if (key) return { marks, key };

  // Work that can't be checked for secrets is never served. It stays on disk for the operator until
  // retention removes it.
  const kept = join(entry.paths.folder, "unchecked");
  if (existsSync(entry.paths.work)) renameSync(entry.paths.work, kept);
  entry.plan = null;
  const message = "The server's token changed, so the run's work can't be checked for its secrets, and is withheld.";
  entry.run.warnings.push({ code: "secrets_unchecked", message });
  log("warn", message, { run: entry.run.id, path: kept });
  return { spellings: [] };
}

async function reopenEvents(entry: RunEntry): Promise<Record<StreamName, StreamInfo>> {
  const events = repairEventLog(entry.paths.events);
  entry.events = createEventLog(entry.paths.events);
  return { stdout: await recoverOutput(entry, "stdout", events), stderr: await recoverOutput(entry, "stderr", events) };
}

/** Adds the missing events for output that was written to its file just before the crash. */
async function recoverOutput(entry: RunEntry, stream: StreamName, events: StoredEvent[]): Promise<StreamInfo> {
  const file = Bun.file(entry.paths[stream]);
  const bytes = file.size;
  const last = events.findLast((event) => event.type === "output" && event.stream === stream);
  for (
    let offset = last?.type === "output" ? last.offset + last.length : 0;
    offset < bytes;
    offset += OUTPUT_EVENT_BYTES
  ) {
    appendEvent(entry.events, { type: "output", stream, offset, length: Math.min(OUTPUT_EVENT_BYTES, bytes - offset) });
  }
  const tail =
    bytes === 0 ? "" : tailText(Buffer.from(await file.slice(Math.max(0, bytes - TAIL_BYTES)).bytes()), bytes);
  const truncated = events.some((event) => event.type === "truncated" && event.stream === stream);
  return { bytes, truncated, tail };
}
