// What is deleted, and when: by age, and early when the disk is short of space.
import { readdirSync, statfsSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { bytesOnDisk } from "../../files/folders.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { createQueues } from "../keyed-queue.ts";
import { discard } from "./trash.ts";
import type { Workspace } from "./workspace.ts";

export interface Evictable {
  path: string;
  lastUsed: number;
  remove(): Promise<void>;
}

export interface Holdings {
  workspace: Workspace;
  isInUse(path: string): boolean;
  finishedRuns(): Evictable[];
}

const MAX_HEADROOM_BYTES = 64 * 1024 * 1024;
/** For the records and events of the runs under way, which nobody asks room for. */
const RESERVE_BYTES = 128 * 1024;
/** A blob this fresh is about to be named by a run, and a run this fresh is about to be fetched. */
const FRESH_MS = 30_000;

/** One eviction at a time: a second would not see the space that the first is about to free, and would take more. */
const inTurn = createQueues();

const oldestFirst = (items: Evictable[]): Evictable[] => items.sort((left, right) => left.lastUsed - right.lastUsed);

export function markUsed(path: string): void {
  try {
    utimesSync(path, new Date(), new Date());
  } catch {
    // A mirror whose first fetch failed is gone.
  }
}

function blobsAndMirrors({ workspace, isInUse }: Holdings): Evictable[] {
  const paths = [workspace.blobs, workspace.mirrors].flatMap((folder) =>
    readdirSync(folder).map((name) => join(folder, name)),
  );
  const lastUsed = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const stored = paths.map((path): Evictable => {
    const seen = lastUsed(path);
    // Checked at the last moment: a run may have been admitted while something else was being removed.
    const remove = async (): Promise<void> =>
      isInUse(path) || lastUsed(path) !== seen ? undefined : discard(workspace, path);
    return { path, lastUsed: seen, remove };
  });
  return oldestFirst(stored);
}

function unusedSince(holdings: Holdings, time: number): Evictable[] {
  const all = [...blobsAndMirrors(holdings), ...oldestFirst(holdings.finishedRuns())];
  return all.filter(({ lastUsed }) => lastUsed < time);
}

export async function removeUnusedSince(holdings: Holdings, time: number): Promise<void> {
  for (const { remove } of unusedSince(holdings, time)) await remove();
}

function space({ workspace }: Holdings): { free: number; capacity: number; headroom: number } {
  const { bavail, blocks, bsize } = statfsSync(workspace.root);
  // Some file systems, such as a tmpfs without a limit, report no size.
  if (blocks === 0) return { free: Infinity, capacity: Infinity, headroom: 0 };
  const capacity = blocks * bsize;
  const headroom = Math.max(RESERVE_BYTES, Math.min(MAX_HEADROOM_BYTES, capacity / 20));
  return { free: bavail * bsize, capacity, headroom };
}

async function evictUntilFree(holdings: Holdings, items: Evictable[], bytes: number): Promise<void> {
  for (const { remove } of items) if (space(holdings).free < bytes) await remove();
}

async function wouldFree(items: Evictable[], bytes: number): Promise<boolean> {
  let missing = bytes;
  for (const { path } of items) if (missing > 0) missing -= await bytesOnDisk(path);
  return missing <= 0;
}

/** Evicts what is not fresh, until there is some space to spare after `bytes`. */
export async function keepHeadroom(holdings: Holdings, bytes = 0): Promise<void> {
  const { free, headroom } = space(holdings);
  if (free >= bytes + headroom) return;
  await inTurn(holdings.workspace.root, () =>
    evictUntilFree(holdings, unusedSince(holdings, Date.now() - FRESH_MS), bytes + headroom),
  );
}

/** Evicts until `bytes` fit, or throws. A result can't be had again, so none is given up for what would still not fit. */
export async function makeRoom(holdings: Holdings, bytes: number): Promise<void> {
  const needed = bytes + RESERVE_BYTES;
  const { free, capacity } = space(holdings);
  if (free < needed) {
    await inTurn(holdings.workspace.root, async () => {
      if (needed < capacity) await evictUntilFree(holdings, blobsAndMirrors(holdings), needed);
      const runs = oldestFirst(holdings.finishedRuns());
      if (await wouldFree(runs, needed - space(holdings).free)) await evictUntilFree(holdings, runs, needed);
    });
    const left = space(holdings).free;
    if (left < needed) {
      const message = `The workspace's disk is full: ${left} bytes are free, and ${needed} are needed.`;
      throw new TasukuError("disk_full", message, { hint: "Free some space and try again." });
    }
  }
  await keepHeadroom(holdings, bytes);
}
