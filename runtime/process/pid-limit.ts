// Reads the cgroup's limit on processes. Threads count as processes.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { readProc } from "./process-tree.ts";

export interface PidLimit {
  max: number;
  /** Whether it is a container's, as opposed to that of a service or a login session. */
  isContainer: boolean;
  /** How many more could start now. */
  free(): number;
  /** How often the kernel has refused to start one. */
  refusals(): number;
}

function readNumber(folder: string, name: string): number {
  try {
    return Number(/\d+/.exec(readFileSync(join(folder, name), "latin1"))?.[0]);
  } catch {
    return Number.NaN;
  }
}

/**
 * `membership` is the text of /proc/self/cgroup. A container may have its own cgroup mounted as the
 * root.
 */
export function findPidLimit(membership: string, mount: string): PidLimit | undefined {
  const inVersion1 = /^\d+:pids:(.*)$/m.exec(membership)?.[1];
  const own = inVersion1 ?? /^0::(.*)$/m.exec(membership)?.[1];
  if (own === undefined) return undefined;
  const root = inVersion1 === undefined ? mount : join(mount, "pids");
  for (const folder of [resolve(root, `.${own}`), root]) {
    const max = readNumber(folder, "pids.max");
    if (Number.isNaN(max)) continue;
    return {
      max,
      isContainer: folder === root,
      free: () => max - readNumber(folder, "pids.current"),
      refusals: () => readNumber(folder, "pids.events"),
    };
  }
}

let own: { limit: PidLimit | undefined } | undefined;

/** The limit that this process is under, if there is one. */
export function ownPidLimit(): PidLimit | undefined {
  own ??= { limit: findPidLimit(readProc("self/cgroup"), "/sys/fs/cgroup") };
  return own.limit;
}
