// Reads the cgroup's limit on processes. Threads count as processes.
import { CGROUP_MOUNT, cgroupFolders, readNumber } from "./cgroup.ts";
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

export function findPidLimit(membership: string, mount: string): PidLimit | undefined {
  const folders = cgroupFolders("pids", membership, mount);
  for (const folder of folders) {
    const max = readNumber(folder, "pids.max");
    if (Number.isNaN(max)) continue;
    return {
      max,
      isContainer: folder === folders.at(-1),
      free: () => max - readNumber(folder, "pids.current"),
      refusals: () => readNumber(folder, "pids.events"),
    };
  }
}

let own: { limit: PidLimit | undefined } | undefined;

/** The limit that this process is under, if there is one. */
export function ownPidLimit(): PidLimit | undefined {
  own ??= { limit: findPidLimit(readProc("self/cgroup"), CGROUP_MOUNT) };
  return own.limit;
}
