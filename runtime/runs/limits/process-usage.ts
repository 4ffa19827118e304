// Measures a step's processes through /proc. Memory means what the kernel can't drop: heaps, stacks,
// shared memory and swap, but not the cache of programs and other files on disk.

import { existsSync, readdirSync, readlinkSync, type Stats, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { unlessGone } from "../../files/missing.ts";
import { findDescendants, type ProcessEntry, readProc, sumOfFields } from "../../process/process-tree.ts";

const KIB = 1024;
/** /proc gives times in hundredths of a second, whatever the kernel's own tick is. */
const MS_PER_TICK = 10;
export const BLOCK_BYTES = 512;

export function canMeasureMemory(): boolean {
  return readProc("self/status").includes("RssAnon:");
}

/** The processor time of all the descendants that a launcher has reaped. Null without /proc. */
export function reapedCpuMs(launcher: number): number | null {
  const stat = readProc(`${launcher}/stat`);
  const [user, system] = stat
    .slice(stat.lastIndexOf(")") + 2)
    .split(" ")
    .slice(13, 15);
  return stat === "" ? null : (Number(user) + Number(system)) * MS_PER_TICK;
}

/** What is measured of a process. */
export type Member = Pick<ProcessEntry, "pid" | "parent">;

/**
 * A launcher adopts its step's orphans, so its lists of children lead to the whole step. Reading them
 * costs the same however many other processes the host has. A kernel may be built without them.
 */
export function stepMembers(launcher: number): Member[] {
  if (!existsSync(`/proc/${launcher}/task/${launcher}/children`)) return findDescendants(launcher);
  const found = new Map([[launcher, 0]]);
  for (const parent of found.keys()) {
    for (const thread of unlessGone(() => readdirSync(`/proc/${parent}/task`)) ?? []) {
      for (const pid of readProc(`${parent}/task/${thread}/children`).match(/\d+/g) ?? [])
        found.set(Number(pid), parent);
    }
  }
  return [...found].slice(1).map(([pid, parent]) => ({ pid, parent }));
}

interface Pages {
  own: number;
  shared: number;
}

function residentPages(pid: number): Pages {
  const status = readProc(`${pid}/status`);
  return { own: sumOfFields(status, ["RssAnon", "VmSwap"]) * KIB, shared: sumOfFields(status, ["RssShmem"]) * KIB };
}

/**
 * Divides each page among the processes that map it. The kernel walks every page for this, and first
 * waits for a lock that a forking process holds. Beside hundreds of busy ones that takes seconds, so
 * the files are read off the main thread, and one at a time to leave the other threads free.
 */
async function proportionalPages(processes: Member[]): Promise<Pages[]> {
  const rollups = new Map<number, string>();
  for (const { pid } of processes)
    rollups.set(pid, await readFile(`/proc/${pid}/smaps_rollup`, "latin1").catch(() => ""));
  return processes.flatMap(({ pid, parent }) => {
    const rollup = rollups.get(pid) ?? "";
    if (!rollup.includes("Pss_Anon:")) return [residentPages(pid)];
    // Between vfork and exec, a child reports its parent's memory as its own.
    if (rollup === rollups.get(parent)) return [];
    const kib = (...names: string[]): number => sumOfFields(rollup, names) * KIB;
    return [{ own: kib("Pss_Anon", "SwapPss"), shared: kib("Pss_Shmem") }];
  });
}

/** The size of the files that the processes hold open and whose path fits, each counted once. */
export function openFileBytes(pids: number[], fits: (path: string) => boolean): number {
  const sizes = new Map<string, number>();
  for (const pid of pids) {
    for (const descriptor of unlessGone(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const link = `/proc/${pid}/fd/${descriptor}`;
      const stats = unlessGone((): Stats | undefined => (fits(readlinkSync(link)) ? statSync(link) : undefined));
      if (stats) sizes.set(`${stats.dev}:${stats.ino}`, stats.blocks * BLOCK_BYTES);
    }
  }
  return sum([...sizes.values()]);
}

const isSharedMemory = (path: string): boolean => /^\/(memfd:|dev\/shm\/[^/]+$)/.test(path);

function segmentBytes(creators: Set<number>): number {
  const [names = [], ...rows] = readProc("sysvipc/shm")
    .split("\n")
    .map((line) => line.trim().split(/ +/));
  const field = (row: string[], name: string): number => Number(row[names.indexOf(name)]);
  const own = rows.filter((row) => creators.has(field(row, "cpid")));
  return sum(own.map((row) => field(row, "rss") + field(row, "swap")));
}

export interface MemoryEstimate {
  atLeast: number;
  /** Counts a page once for each process that maps it. */
  atMost: number;
  /** Slow for large processes. */
  exact(): Promise<number>;
}

/** A launcher creates the shared memory of its confined step, so that counts too. */
export function estimateMemory(launchers: number[], processes: Member[]): MemoryEstimate {
  const owners = [...launchers, ...processes.map(({ pid }) => pid)];
  const objects = segmentBytes(new Set(owners)) + openFileBytes(owners, isSharedMemory);
  // Shared memory shows as an object, as a mapping or as both, so adding the two could count it twice.
  const total = (pages: Pages[]): number =>
    sum(pages.map(({ own }) => own)) + Math.max(objects, sum(pages.map(({ shared }) => shared)));
  const resident = processes.map(({ pid }) => residentPages(pid));
  return {
    atLeast: Math.max(objects, ...resident.map((pages) => total([pages]))),
    atMost: total(resident),
    exact: async () => total(await proportionalPages(processes)),
  };
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
