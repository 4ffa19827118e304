// Removes the shared memory that a step made, which would otherwise outlast all its processes. Its
// launcher does this when the step ends, and the server does if the launcher was killed.
import { lstatSync, readdirSync, rmSync } from "node:fs";
import type { SharedMemory } from "../launcher/messages.ts";
import { syscall } from "../syscalls.ts";

export const SHARED_MEMORY = "/dev/shm";
export const IPC_RMID = 0;
export const IPC_STAT = 2;
/** The size of `struct shmid64_ds`, and where it has the segment's size and its creator. */
const STATUS = { bytes: 112, size: 48, creator: 80 };

/** Undefined if the segment is gone. The kernel reuses ids, so the creator is checked as well. */
export function sizeOfSegment(id: number, creator: number): bigint | undefined {
  const status = Buffer.alloc(STATUS.bytes);
  const isOwn = syscall("shmctl", id, IPC_STAT, status) === 0 && status.readInt32LE(STATUS.creator) === creator;
  return isOwn ? status.readBigUInt64LE(STATUS.size) : undefined;
}

export function removeSharedMemory({ inodes, segments }: SharedMemory, launcher: number): void {
  for (const id of segments) if (sizeOfSegment(id, launcher) !== undefined) syscall("shmctl", id, IPC_RMID, 0);
  const own = new Set(inodes);
  if (own.size === 0) return;
  // A name need not be UTF-8.
  for (const name of readdirSync(SHARED_MEMORY, "latin1")) {
    const path = Buffer.from(`${SHARED_MEMORY}/${name}`, "latin1");
    if (own.has(lstatSync(path, { throwIfNoEntry: false })?.ino ?? -1)) rmSync(path, { force: true });
  }
}
