// Finds and saves work inside submodules. In a linked worktree, a submodule is cloned into that
// worktree's git folder, so removing the worktree would delete its commits too.
import { cpSync, lstatSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isSubmodule, listEntries } from "./index-entries.ts";
import { git, tryGit } from "./run.ts";
import { type Checkout, inCheckout } from "./tree.ts";
import { isFolder, linkedGitDir, readGitFile } from "./worktree.ts";

interface Submodule {
  path: string;
  folder: string;
}

/** The submodules whose folders are not empty. */
async function populatedSubmodules(checkout: Checkout): Promise<Submodule[]> {
  if (!lstatSync(join(checkout.worktree, ".gitmodules"), { throwIfNoEntry: false })) return [];
  return (await listEntries(inCheckout(checkout))).filter(isSubmodule).flatMap(({ path }) => {
    const folder = join(checkout.worktree, path);
    return isFolder(folder) && readdirSync(folder).length > 0 ? [{ path, folder }] : [];
  });
}

/**
 * The submodules with uncommitted files or unpushed commits, and any that git can't read. Writes
 * nothing.
 */
export async function submodulesWithWork(checkout: Checkout): Promise<string[]> {
  if (checkout.isUntrusted) return (await populatedSubmodules(checkout)).map(({ path }) => path);
  const found: string[] = [];
  for (const { path, folder } of await populatedSubmodules(checkout)) {
    const options = inCheckout({ worktree: folder, gitDir: join(folder, ".git") });
    const answers = await Promise.all([
      tryGit(["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"], options),
      tryGit(["rev-list", "-1", "--all", "--not", "--remotes", "--tags"], options),
    ]);
    if (answers.some(({ code, stdout }) => code !== 0 || stdout !== "")) found.push(path);
  }
  return found;
}

/** Makes `destination` a repository of its own, with the submodule's files and history. */
export async function copySubmodule(folder: string, destination: string): Promise<void> {
  const options = { recursive: true, verbatimSymlinks: true, filter: isCopyable };
  const [gitDir, copy] = [linkedGitDir(folder), join(destination, ".git")];
  rmSync(destination, { recursive: true, force: true });
  cpSync(folder, destination, options);
  if (gitDir === undefined || !isFolder(gitDir)) return;
  rmSync(copy);
  cpSync(gitDir, copy, options);
  await setWorktree(copy, destination);
}

function isCopyable(path: string): boolean {
  const stats = lstatSync(path);
  return stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
}

function setWorktree(gitDir: string, folder: string): Promise<string> {
  return git(["config", "--file", join(gitDir, "config"), "core.worktree", relative(gitDir, folder)], { cwd: "/" });
}

/**
 * Repairs the links between submodules and their git folders, after a worktree or its git folder
 * has moved.
 */
export async function relinkSubmodules(checkout: Checkout): Promise<void> {
  for (const { folder } of await populatedSubmodules(checkout)) {
    const parts = (readGitFile(folder, ".git") ?? "").split("/modules/");
    const tails = parts.map((_, at) => resolve(checkout.gitDir, "modules", parts.slice(at).join("/modules/")));
    const gitDir = tails.slice(1).find((path) => isFolder(join(path, "objects")));
    if (gitDir === undefined) continue;
    writeFileSync(join(folder, ".git"), `gitdir: ${relative(folder, gitDir)}\n`);
    await setWorktree(gitDir, folder);
    await relinkSubmodules({ worktree: folder, gitDir });
  }
}
