// Finds and kills everything that a launcher started, including processes that detached themselves.
import { readdirSync, readFileSync } from "node:fs";
import { constants } from "node:os";
import { isLinux, libc } from "./libc.ts";

const { SIGKILL, SIGSTOP } = constants.signals;

export interface ProcessEntry {
  pid: number;
  parent: number;
  session: number;
  zombie: boolean;
  /** Known on Linux only. */
  stopped?: boolean;
  /** Always 1 on systems where we can't count threads. */
  threads: number;
}

/** Reads a file in /proc. Returns "" if its process has gone. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "latin1");
  } catch {
    return "";
  }
}

/** Adds up the named lines of a kernel's table, such as `RssAnon:  12 kB` or `anon 12`. */
export function sumOfFields(table: string, names: string[]): number {
  const lines = table.matchAll(new RegExp(`^(?:${names.join("|")}):?\\s+(\\d+)`, "gm"));
  return lines.reduce((sum, [, value]) => sum + Number(value), 0);
}

export function describeProcess(pid: number): ProcessEntry | undefined {
  const stat = readProc(`${pid}/stat`);
  if (stat === "") return undefined;
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 18);
  const [state, parent, , session] = fields;
  return {
    pid,
    parent: Number(parent),
    session: Number(session),
    zombie: state === "Z",
    stopped: state === "T",
    threads: Number(fields[17]),
  };
}

export function listFromProc(): ProcessEntry[] {
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
  return pids.flatMap((pid) => describeProcess(pid) ?? []);
}

export function listFromPs(): ProcessEntry[] {
  const ps = Bun.spawnSync(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="], { env: {} });
  return [...ps.stdout.toString().matchAll(/(\d+) +(\d+) +(\S)/g)]
    .map(([, pid, parent, state]) => ({ pid: Number(pid), parent: Number(parent), zombie: state === "Z" }))
    .filter(({ pid }) => pid !== ps.pid)
    .map((entry) => ({ ...entry, session: libc.getsid(entry.pid), threads: 1 }));
}

/**
 * Every process that a launcher started: its descendants, and the members of `sessions`. Sessions
 * find the orphans that the launcher does not adopt, on macOS or after it has died. `sessions` is
 * updated to those of the processes found.
 */
export function findDescendants(
  launcher: number,
  sessions = new Set<number>(),
  all = isLinux ? listFromProc() : listFromPs(),
): ProcessEntry[] {
  const children = Map.groupBy(all, ({ parent }) => parent);
  const found = new Set(
    all.filter(({ parent, session }) => parent === launcher || session === launcher || sessions.has(session)),
  );
  for (const { pid } of found) for (const child of children.get(pid) ?? []) found.add(child);
  sessions.clear();
  for (const { session } of found) if (session > 1) sessions.add(session);
  return [...found].filter(({ pid }) => pid !== launcher);
}

/** Stops them all before killing any, so that a fork bomb can't replace those that die. */
export function killAll(processes: ProcessEntry[]): void {
  for (const signal of [SIGSTOP, SIGKILL]) {
    for (const { pid } of processes) {
      // Signalling the group also reaches a child that is being forked. Only this process can have
      // created a group with its id.
      libc.kill(-pid, signal);
      libc.kill(pid, signal);
    }
  }
}

/**
 * Quick enough to catch a process that keeps forking and exiting, which a scan of all processes is
 * not.
 */
export function killOwnChildren(): void {
  const pids = readProc(`self/task/${process.pid}/children`).split(" ").filter(Boolean);
  for (const pid of pids.reverse()) libc.kill(Number(pid), SIGKILL);
}
