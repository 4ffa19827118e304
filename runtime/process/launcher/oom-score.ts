import { writeFileSync } from "node:fs";
import { readProc } from "../process-tree.ts";

const FIRST_TO_GO = "1000";
const usual = readProc("self/oom_score_adj");

function setScore(score: string): void {
  try {
    if (usual !== "") writeFileSync("/proc/self/oom_score_adj", score);
  } catch {
    // Some sandboxes have a read-only /proc. The kernel then chooses by size alone.
  }
}

/**
 * When memory runs out, the kernel kills a process that `spawn` started, or a descendant, before
 * the launcher or the server. The child inherits the score, so it never runs without it.
 */
export function asFirstToBeKilled<Child>(spawn: () => Child): Child {
  setScore(FIRST_TO_GO);
  try {
    return spawn();
  } finally {
    setScore(usual);
  }
}
