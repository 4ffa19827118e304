// Finds this process's cgroup, in either version of the interface.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const CGROUP_MOUNT = "/sys/fs/cgroup";

/**
 * The folders that may hold a controller's files: the cgroup's own, and then the root, since a
 * container may have its own cgroup mounted there. `membership` is the text of /proc/self/cgroup.
 */
export function cgroupFolders(controller: string, membership: string, mount: string): [string, string] | [] {
  const inVersion1 = new RegExp(`^\\d+:${controller}:(.*)$`, "m").exec(membership)?.[1];
  const own = inVersion1 ?? /^0::(.*)$/m.exec(membership)?.[1];
  if (own === undefined) return [];
  const root = inVersion1 === undefined ? mount : join(mount, controller);
  return [resolve(root, `.${own}`), root];
}

/** Returns "" if there is no such file. */
export function readControl(folder: string, name: string): string {
  try {
    return readFileSync(join(folder, name), "latin1");
  } catch {
    return "";
  }
}

/** NaN if the file is missing or holds no number, as when it says "max". */
export function readNumber(folder: string, name: string): number {
  return Number(/\d+/.exec(readControl(folder, name))?.[0]);
}
