// Deletes unused blobs, mirrors, caches and finished runs: when they are older than the retention
// time, and earlier when the disk is short of space. Finished runs go last, because the rest can be
// uploaded, fetched or made again. What a follow-up of a finished run would need expires with that run.
import { readdirSync, statfsSync, statSync, utimesSync } from "node:fs";
import { join, relative } from "node:path";
import { bytesOnDisk } from "../../files/folders.ts";
import { isInMemory, lastReserve, ownMemoryLimit } from "../../process/memory-limit.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { requestedBlobs } from "../../protocol/request-databases.ts";
import { createKeyedQueue } from "../keyed-queue.ts";
import type { StoredOrigin } from "./run-record.ts";
import { discard } from "./trash.ts";
import type { Workspace } from "./workspace.ts";

export interface Evictable {
  path: string;
  lastUsed: number;
  remove(): Promise<void>;
}

export interface RetentionScope {
  workspace: Workspace;
  isInUse(path: string): boolean;
  /** `needs` is as in `StoredOrigin`. */
  finishedRuns(): (Evictable & { needs: string[] })[];
}

const MAX_HEADROOM_BYTES = 64 * 1024 * 1024;
/**
 * Kept free for the records and events of active runs, which are written without calling
 * `makeRoom`.
 */
const RESERVE_BYTES = 128 * 1024;
/**
 * Anything used this recently is probably needed soon: a new blob by a run, a finished run by its
 * client.
 */
const FRESH_MS = 30_000;

/**
 * One eviction at a time. A concurrent one would not see the space that the first is about to free,
 * and would delete too much.
 */
const enqueue = createKeyedQueue();

const oldestFirst = (items: Evictable[]): Evictable[] => items.sort((left, right) => left.lastUsed - right.lastUsed);

export function markUsed(path: string): void {
  try {
    utimesSync(path, new Date(), new Date());
  } catch {
    // A mirror whose first fetch failed has been removed.
  }
}

/** Notes which blobs and mirrors a follow-up of the run would start from. */
export function withNeeds(origin: StoredOrigin, workspace: Workspace, mirrors: string[]): StoredOrigin {
  const blobs = [...requestedBlobs(origin).values()].map((sha256) => join(workspace.blobs, sha256));
  return { ...origin, needs: [...blobs, ...mirrors].map((path) => relative(workspace.root, path)) };
}

function neededByFinishedRuns({ workspace, finishedRuns }: RetentionScope): Set<string> {
  return new Set(finishedRuns().flatMap(({ needs }) => needs.map((path) => join(workspace.root, path))));
}

/** Oldest first, but those that no finished run needs before all others. */
function replaceable(retention: RetentionScope): Evictable[] {
  const { workspace, isInUse } = retention;
  const paths = [workspace.blobs, workspace.mirrors, workspace.caches].flatMap((folder) =>
    readdirSync(folder).map((name) => join(folder, name)),
  );
  const lastUsed = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const stored = paths.map((path): Evictable => {
    const seen = lastUsed(path);
    // Check again just before deleting: a run may have started using it while something else was
    // being removed.
    const remove = async (): Promise<void> =>
      isInUse(path) || lastUsed(path) !== seen ? undefined : discard(workspace, path);
    return { path, lastUsed: seen, remove };
  });
  const needed = neededByFinishedRuns(retention);
  return oldestFirst(stored).sort((left, right) => Number(needed.has(left.path)) - Number(needed.has(right.path)));
}

function unusedSince(retention: RetentionScope, time: number): Evictable[] {
  const all = [...replaceable(retention), ...oldestFirst(retention.finishedRuns())];
  return all.filter(({ lastUsed }) => lastUsed < time);
}

export async function removeUnusedSince(retention: RetentionScope, time: number): Promise<void> {
  for (const { lastUsed, remove } of oldestFirst(retention.finishedRuns())) if (lastUsed < time) await remove();
  const needed = neededByFinishedRuns(retention);
  for (const { path, lastUsed, remove } of replaceable(retention)) {
    if (lastUsed < time && !needed.has(path)) await remove();
  }
}

function space({ workspace }: RetentionScope): { free: number; capacity: number; headroom: number } {
  const { bavail, blocks, bsize } = statfsSync(workspace.root);
  // Some file systems, such as a tmpfs without a limit, report no size.
  if (blocks === 0) return { free: Infinity, capacity: Infinity, headroom: 0 };
  const capacity = blocks * bsize;
  const headroom = Math.max(RESERVE_BYTES, Math.min(MAX_HEADROOM_BYTES, capacity / 20));
  const memory = ownMemoryLimit();
  if (!memory || !isInMemory(workspace.root)) return { free: bavail * bsize, capacity, headroom };
  // A tmpfs may be larger than the memory that it takes. Evicting begins before a run would be stopped for it.
  const usable = Math.max(0, memory.free() - lastReserve(memory));
  const free = Math.min(bavail * bsize, usable);
  return { free, capacity: Math.min(capacity, memory.max), headroom: free === usable ? memory.reserve : headroom };
}

async function evictUntilFree(retention: RetentionScope, items: Evictable[], bytes: number): Promise<void> {
  for (const { remove } of items) if (space(retention).free < bytes) await remove();
}

async function wouldFree(items: Evictable[], bytes: number): Promise<boolean> {
  let missing = bytes;
  for (const { path } of items) if (missing > 0) missing -= await bytesOnDisk(path);
  return missing <= 0;
}

/** Evicts what was not used recently, until `bytes` fit with some headroom. */
export async function keepHeadroom(retention: RetentionScope, bytes = 0): Promise<void> {
  const { free, headroom } = space(retention);
  if (free >= bytes + headroom) return;
  await enqueue(retention.workspace.root, () =>
    evictUntilFree(retention, unusedSince(retention, Date.now() - FRESH_MS), bytes + headroom),
  );
}

/**
 * Evicts until `bytes` fit, or throws `disk_full`. A finished run can't be recreated, so runs are
 * evicted only if that frees enough.
 */
export async function makeRoom(retention: RetentionScope, bytes: number): Promise<void> {
  const needed = bytes + RESERVE_BYTES;
  const { free, capacity } = space(retention);
  if (free < needed) {
    await enqueue(retention.workspace.root, async () => {
      if (needed < capacity) await evictUntilFree(retention, replaceable(retention), needed);
      const runs = oldestFirst(retention.finishedRuns());
      if (await wouldFree(runs, needed - space(retention).free)) await evictUntilFree(retention, runs, needed);
    });
    requireFree(retention, needed);
  }
  await keepHeadroom(retention, bytes);
}

/** The headroom must stay free too, or `keepHeadroom` would evict runs afterwards. */
export async function makeSpareRoom(retention: RetentionScope, bytes: number): Promise<void> {
  const { free, capacity, headroom } = space(retention);
  const needed = bytes + headroom;
  if (free >= needed) return;
  await enqueue(retention.workspace.root, async () => {
    const kept = neededByFinishedRuns(retention);
    const spare = replaceable(retention).filter(
      ({ path, lastUsed }) => !kept.has(path) && lastUsed < Date.now() - FRESH_MS,
    );
    if (needed < capacity) await evictUntilFree(retention, spare, needed);
  });
  requireFree(retention, needed);
}

function requireFree(retention: RetentionScope, needed: number): void {
  const { free } = space(retention);
  if (free >= needed) return;
  const message = `The workspace's disk is full: ${free} bytes are free, and ${needed} are needed.`;
  throw new TasukuError("disk_full", message, { hint: "Free some space and try again." });
}
