// What is deleted, and when: by age, and early when the disk is short of space.
import { readdirSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import { TasukuError } from "../protocol/errors.ts";
import { discard } from "./trash.ts";
import type { Workspace } from "./workspace.ts";

export interface Evictable {
  lastUsed: number;
  remove(): Promise<void>;
}

export interface Holdings {
  workspace: Workspace;
  isInUse(path: string): boolean;
  finishedRuns(): Evictable[];
}

const MAX_HEADROOM_BYTES = 64 * 1024 * 1024;

/** Unused blobs and mirrors, then finished runs; the oldest of each first. */
function evictionOrder({ workspace, isInUse, finishedRuns }: Holdings): Evictable[] {
  const paths = [workspace.blobs, workspace.mirrors].flatMap((folder) =>
    readdirSync(folder).map((name) => join(folder, name)),
  );
  const lastUsed = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const stored = paths.map((path): Evictable => {
    const seen = lastUsed(path);
    // Checked at the last moment: a run may have been admitted while something else was being removed.
    return {
      lastUsed: seen,
      remove: async () => (isInUse(path) || lastUsed(path) !== seen ? undefined : discard(workspace, path)),
    };
  });
  return [stored, finishedRuns()].flatMap((items) => items.sort((left, right) => left.lastUsed - right.lastUsed));
}

export async function removeUnusedSince(holdings: Holdings, time: number): Promise<void> {
  for (const { lastUsed, remove } of evictionOrder(holdings)) if (lastUsed < time) await remove();
}

/** Evicts until `bytes` fit with some headroom, and throws if they don't fit at all. */
export async function makeRoom(holdings: Holdings, bytes: number): Promise<void> {
  const freeBytes = (): number => {
    const { bavail, bsize } = statfsSync(holdings.workspace.root);
    return bavail * bsize;
  };
  const { blocks, bsize } = statfsSync(holdings.workspace.root);
  const capacity = blocks * bsize;
  const wanted = bytes + Math.min(MAX_HEADROOM_BYTES, capacity / 20);
  // Some file systems, such as a tmpfs without a limit, report no size.
  if (capacity === 0 || freeBytes() >= wanted) return;
  // Nothing is given up for what could never fit.
  for (const { remove } of bytes < capacity ? evictionOrder(holdings) : []) {
    await remove();
    if (freeBytes() >= wanted) return;
  }
  if (freeBytes() > bytes) return;
  const message = `The workspace's disk is full: ${freeBytes()} bytes are free${bytes > 0 ? `, and ${bytes} are needed` : ""}.`;
  throw new TasukuError("disk_full", message, { hint: "Free some space and try again." });
}
