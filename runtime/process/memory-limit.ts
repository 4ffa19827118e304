// Reads the cgroup's limit on memory. Files on a tmpfs count towards it.
import { statfsSync } from "node:fs";
import { CGROUP_MOUNT, cgroupFolders, readControl, readNumber } from "./cgroup.ts";
import { readProc, sumOfFields } from "./process-tree.ts";

export interface MemoryLimit {
  max: number;
  /** What the server keeps free for itself and for writing artifacts. */
  reserve: number;
  /** How much more could be used now. The cache of files on disk counts as free, since the kernel can drop it. */
  free(): number;
  /** How many processes the kernel has killed for lack of memory. */
  kills(): number;
}

const MAX_RESERVE = 512 * 2 ** 20;
/** Version 1 writes "no limit" as a number near 2^63. */
const UNLIMITED = 2 ** 60;
const TMPFS_MAGIC = 0x01021994;
const VERSIONS = [
  {
    max: "memory.max",
    events: "memory.events",
    used: ["anon", "shmem", "kernel_stack", "pagetables", "sock", "slab_unreclaimable"],
  },
  { max: "memory.limit_in_bytes", events: "memory.oom_control", used: ["total_rss", "total_shmem"] },
];

export function findMemoryLimit(membership: string, mount: string): MemoryLimit | undefined {
  for (const folder of cgroupFolders("memory", membership, mount)) {
    for (const version of VERSIONS) {
      const max = readNumber(folder, version.max);
      if (!(max < UNLIMITED)) continue;
      return {
        max,
        reserve: Math.min(MAX_RESERVE, Math.ceil(max / 4)),
        free: () => max - sumOfFields(readControl(folder, "memory.stat"), version.used),
        kills: () => sumOfFields(readControl(folder, version.events), ["oom_kill"]),
      };
    }
  }
}

/** The part of the reserve that nothing but the server may use. */
export function lastReserve({ reserve }: MemoryLimit): number {
  return reserve / 4;
}

let own: { limit: MemoryLimit | undefined } | undefined;

/** The limit that this process is under, if there is one. */
export function ownMemoryLimit(): MemoryLimit | undefined {
  own ??= { limit: findMemoryLimit(readProc("self/cgroup"), CGROUP_MOUNT) };
  return own.limit;
}

/** Whether the files in `folder` take memory. False if there is no such folder. */
export function isInMemory(folder: string): boolean {
  try {
    return statfsSync(folder).type === TMPFS_MAGIC;
  } catch {
    return false;
  }
}
