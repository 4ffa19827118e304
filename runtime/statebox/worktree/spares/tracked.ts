// A spare's tracked files: a checkout with its index, of which the repository has no record. Git later brings it to
// the sandbox's commit as it would any checkout. Git does not rewrite an unchanged file when attributes, line-ending
// settings or the umask have changed, so a spare is used only if those are the same as when it was made.

import { copyFileSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { nulJoined, nulSeparated } from "../../../git/nul.ts";
import { type GitOptions, git, tryGit, withIndex } from "../../../git/run.ts";
import { type Checkout, inCheckout } from "../../../git/tree.ts";
import { linkedGitDir } from "../../../git/worktree.ts";
import { signalForChildren } from "../../context.ts";
import type { Project } from "../../project.ts";

export interface TrackedFiles {
  /** Separated by NUL. */
  paths: string;
  /** A digest of all that decides how those files are written, besides their blobs. */
  conditions: string;
}

const SETTINGS = "^core\\.(autocrlf|eol|symlinks|filemode|ignorecase|precomposeunicode|protect.*)$";
/** For an index that is whole in one file, and valid in another place. */
const PLAIN_INDEX = ["core.sparseCheckout", "index.sparse", "core.splitIndex", "core.untrackedCache"];

const attributesOf = (paths: string, options: GitOptions): Promise<string> =>
  git(["check-attr", "--cached", "--all", "-z", "--stdin"], { ...options, stdin: paths });

async function conditionsOf(paths: string, options: GitOptions): Promise<string> {
  const [attributes, { stdout: settings }] = await Promise.all([
    attributesOf(paths, options),
    tryGit(["config", "--get-regexp", SETTINGS], options),
  ]);
  return Bun.CryptoHasher.hash("sha256", JSON.stringify([attributes, settings, process.umask()]), "hex");
}

export async function stockTracked(project: Project, folder: string): Promise<TrackedFiles> {
  const worktree = join(folder, "tracked");
  mkdirSync(worktree);
  const inSpare = inCheckout({ worktree, gitDir: linkedGitDir(project.top) ?? project.commonDir });
  const options = { ...withIndex(inSpare, join(folder, "index")), signal: signalForChildren(project) };
  const plainGit = (args: string[], stdin = ""): Promise<string> =>
    git([...PLAIN_INDEX.flatMap((key) => ["-c", `${key}=false`]), ...args], { ...options, stdin });

  await plainGit(["read-tree", "--no-recurse-submodules", "HEAD"]);
  const all = nulSeparated(await plainGit(["ls-files", "-z"]));
  // What a filter writes may depend on anything. Such files are left to the create, as are names that are not UTF-8.
  const fields = (await attributesOf(nulJoined(all), options)).split("\0");
  const filtered = new Set(fields.filter((_, index) => index % 3 === 0 && fields[index + 1] === "filter"));
  const paths = nulJoined(all.filter((path) => !filtered.has(path) && !path.includes("\uFFFD")));
  const conditions = await conditionsOf(paths, options);
  await plainGit(["checkout-index", "--index", "-z", "--stdin"], paths);
  const isSteady = conditions === (await conditionsOf(paths, options));
  return { paths, conditions: isSteady ? conditions : "" };
}

/** Whether a checkout of `tree` would write the spare's files as they were written. `checkout` must be empty. */
export async function suitsCheckout(tracked: TrackedFiles, checkout: Checkout, tree: string): Promise<boolean> {
  await git(["read-tree", "--no-recurse-submodules", tree], inCheckout(checkout));
  const conditions = await conditionsOf(tracked.paths, inCheckout(checkout));
  rmSync(join(checkout.gitDir, "index"));
  return conditions === tracked.conditions;
}

export function moveTracked(folder: string, { worktree, gitDir }: Checkout): void {
  const tracked = join(folder, "tracked");
  for (const name of readdirSync(tracked)) renameSync(join(tracked, name), join(worktree, name));
  copyFileSync(join(folder, "index"), join(gitDir, "index"));
}
