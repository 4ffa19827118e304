// Keeps files that the server put in a worktree out of what a git folder sees as work.

import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { nulJoined, nulSeparated } from "./nul.ts";
import { git } from "./run.ts";
import { type Checkout, inCheckout } from "./tree.ts";

/** Git then treats these paths as it does those in .gitignore. */
export function ignorePaths(gitDir: string, paths: string[]): void {
  if (paths.length === 0) return;
  mkdirSync(join(gitDir, "info"), { recursive: true });
  const patterns = paths.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}\n`);
  appendFileSync(join(gitDir, "info", "exclude"), patterns.join(""));
}

/** `git add --all`, `git stash` and `git reset --hard` then pass over those of `paths` that are tracked. */
export async function overlookTracked(checkout: Checkout, paths: string[], signal: AbortSignal): Promise<void> {
  if (paths.length === 0) return;
  const options = { ...inCheckout(checkout), signal };
  const wanted = new Set(paths);
  const tracked = nulSeparated(await git(["ls-files", "-z"], options)).filter((path) => wanted.has(path));
  await git(["update-index", "--skip-worktree", "-z", "--stdin"], { ...options, stdin: nulJoined(tracked) });
}

/** Those of `paths` that start with `prefix`, without it: as the submodule at that place names them. */
export function pathsBelow(prefix: string, paths: string[]): string[] {
  return paths.flatMap((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : []));
}
