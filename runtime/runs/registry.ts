// Holds all the runs of one server. It decides whether a new run is admitted, cancels and removes
// runs, and runs the timers for retention and disk space.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { errorMessage, TasukuError } from "../protocol/errors.ts";
import type { RunRequest } from "../protocol/request.ts";
import { requestDigest } from "../protocol/request-digest.ts";
import { newRun, type Run } from "../protocol/run.ts";
import { createEventLog, wakeReaders } from "./events/event-log.ts";
import { requireAcceptable, requireBlobs } from "./lifecycle/admission.ts";
import { loadRuns } from "./lifecycle/recovery.ts";
import { openEngine } from "./open-engine.ts";
import type { Log, RunSettings } from "./settings.ts";
import type { BlobStore } from "./storage/blobs.ts";
import { runPaths } from "./storage/paths.ts";
import { keepHeadroom, makeRoom, markUsed, type RetentionScope, removeUnusedSince } from "./storage/retention.ts";
import { type RunEntry, saveRecord, trySaveRecord } from "./storage/run-record.ts";
import { discard } from "./storage/trash.ts";

export interface Registry {
  /** Oldest first. */
  readonly entries: ReadonlyMap<string, RunEntry>;
  readonly blobs: BlobStore;
  activeCount(): number;
  isDraining(): boolean;
  /** `isNew` is false for the retry of a request that was already admitted. */
  submit(request: RunRequest): Promise<{ entry: RunEntry; isNew: boolean }>;
  /** Resolves once the run has finished. */
  cancel(entry: RunEntry): Promise<void>;
  remove(entry: RunEntry): Promise<void>;
  /** Admits no more runs, cancels those that outlast `grace`, and resolves once all have finished. */
  drain(grace: Promise<unknown>): Promise<void>;
  close(): Promise<void>;
}

const RETRY_AFTER_SECONDS = 1;
const MAX_SWEEP_INTERVAL_MS = 60_000;
/** A run writes files without reserving space, so free space is polled while any run is active. */
const DISK_WATCH_MS = 250;

export async function openRegistry(settings: RunSettings, log: Log, onFinished: (run: Run) => void): Promise<Registry> {
  const entries = new Map<string, RunEntry>();
  /**
   * The paths of the blobs and the mirror that each unfinished run uses. Its size is the number of
   * slots taken.
   */
  const inUse = new Map<RunEntry, string[]>();
  /**
   * Blobs named by requests that are waiting for disk space, which must not be evicted meanwhile.
   */
  const pendingBlobs = new Set<string[]>();
  let isRecovering = true;
  let draining = false;

  const engine = await openEngine(settings, log, {
    makeRoom: (bytes) => makeRoom(retention, bytes),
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
          remove: () => remove(entry),
        })),
  };
  for (const entry of await loadRuns(engine)) entries.set(entry.run.id, entry);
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
    saveUnsaved();
    const { id, state, exit_code, error, timings_ms } = entry.run;
    log("info", "run finished", { run: id, state, exit_code, code: error?.code, ms: timings_ms.total });
    onFinished(entry.run);
  };

  const createEntry = (id: string, request_digest: string): RunEntry => {
    const paths = runPaths(join(workspace.runs, crypto.randomUUID().slice(-12)));
    const record = { run: newRun(id), request_digest, plan: null, paths };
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
    if (entry.removed) return;
    entry.removed = true;
    entries.delete(entry.run.id);
    wakeReaders(entry.events);
    await discard(workspace, entry.paths.folder);
  };

  return {
    entries,
    blobs: engine.blobs,
    activeCount: () => inUse.size,
    isDraining: () => draining,
    cancel,
    remove,

    async submit(request) {
      requireAcceptable(request, settings);
      // Loaded here, not at start-up, which it would slow down.
      const [{ startRun }, { mirrorName }, digest] = await Promise.all([
        import("./lifecycle/start-run.ts"),
        import("./lifecycle/prepare.ts"),
        requestDigest(request),
      ]);
      const id = request.id ?? crypto.randomUUID();
      if (!entries.has(id) && !draining && inUse.size < settings.maxRuns) {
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
      if (inUse.size >= settings.maxRuns)
        throw new TasukuError("at_capacity", `All ${settings.maxRuns} of the server's slots are taken.`, retryLater);

      const entry = createEntry(id, digest);
      entries.set(id, entry);
      const mirrors = request.repository ? [join(workspace.mirrors, mirrorName(request.repository))] : [];
      inUse.set(entry, [...blobs, ...mirrors]);
      log("info", "run admitted", { run: id });
      entry.active = startRun(engine, entry, request, () => freeSlot(entry));
      return { entry, isNew: true };
    },

    async drain(grace) {
      draining = true;
      const unfinished = [...inUse.keys()];
      await Promise.race([grace, Promise.all(unfinished.map((entry) => entry.active?.finished))]);
      const cause = new TasukuError("server_stopping", "The run was cancelled because the server is stopping.");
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
