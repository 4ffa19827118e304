// Updates sandboxes after their repository was moved or renamed. Each step is safe to repeat, and the
// ledger changes last, so the next command finishes a relocation that was interrupted.

import { cpSync, lstatSync, mkdirSync, renameSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { removeTree } from "../../files/folders.ts";
import { relinkSubmodules } from "../../git/submodules.ts";
import type { Checkout } from "../../git/tree.ts";
import { isFolder, linkedGitDir, readGitFile, recordedPath, relinkWorktree } from "../../git/worktree.ts";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import { copiesIn } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lock, markWorktree, type Project, sandboxWorktrees } from "../project.ts";
import { type Move, redirection } from "../sandboxes/environment.ts";
import { forkFiles } from "../sandboxes/forks.ts";
import { claimSandbox, isRunning, sandboxPaths, updateSandbox } from "../sandboxes/lookup.ts";
import { repointLink } from "./database-links.ts";
import { findOwnFiles, rewriteDotenvFiles } from "./dotenv-copies.ts";
import { isVirtualenv, relocateVirtualenv } from "./packages/virtualenv.ts";
import { removeEmptyParents } from "./worktrees.ts";

/** A sandbox that can't be updated is left as it is, and `status` reports it. */
export async function followRepository(project: Project, sandboxes: Sandbox[]): Promise<void> {
  for (const { id } of sandboxes.filter((sandbox) => !isRunning(project, sandbox))) {
    try {
      using claim = await claimSandbox(project, id);
      if (claim.sandbox.env.SANDBOX_DB_PATH !== sandboxPaths(project, claim.sandbox).fork)
        await follow(project, claim.sandbox);
    } catch (error) {
      project.signal.throwIfAborted();
      const message = `The repository has moved, and sandbox ${id} could not follow it: ${errorMessage(error)}`;
      project.reporter.warn({ code: "relocation_failed", message });
    }
  }
}

async function follow(project: Project, sandbox: Sandbox): Promise<void> {
  const { worktree, folder, fork } = sandboxPaths(project, sandbox);
  const known = sandboxWorktrees(project).find(({ id }) => id === sandbox.id);
  const oldFolder = dirname(dirname(sandbox.env.SANDBOX_DB_PATH ?? fork));
  // A database that was configured since the move has no fork yet.
  const to = { ...copiesIn(project, folder), ...forkFiles(project, sandbox) };
  const from = Object.entries(to).map(([name, path]) => [name, join(oldFolder, relative(folder, path))]);
  const move = { from: Object.fromEntries(from), to };
  if (known && isOurs(known.worktree, known) && !lstatSync(worktree, { throwIfNoEntry: false })) {
    await moveFolder(known.worktree, worktree);
  }
  if (isOurs(worktree, known)) {
    repoint(project, sandbox, worktree, { ...move, checkouts: [known?.worktree ?? worktree, worktree] });
    if (known) await relink(project, sandbox, known, worktree);
    project.reporter.note(`The repository has moved, so sandbox ${sandbox.id} is now in ${worktree}`);
  }
  const redirect = redirection(project, move);
  const env = Object.fromEntries(Object.entries(sandbox.env).map(([name, value]) => [name, redirect(name, value)]));
  // Without a digest, the templates of `variables` are filled in again, with the new paths.
  updateSandbox(project, sandbox, { env, settings: null });
}

/** False for a worktree that another repository still uses: the original's, if this one is a copy. */
function isOurs(worktree: string, known: Checkout | undefined): boolean {
  if (!isFolder(worktree)) return false;
  const gitDir = linkedGitDir(worktree);
  if (gitDir === undefined || gitDir === known?.gitDir) return true;
  return readGitFile(gitDir, "gitdir") !== join(recordedPath(worktree), ".git");
}

async function relink(project: Project, { id }: Sandbox, known: Checkout, worktree: string): Promise<void> {
  const checkout = { worktree, gitDir: known.gitDir };
  using _ = await lock(project, "worktrees");
  relinkWorktree(checkout);
  markWorktree(project, known.gitDir, id);
  await relinkSubmodules(checkout);
  removeEmptyParents(known.worktree);
}

async function moveFolder(from: string, to: string): Promise<void> {
  mkdirSync(dirname(to), { recursive: true });
  try {
    renameSync(from, to);
  } catch (error) {
    if (errorCode(error) !== "EXDEV") throw error;
    const partial = join(dirname(to), `.moving-${basename(to)}`);
    await removeTree(partial);
    cpSync(from, partial, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    renameSync(partial, to);
    await removeTree(from);
  }
}

/** Changes only the links, dotenv files and virtual environments that statebox set up. Any other file is the sandbox's work. */
function repoint(project: Project, { excluded }: Sandbox, worktree: string, move: Move): void {
  const { dotenvFiles, links, folders } = findOwnFiles(worktree, excluded);
  if (move.checkouts) for (const folder of folders.filter(isVirtualenv)) relocateVirtualenv(folder, move.checkouts);
  rewriteDotenvFiles(project, dotenvFiles, move);
  for (const link of links) repointLink(link, move);
}
