// The files' half of a checkpoint and of a rewind.

import { lstatSync, mkdtempSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { withoutChangesTo } from "../../git/import.ts";
import { nulJoined, nulSeparated } from "../../git/nul.ts";
import { checkedGit, execGit, type GitOptions, git, gitFailure, resolveCommit, withIndex } from "../../git/run.ts";
import { type Checkout, inCheckout, snapshotTree } from "../../git/tree.ts";
import { despiteFilters, readGitFile, uninterrupted } from "../../git/worktree.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { SavedState } from "../ledger/checkpoints.ts";
import { headOf, moveBranch } from "../sandboxes/finalize.ts";
import { currentBase } from "../sandboxes/on-disk.ts";
import { changedPaths, restoreIndex } from "./git-index.ts";
import type { Timeline } from "./timeline.ts";

export interface SavedFiles extends Omit<SavedState, "baseline_commit" | "databases"> {
  /** A scratch index that holds the tree, with the times of its files. */
  index: string;
  /** Git options that name that index. */
  reader: GitOptions;
  /** Names the files that were left out. */
  warnings: Warning[];
}

/** What git leaves in its folder while it waits for conflicts to be settled. `moveBranch` ends a merge. */
const UNFINISHED_GIT_COMMANDS = ["rebase-merge", "rebase-apply", "sequencer", "CHERRY_PICK_HEAD", "REVERT_HEAD"];

/** Adds objects to the repository, and changes no ref or index. `force` names ignored files to include. */
export async function saveFiles(timeline: Timeline, force: string[] = []): Promise<SavedFiles> {
  const { project, sandbox, checkout } = timeline;
  const base = sandbox.syncing_commit === null ? sandbox.base_commit : await currentBase(sandbox, checkout);
  const scratch = mkdtempSync(join(timeline.scratch, "files-"));
  const [{ tree, reader, hasConflicts, warnings }, head] = await Promise.all([
    despiteFilters(checkout, project.reporter.warn, (usable) =>
      snapshotTree(usable, { scratch, keepObjects: true, base, exclude: sandbox.excluded, force }),
    ),
    resolveCommit("HEAD", inCheckout(checkout)),
  ]);
  const head_commit = head ?? (await headOf(project, sandbox, checkout)) ?? base;
  const conflicts = hasConflicts ? nulSeparated(await git(["ls-files", "-z", "--unmerged"], inCheckout(checkout))) : [];
  const isSyncing = base !== sandbox.base_commit && readGitFile(checkout.gitDir, "MERGE_HEAD") === base;
  const bases = { base_commit: base, base_before_sync: isSyncing ? sandbox.base_commit : null };
  return { head_commit, tree, conflicts, rescued: [], ...bases, index: join(scratch, "index"), reader, warnings };
}

export interface FilesPlan {
  /** The files as they are now, with any ignored file that the rewind would overwrite. */
  present: SavedFiles;
  apply(): Promise<void>;
}

/** Prepares to make the worktree's files and HEAD those of `target`. */
export async function planFiles(timeline: Timeline, target: SavedState): Promise<FilesPlan> {
  const { project, sandbox, checkout, scratch } = timeline;
  const options = inCheckout(checkout);
  let present = await saveFiles(timeline);
  // The sandbox's own files, such as the link to its database, stay as they are.
  const { tree } = await withoutChangesTo(
    sandbox.excluded,
    { base: present.tree, tree: target.tree },
    withIndex(options, join(scratch, "target-index")),
  );
  const changed = (filter: string): Promise<string[]> => changedPaths(present.tree, tree, filter, options);
  const [added, deleted, all] = await Promise.all([changed("A"), changed("D"), changed("ADMT")]);
  const rulesDiffer = all.some((path) => basename(path) === ".gitignore");
  const spared = rulesDiffer ? await ignoredIn(timeline, tree, deleted) : [];
  const obstacles = new Set(added.flatMap((path) => obstacleTo(checkout, path) ?? []));
  if (obstacles.size > 0) {
    const forced = await saveFiles(timeline, [...obstacles]);
    const isInTheWay = (path: string): boolean => [...obstacles].some((start) => `${path}/`.startsWith(`${start}/`));
    const rescued = (await changedPaths(present.tree, forced.tree, "A", options)).filter(isInTheWay);
    present = { ...forced, rescued };
  }
  // The branch is about to move. If HEAD was switched away from it, nothing else keeps its commits.
  present.head_commit = (await headOf(project, sandbox, checkout)) ?? present.head_commit;

  const apply = async (): Promise<void> => {
    const edit = (usable: Checkout, args: string[], stdin?: string): Promise<string> =>
      git(
        ["-c", "core.splitIndex=false", ...args],
        uninterrupted({ ...withIndex(inCheckout(usable), present.index), stdin }),
      );
    // Git leaves a file alone if the index does not list it.
    if (spared.length > 0) await edit(checkout, ["update-index", "--force-remove", "-z", "--stdin"], nulJoined(spared));
    await despiteFilters(checkout, project.reporter.warn, async (usable) => {
      // Without this, git would write every file whose times are stale again, and wake file watchers.
      await edit(usable, ["update-index", "-q", "--ignore-submodules", "--refresh"]);
      await edit(usable, ["read-tree", "--reset", "-u", "--no-recurse-submodules", tree]);
    });
    await moveBranch(project, sandbox, checkout, target.head_commit);
    await restoreIndex(checkout, { ...target, tree });
    for (const name of UNFINISHED_GIT_COMMANDS) rmSync(join(checkout.gitDir, name), { recursive: true, force: true });
  };
  return { present, apply };
}

/** What is on disk at `path`, or in the place of one of its folders. */
function obstacleTo({ worktree }: Checkout, path: string): string | undefined {
  const names = path.split("/");
  for (let depth = 1; depth <= names.length; depth++) {
    const start = names.slice(0, depth).join("/");
    const stats = lstatSync(join(worktree, start), { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isDirectory() || depth === names.length) return start;
  }
}

/**
 * Those of `paths` that the .gitignore files of `tree` ignore. That checkpoint says nothing about them, so
 * they may well have been there, and must not be deleted.
 */
async function ignoredIn({ checkout, scratch }: Timeline, tree: string, paths: string[]): Promise<string[]> {
  const worktree = mkdtempSync(join(scratch, "rules-"));
  const options = withIndex(inCheckout({ ...checkout, worktree }), join(scratch, "rules-index"));
  await git(["-c", "core.splitIndex=false", "read-tree", tree], options);
  const rules = await checkedGit(["ls-files", "-z", "--", ":(glob)**/.gitignore"], options);
  await git(["checkout-index", "-z", "--stdin"], { ...options, stdin: rules.stdout });
  const args = ["check-ignore", "--no-index", "-z", "--stdin"];
  // With "./", a name that starts with a colon is not taken for a pattern.
  const result = await execGit(args, { ...options, stdin: nulJoined(paths.map((path) => `./${path}`)) });
  if (result.code > 1) throw gitFailure(args, result);
  return nulSeparated(result.stdout.toString()).map((path) => path.slice("./".length));
}
