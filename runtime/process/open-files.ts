// Tells whether a program has a file open. Only the processes that this user may inspect are seen.

import { readdirSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unlessGone } from "../files/missing.ts";

export function isOpenInAnotherProcess(file: string): boolean {
  // realpath opens what it resolves, and closing a database would drop this process's locks on it.
  const path = join(realpathSync(dirname(file)), basename(file));
  const isOther = (pid: string): boolean => /^\d+$/.test(pid) && Number(pid) !== process.pid;
  if (process.platform !== "linux") {
    const { stdout } = Bun.spawnSync(["/usr/sbin/lsof", "-t", "--", path]);
    return stdout.toString().split("\n").some(isOther);
  }
  return readdirSync("/proc").some((pid) => isOther(pid) && holds(pid, path));
}

function holds(pid: string, path: string): boolean {
  const descriptors = unlessGone(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  return descriptors.some((descriptor) => unlessGone(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`)) === path);
}
