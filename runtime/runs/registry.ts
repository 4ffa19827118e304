// Holds all the runs of one server. It decides whether a new run is admitted, cancels and removes
// runs, and runs the timers for retention and disk space.

import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { errorMessage, TasukuError } from "../protocol/errors.ts";
import { admittedRun } from "../protocol/queue.ts";
import type { RunRequest } from "../protocol/request.ts";
import { requestDigest } from "../protocol/request-digest.ts";
import type { Run } from "../protocol/run.ts";
import { failureCause } from "../protocol/run-counts.ts";
import { createEventLog, wakeReaders } from "./events/event-log.ts";
import { readersCaughtUp } from "./events/turns.ts";
import { requireAcceptable, requireBlobs } from "./lifecycle/admission.ts";
import { loadRuns } from "./lifecycle/recovery.ts";
import { openEngine } from "./open-engine.ts";
import { DISK_FULL, type Log, type RunSettings } from "./settings.ts";
import { createSlots } from "./slots.ts";
import type { BlobStore } from "./storage/blobs.ts";
import { mirrorName } from "./storage/mirrors.ts";
import { runPaths } from "./storage/paths.ts";
import {
  keepHeadroom,
  makeRoom,
  makeSpareRoom,
  markUsed,
  type RetentionScope,
  removeUnusedSince,
  withNeeds,
} from "./storage/retention.ts";
import { type RunEntry, saveRecord, trySaveRecord } from "./storage/run-record.ts";
import { discard } from "./storage/trash.ts";

export interface Registry {
  /** Oldest first. */
  readonly entries: ReadonlyMap<string, RunEntry>;
  readonly blobs: BlobStore;
  /** Runs that hold a slot. */
  activeCount(): number;
  queuedCount(): number;
  isDraining(): boolean;
  /** `isNew` is false for the retry of a request that was already admitted. */
  submit(request: RunRequest): Promise<{ entry: RunEntry; isNew: boolean }>;
  /** Resolves once the run has finished. */
  cancel(entry: RunEntry): Promise<void>;
  remove(entry: RunEntry): Promise<void>;
  /**
   * Admits no more runs, cancels the queued ones at once and the others after `grace`, and resolves
   * once all have finished.
   */
  drain(grace: Promise<unknown>): Promise<void>;
  close(): Promise<void>;
}

const RETRY_AFTER_SECONDS = 1;
const MAX_SWEEP_INTERVAL_MS = 60_000;
/** A run writes files without reserving space, so free space is polled while any run is active. */
const DISK_WATCH_MS = 250;

export async function openRegistry(settings: RunSettings, log: Log, onFinished: (run: Run) => void): Promise<Registry> {
  const entries = new Map<string, RunEntry>();
  const slots = createSlots(settings.maxRuns);
  /** The paths of the blobs and the mirror that each unfinished run uses, or will once it leaves the queue. */
  const inUse = new Map<RunEntry, string[]>();
  /**
   * Blobs named by requests that are waiting for disk space, which must not be evicted meanwhile.
   */
  const pendingBlobs = new Set<string[]>();
  let isRecovering = true;
  let draining = false;

  const engine = await openEngine(settings, log, {
    makeRoom: (bytes) => makeRoom(retention, bytes),
    makeSpareRoom: (bytes) => makeSpareRoom(retention, bytes),
    hold: (entry, path) => void inUse.get(entry)?.push(path),
  });
  const { workspace } = engine;
  const retention: RetentionScope = {
    workspace,
    isInUse: (path) => isRecovering || [...inUse.values(), ...pendingBlobs].some((paths) => paths.includes(path)),
    finishedRuns: () =>
      [...entries.values()]
        .filter((entry) => !entry.active)
        .map((entry) => ({
          path: entry.paths.folder,
          lastUsed: Date.parse(entry.run.finished_at ?? ""),
          needs: entry.origin?.needs ?? [],
          remove: () => remove(entry),
        })),
  };
  for (const entry of await loadRuns(engine, onFinished)) entries.set(entry.run.id, entry);
  isRecovering = false;

  const retentionMs = settings.retentionMinutes * 60_000;
  const logFailure = (error: unknown): void => log("error", "retention failed", { error: errorMessage(error) });
  const saveUnsaved = (): void => {
    for (const entry of entries.values()) if (entry.unsaved && !entry.active) entry.unsaved = !trySaveRecord(entry);
  };
  const sweep = (): void => {
    saveUnsaved();
    engine.blobs.dropUploadsIdleSince(Date.now() - Math.max(retentionMs, MAX_SWEEP_INTERVAL_MS));
    removeUnusedSince(retention, Date.now() - retentionMs).catch(logFailure);
  };
  const sweeper = setInterval(sweep, Math.max(250, Math.min(MAX_SWEEP_INTERVAL_MS, retentionMs / 4)));
  const diskWatch = setInterval(() => inUse.size > 0 && keepHeadroom(retention).catch(logFailure), DISK_WATCH_MS);

  const freeSlot = (entry: RunEntry): void => {
    // Retention counts from the end of the last use.
    for (const path of inUse.get(entry) ?? []) markUsed(path);
    inUse.delete(entry);
    slots.release(entry);
    saveUnsaved();
    logFinished(log, entry.run);
    onFinished(entry.run);
  };

  const hasRoom = ({ queue_seconds = 0 }: RunRequest): boolean =>
    !slots.isFull() || (queue_seconds > 0 && slots.waiting().length < settings.maxQueued);

  const createEntry = (run: Run, request_digest: string): RunEntry => {
    const paths = runPaths(join(workspace.runs, crypto.randomUUID().slice(-12)));
    const record = { run, request_digest, plan: null, paths };
    mkdirSync(paths.folder, { mode: 0o700 });
    try {
      saveRecord(record);
      return { ...record, events: createEventLog(paths.events) };
    } catch (error) {
      rmSync(paths.folder, { recursive: true, force: true });
      throw error;
    }
  };

  const cancel = async (
    entry: RunEntry,
    cause = new TasukuError("cancelled", "The run was cancelled."),
  ): Promise<void> => {
    entry.active?.stop(cause);
    await entry.active?.finished;
  };

  const remove = async (entry: RunEntry): Promise<void> => {
    await cancel(entry);
    await readersCaughtUp(entry.events);
    if (entry.removed) return;
    entry.removed = true;
    entries.delete(entry.run.id);
    wakeReaders(entry.events);
    await discard(workspace, entry.paths.folder);
  };

  return {
    entries,
    blobs: engine.blobs,
    activeCount: () => slots.holders.size,
    queuedCount: () => slots.waiting().length,
    isDraining: () => draining,
    cancel,
    remove,

    async submit(given) {
      requireAcceptable(given, settings);
      // Loaded here, not at start-up, which it would slow down.
      const [{ startRun }, { resolveFrom }, digest] = await Promise.all([
        import("./lifecycle/start-run.ts"),
        import("./lifecycle/follow-up.ts"),
        requestDigest(given),
      ]);
      const id = given.id ?? crypto.randomUUID();
      // A retry is answered even if the run that it started from is gone by now.
      const { request, origin } = entries.has(id) ? { request: given } : resolveFrom(engine, entries, given);
      if (!entries.has(id) && !draining && hasRoom(request)) {
        const named = requireBlobs(engine, request);
        pendingBlobs.add(named);
        await engine.makeRoom(0).finally(() => pendingBlobs.delete(named));
      }

      // Nothing below is awaited, so no other request can come between the checks and the
      // admission.
      const existing = entries.get(id);
      if (existing?.request_digest === digest) return { entry: existing, isNew: false };
      if (existing) throw new TasukuError("id_conflict", `The run "${id}" exists, and was made from another request.`);
      const retryLater = { retryAfterSeconds: RETRY_AFTER_SECONDS };
      if (draining) throw new TasukuError("draining", "The server is stopping, and starts no new run.", retryLater);
      const blobs = requireBlobs(engine, request);
      if (!hasRoom(request)) {
        const queue = request.queue_seconds ? `, and so are the ${settings.maxQueued} places in its queue` : "";
        const message = `All ${settings.maxRuns} of the server's slots are taken${queue}.`;
        throw new TasukuError("at_capacity", message, retryLater);
      }

      const entry = createEntry(admittedRun(id, request, slots.isFull()), digest);
      entries.set(id, entry);
      const mirrors = request.repository ? [join(workspace.mirrors, mirrorName(request.repository))] : [];
      inUse.set(entry, [...blobs, ...mirrors]);
      entry.origin = origin && withNeeds(origin, workspace, mirrors);
      log("info", "run admitted", { run: id, state: entry.run.state, labels: request.labels });
      entry.active = startRun(engine, entry, request, slots, () => freeSlot(entry));
      return { entry, isNew: true };
    },

    async drain(grace) {
      draining = true;
      const unfinished = [...inUse.keys()];
      const cause = new TasukuError("server_stopping", "The run was cancelled because the server is stopping.");
      for (const entry of slots.waiting()) entry.active?.stop(cause);
      await Promise.race([grace, Promise.all(unfinished.map((entry) => entry.active?.finished))]);
      await Promise.all(unfinished.map((entry) => cancel(entry, cause)));
    },

    async close() {
      clearInterval(sweeper);
      clearInterval(diskWatch);
      saveUnsaved();
      await engine.launchers.close();
      workspace.unlock();
    },
  };
}

/** A failed command is the server working as it should. A failure of the server itself is an error. */
function logFinished(log: Log, run: Run): void {
  const { id, state, exit_code, error, warnings, timings_ms } = run;
  const cause = failureCause(run);
  const fields = { run: id, state, exit_code, code: error?.code, cause, ms: timings_ms.total };
  log(cause === "infrastructure" ? "error" : "info", "run finished", fields);
  // A run that had already failed, or was cancelled, reports a full disk only as a warning.
  if ([error, ...warnings].some((problem) => problem?.code === "disk_full")) log("error", DISK_FULL, { run: id });
}
