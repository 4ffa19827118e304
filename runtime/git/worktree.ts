// Adds, finds and removes linked worktrees. Callers must not add or remove two at once, because git
// does not lock its own records of them.
import { cpSync, existsSync, lstatSync, readdirSync, readFileSync, realpathSync, renameSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { writeFileAtomic } from "../files/atomic-write.ts";
import { removeTree } from "../files/folders.ts";
import { errorCode, errorMessage } from "../protocol/errors.ts";
import type { Warning } from "../protocol/schema.ts";
import { explainIfDiskFull, requireRoom } from "./room.ts";
import { type GitOptions, git, settingsAsEnv, tryGit } from "./run.ts";
import { type Checkout, inCheckout } from "./tree.ts";

export interface Repository {
  /** The top of the user's checkout. */
  top: string;
  commonDir: string;
}

/**
 * Runs git in its own process group, so that killing ours never leaves a lock file or half a
 * checkout behind. `execProgram` starts a new group whenever it is given an abort signal.
 */
export function uninterrupted(options: GitOptions): GitOptions {
  return { ...options, signal: new AbortController().signal };
}

export function readGitFile(gitDir: string, name: string): string | undefined {
  try {
    return readFileSync(join(gitDir, name), "utf8").replace(/\r?\n$/, "") || undefined;
  } catch {
    return undefined;
  }
}

/** The git folder that a checkout's `.git` file names. */
export function linkedGitDir(worktree: string): string | undefined {
  const named = readGitFile(worktree, ".git")?.replace("gitdir: ", "");
  return named && resolve(worktree, named);
}

/** The linked worktrees that the repository lists, even if their folders are gone. */
export function listWorktrees({ commonDir }: Repository): Checkout[] {
  const folder = join(commonDir, "worktrees");
  return (existsSync(folder) ? readdirSync(folder) : []).map((name) => recordedCheckout(join(folder, name)));
}

function recordedCheckout(gitDir: string): Checkout {
  return { gitDir, worktree: dirname(resolve(gitDir, readGitFile(gitDir, "gitdir") ?? "")) };
}

/** A worktree's path as git records it, with links in its parent folders resolved. */
export function recordedPath(worktree: string): string {
  const parent = dirname(worktree);
  return join(existsSync(parent) ? realpathSync(parent) : parent, basename(worktree));
}

/**
 * Looks in the repository's own records, so that nothing written in the worktree can change the
 * answer.
 */
export function findGitDir(repository: Repository, worktree: string): string | undefined {
  const wanted = recordedPath(worktree);
  // Git names the record after the folder if it can, which saves reading all the others.
  const likely = recordedCheckout(join(repository.commonDir, "worktrees", basename(wanted)));
  if (likely.worktree === wanted) return likely.gitDir;
  return listWorktrees(repository).find((known) => known.worktree === wanted)?.gitDir;
}

/**
 * Like `git worktree repair`, but for this worktree only. In a copied repository, that command
 * would take over the original's worktrees.
 */
export function relinkWorktree({ worktree, gitDir }: Checkout): void {
  writeFileAtomic(join(worktree, ".git"), `gitdir: ${gitDir}\n`);
  writeFileAtomic(join(gitDir, "gitdir"), `${join(recordedPath(worktree), ".git")}\n`);
}

/** Registers an empty worktree, on a new branch or detached. */
export async function addWorktree(
  repository: Repository,
  worktree: string,
  commit: string,
  branch?: string,
): Promise<Checkout> {
  const head = branch ? ["--no-track", "-b", branch] : ["--detach"];
  const args = ["worktree", "add", "--quiet", "--no-checkout", ...head, "--", worktree, commit];
  requireRoom(repository.commonDir, []);
  await git(args, uninterrupted({ cwd: repository.top }));
  const gitDir = linkedGitDir(worktree) ?? worktree;
  await undoSparseCheckout(gitDir);
  copyEncryptionKeys(repository, gitDir);
  return { worktree, gitDir };
}

/**
 * A new worktree inherits a sparse checkout's patterns. Ours need every file: a migration outside
 * the patterns would be merged without having run.
 */
async function undoSparseCheckout(gitDir: string): Promise<void> {
  const [patterns, config] = [join(gitDir, "info", "sparse-checkout"), join(gitDir, "config.worktree")];
  if (!existsSync(patterns)) return;
  rmSync(patterns);
  if (existsSync(config)) await git(["config", "--file", config, "core.sparseCheckout", "false"], { cwd: gitDir });
}

/**
 * git-crypt looks for its keys in each worktree's own git folder. They are copied and not linked,
 * because `git-crypt lock` in a sandbox would delete the user's keys through a link.
 */
function copyEncryptionKeys({ top, commonDir }: Repository, gitDir: string): void {
  const keysIn = (folder: string): string => join(folder, "git-crypt", "keys");
  const keys = [linkedGitDir(top) ?? commonDir, commonDir].map(keysIn).find((folder) => existsSync(folder));
  if (keys) cpSync(keys, keysIn(gitDir), { recursive: true, dereference: true });
}

export function checkOutFiles(checkout: Checkout, warn: (warning: Warning) => void, tree = "HEAD"): Promise<string> {
  const workers = `checkout.workers=${Math.min(8, availableParallelism() * 2)}`;
  const args = ["-c", workers, "read-tree", "-u", "--reset", "--no-recurse-submodules", tree];
  return despiteFilters(checkout, warn, (usable) => git(args, inCheckout(usable)));
}

/**
 * Runs `work` with the repository's filters, such as Git LFS. If that fails, retries with the
 * filters optional and then with them off, and warns.
 */
export async function despiteFilters<T>(
  checkout: Checkout,
  warn: (warning: Warning) => void,
  work: (checkout: Checkout) => Promise<T>,
): Promise<T> {
  try {
    return await work(checkout);
  } catch (thrown) {
    const error = explainIfDiskFull(thrown, checkout.worktree);
    if (errorCode(error) !== "git_failed") throw error;
    const query = ["config", "--name-only", "--get-regexp", "^filter\\..*\\.(required|process)$"];
    const keys = (await tryGit(query, inCheckout(checkout))).stdout.split("\n").filter(Boolean);
    const optional = keys.map((key): [string, string] => [key.replace(/\w+$/, "required"), "false"]);
    const off = keys.map((key): [string, string] => [key.replace(/\w+$/, "process"), ""]);
    for (const settings of keys.length > 0 ? [optional, [...optional, ...off]] : []) {
      const lenient = { ...checkout, env: { ...checkout.env, ...settingsAsEnv(settings) } };
      const [attempt] = await Promise.allSettled([work(lenient)]);
      if (attempt.status === "rejected") continue;
      const cause = errorMessage(error).split("\n").at(-1);
      warn({ code: "filter_failed", message: `A git filter failed, so its files were taken unfiltered (${cause}).` });
      return attempt.value;
    }
    throw error;
  }
}

export function isFolder(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/**
 * Unlike `git worktree prune`, this leaves the user's other worktrees alone, even those on an
 * unplugged disk.
 */
export async function unregisterWorktree(repository: Repository, worktree: string): Promise<void> {
  const gitDir = findGitDir(repository, worktree);
  // A record that a kill left half deleted could not be recognized again, so it is first moved out of git's sight.
  const removed = join(repository.commonDir, "statebox-removed");
  await removeTree(removed);
  if (!gitDir) return;
  renameSync(gitDir, removed);
  await removeTree(removed);
}

export interface BranchCheckout {
  path: string;
  /** False for a worktree whose folder is gone. */
  exists: boolean;
}

/** The checkout that has `branch` checked out, if any has. */
export async function checkoutOf({ top }: Repository, branch: string): Promise<BranchCheckout | undefined> {
  const onBranch = await tryGit(["symbolic-ref", "--quiet", "HEAD"], { cwd: top });
  if (onBranch.stdout.trim() === `refs/heads/${branch}`) return { path: top, exists: true };
  const records = (await git(["worktree", "list", "--porcelain"], { cwd: top })).split("\n\n");
  const lines = records.map((record) => record.split("\n")).find((all) => all.includes(`branch refs/heads/${branch}`));
  const path = lines?.[0]?.slice("worktree ".length);
  return path === undefined ? undefined : { path, exists: existsSync(join(path, ".git")) };
}
