// Kills the git processes that a crashed server left running. A run's processes die with the
// server, but the server's own fetch or checkout does not, and would keep writing while the next
// server recovers. They are recognised by an environment variable that names the workspace.
import { readdirSync } from "node:fs";
import type { Workspace } from "../storage/workspace.ts";

const WORKSPACE_VARIABLE = "TASUKU_GIT_OF_WORKSPACE";
const MAX_WAIT_MS = 5000;

export function markOwnGit({ root }: Workspace): void {
  process.env[WORKSPACE_VARIABLE] = root;
}

/**
 * Call this only while holding the workspace's lock, and before starting any git. Does nothing
 * without /proc.
 */
export async function killOrphanedGit({ root }: Workspace): Promise<void> {
  if (process.platform !== "linux") return;
  const { readProc } = await import("../../process/process-tree.ts");
  const entry = Buffer.from(`${WORKSPACE_VARIABLE}=${root}`).toString("latin1");
  const isOrphan = (pid: string): boolean =>
    /^\d+$/.test(pid) &&
    /^git\b/.test(readProc(`${pid}/comm`)) &&
    readProc(`${pid}/environ`).split("\0").includes(entry);
  for (const deadline = Date.now() + MAX_WAIT_MS; Date.now() < deadline; await Bun.sleep(10)) {
    const orphans = readdirSync("/proc").filter(isOrphan);
    if (orphans.length === 0) return;
    for (const pid of orphans) {
      try {
        process.kill(Number(pid), "SIGKILL");
      } catch {
        // It exited in the meantime.
      }
    }
  }
}
