// A run's processes die with the server, but the server's own git does not: a fetch or a checkout would go on writing
// under the next server. Each carries its workspace in its environment, by which that server knows it.
import { readdirSync } from "node:fs";
import type { Workspace } from "../storage/workspace.ts";

const MARK = "TASUKU_GIT_OF_WORKSPACE";
const MAX_WAIT_MS = 5000;

export function markOwnGit({ root }: Workspace): void {
  process.env[MARK] = root;
}

/** Only for the holder of the workspace's lock, before it has started any git. Does nothing without /proc. */
export async function killStrayGit({ root }: Workspace): Promise<void> {
  if (process.platform !== "linux") return;
  const { readProc } = await import("../../process/process-tree.ts");
  const entry = Buffer.from(`${MARK}=${root}`).toString("latin1");
  const isStray = (pid: string): boolean =>
    /^\d+$/.test(pid) &&
    /^git\b/.test(readProc(`${pid}/comm`)) &&
    readProc(`${pid}/environ`).split("\0").includes(entry);
  for (const deadline = Date.now() + MAX_WAIT_MS; Date.now() < deadline; await Bun.sleep(10)) {
    const strays = readdirSync("/proc").filter(isStray);
    if (strays.length === 0) return;
    for (const pid of strays) {
      try {
        process.kill(Number(pid), "SIGKILL");
      } catch {
        // It has just ended.
      }
    }
  }
}
