// A checkpoint does not hold what was staged. But parts of git's index decide what a diff shows and a promote
// lands, so a rewind and a fork put those back.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { nulJoined, nulSeparated } from "../../git/nul.ts";
import { type GitOptions, git } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { uninterrupted } from "../../git/worktree.ts";
import type { SavedState } from "../ledger/checkpoints.ts";

/** `filter` is git's `--diff-filter`. */
export async function changedPaths(from: string, to: string, filter: string, options: GitOptions): Promise<string[]> {
  return nulSeparated(
    await git(["diff-tree", "-r", "-z", "--name-only", `--diff-filter=${filter}`, from, to], options),
  );
}

/** Call it when the worktree has the state's files, and the index its HEAD. */
export async function restoreIndex(checkout: Checkout, state: SavedState): Promise<void> {
  const options = uninterrupted(inCheckout(checkout));
  if (state.base_before_sync !== null) await resumeSync(checkout, state, options);
  await trackIgnored(state, options);
  await untrack(state.rescued, options);
  await markConflicts(state.conflicts, options);
}

async function untrack(paths: string[], options: GitOptions): Promise<void> {
  if (paths.length === 0) return;
  await git(["update-index", "--force-remove", "-z", "--stdin"], { ...options, stdin: nulJoined(paths) });
}

async function setEntries(entries: string[], options: GitOptions): Promise<void> {
  if (entries.length === 0) return;
  await git(["update-index", "-z", "--index-info"], { ...options, stdin: nulJoined(entries) });
}

/**
 * Puts a sync's merge in progress again, so that it can be aborted. Were it not, a `git reset --hard` would
 * keep the new base, and a promote would take back all that the sync brought.
 */
async function resumeSync(checkout: Checkout, state: SavedState, options: GitOptions): Promise<void> {
  const { head_commit, base_commit, tree } = state;
  const notOurs = await changedPaths(head_commit, tree, "A", options);
  const notTheirs = new Set(await changedPaths(base_commit, tree, "A", options));
  // An abort deletes the new files that are staged, so one that neither side has stays untracked.
  const untracked = notOurs.filter((path) => notTheirs.has(path));
  await git(["read-tree", "--reset", "--no-recurse-submodules", tree], options);
  await untrack(untracked, options);
  await git(["update-index", "-q", "--ignore-submodules", "--refresh"], options);
  writeFileSync(join(checkout.gitDir, "MERGE_HEAD"), `${base_commit}\n`);
}

/** Repeats each `git add --force` and `git rm --cached`: an ignored file is work only while the index lists it. */
async function trackIgnored({ head_commit, tree }: SavedState, options: GitOptions): Promise<void> {
  const raw = await git(["diff-tree", "-r", "-z", "--diff-filter=AD", head_commit, tree], options);
  if (!raw) return;
  const query = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard", `--with-tree=${tree}`];
  const ignored = new Set(nulSeparated(await git(query, options)));
  const fields = nulSeparated(raw);
  const entries: string[] = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [change = "", path = ""] = fields.slice(at, at + 2);
    // A deleted file has the mode 0, which removes its entry.
    const [, mode, , object] = change.split(" ");
    if (ignored.has(path)) entries.push(`${mode} ${object}\t${path}`);
  }
  await setEntries(entries, options);
}

/** Makes paths unmerged again, so that a file with conflict markers is not promoted as if it were settled. */
function markConflicts(entries: string[], options: GitOptions): Promise<void> {
  // Git takes a path's stages only once its ordinary entry is gone, and a mode of 0 removes that.
  const removals = entries.map((entry) => entry.replace(/^\d+ (\w+) \d/, "0 $1"));
  return setEntries([...removals, ...entries], options);
}
