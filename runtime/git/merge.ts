// Merges happen in a worktree of ours, so a conflict never touches the user's checkout. The user's
// branch is then fast-forwarded to the result.

import { existsSync, lstatSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Code } from "../protocol/codes/catalog.ts";
import { TasukuError } from "../protocol/errors.ts";
import { commitTree, identityEnv } from "./commit.ts";
import { nulJoined, nulSeparated } from "./nul.ts";
import { explainIfDiskFull, requireRoom } from "./room.ts";
import { type GitOptions, git, gitFailure, tryGit } from "./run.ts";
import { type Checkout, inCheckout } from "./tree.ts";
import { checkoutOf, type Repository, readGitFile, uninterrupted } from "./worktree.ts";

const MERGE = ["merge", "--quiet", "--no-autostash", "--no-verify-signatures", "--no-squash"];
const PLAIN = ["-c", "rerere.enabled=false", "-c", "submodule.recurse=false"];
const MAX_NAMED = 20;

export function listPaths(paths: string[]): string {
  const rest = paths.length > MAX_NAMED ? [`and ${paths.length - MAX_NAMED} more`] : [];
  return [...paths.slice(0, MAX_NAMED), ...rest].map((path) => `\n  ${path}`).join("");
}

export async function unmergedPaths(checkout: Checkout): Promise<string[]> {
  const records = nulSeparated(await git(["ls-files", "-z", "--unmerged"], inCheckout(checkout)));
  return [...new Set(records.map((record) => record.slice(record.indexOf("\t") + 1)))];
}

async function applyChange(checkout: Checkout, args: string[]): Promise<void> {
  const options = inCheckout(checkout);
  const env = { ...options.env, ...(await identityEnv(options)) };
  const result = await tryGit([...PLAIN, ...args], uninterrupted({ ...options, env }));
  if (result.code === 0) return;
  if (result.code !== 1 || (await unmergedPaths(checkout)).length === 0)
    throw explainIfDiskFull(gitFailure(args, result), checkout.worktree);
}

/**
 * Merges without committing, and leaves conflicts in the index. `since` overrides the merge base:
 * git would skip commits that were merged once and then reverted.
 */
export async function startMerge(checkout: Checkout, commit: string, since?: string): Promise<void> {
  const other = since ? await commitTree(`${commit}^{tree}`, [since], "Changes", inCheckout(checkout)) : commit;
  await applyChange(checkout, [...MERGE, "--no-ff", "--no-commit", other]);
  if (since && readGitFile(checkout.gitDir, "MERGE_HEAD"))
    writeFileSync(join(checkout.gitDir, "MERGE_HEAD"), `${commit}\n`);
}

export function startRevert(checkout: Checkout, merge: string): Promise<void> {
  return applyChange(checkout, ["revert", "--no-commit", "--mainline", "1", merge]);
}

/**
 * Sets `paths` in the index to their content in `commit`, which resolves any conflict in them. The
 * files on disk are not changed.
 */
export async function pinPaths(checkout: Checkout, commit: string, paths: string[]): Promise<void> {
  // A reset looks at every file of the checkout, and mostly has nothing to do.
  const differing = ["diff-index", "--cached", "--name-only", "--ignore-submodules=none", commit, "--", ...paths];
  if ((await git(["--literal-pathspecs", ...differing], inCheckout(checkout))) === "") return;
  await git(["--literal-pathspecs", "reset", "--quiet", commit, "--", ...paths], uninterrupted(inCheckout(checkout)));
}

export interface Advance {
  branch: string;
  from: string;
  to: string;
}

const refused = (code: Code, message: string, hint: string): TasukuError =>
  new TasukuError(code, message, { hint, kind: "refused" });

export const parentsOf = (path: string): string[] =>
  path.includes("/") ? [dirname(path), ...parentsOf(dirname(path))] : [];

/**
 * The top-level paths that the changes touch, to narrow `git status`. Empty means the whole
 * checkout.
 */
function topEntriesOf(changes: { path: string }[]): string[] {
  const entries = [...new Set(changes.map(({ path }) => path.split("/")[0] ?? path))];
  return entries.length <= MAX_NAMED && entries.every((name) => /^[\w.-]+$/.test(name)) ? entries : [];
}

/**
 * Refuses if moving the branch would overwrite uncommitted work, or one of the `protectedPaths`, in
 * the checkout that has the branch. Returns that checkout, and the uncommitted files there that
 * already have their new content.
 */
export async function checkAdvance(
  repository: Repository,
  { branch, from, to }: Advance,
  protectedPaths: string[],
): Promise<{ checkout: string | undefined; alreadyThere: string[] }> {
  const holder = await checkoutOf(repository, branch);
  const cwd = holder?.exists ? holder.path : repository.top;
  const gitDir = await git(["rev-parse", "--absolute-git-dir"], { cwd });
  const isRebased = ["rebase-merge", "rebase-apply"].some(
    (folder) => readGitFile(gitDir, `${folder}/head-name`) === `refs/heads/${branch}`,
  );
  const isMerging = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"].some((name) => existsSync(join(gitDir, name)));
  if (isRebased || (holder?.exists && isMerging)) {
    throw refused(
      "checkout_busy",
      `A merge or rebase of ${branch} is under way in ${cwd}.`,
      "Finish or abort it first.",
    );
  }
  if (!holder?.exists) return { checkout: undefined, alreadyThere: [] };

  const fields = nulSeparated(await git(["diff-tree", "-r", "-z", "--no-renames", from, to], { cwd }));
  const changes = fields.flatMap((field, at) => {
    const [, , , id = "", status = ""] = field.split(" ");
    return at % 2 === 0 ? [{ id, status, path: fields[at + 1] ?? "" }] : [];
  });
  const { uncommittedPaths } = await import("./status.ts");
  const dirty = new Set([...(await uncommittedPaths(cwd, topEntriesOf(changes))), ...protectedPaths]);
  const dirtyFolders = new Set([...dirty].flatMap(parentsOf));
  const isFile = (path: string): boolean => existsSync(join(cwd, path)) && lstatSync(join(cwd, path)).isFile();
  const colliding = changes.filter(
    ({ path, status }) =>
      dirty.has(path) ||
      dirtyFolders.has(path) ||
      parentsOf(path).some((parent) => dirty.has(parent)) ||
      // `git status` does not list ignored files, and the merge would overwrite one.
      (status === "A" && isFile(path)),
  );
  const alreadyThere: string[] = [];
  const collisions: string[] = [];
  for (const { path, id } of colliding) {
    const comparable = isFile(path) && !protectedPaths.includes(path) && collisions.length <= MAX_NAMED;
    const same = comparable && (await git(["hash-object", "--", path], { cwd })) === id;
    (same ? alreadyThere : collisions).push(path);
  }
  if (collisions.length === 0) {
    const stdin = changes.map(({ id }) => `${id}\n`).join("");
    const sizes = (await git(["cat-file", "--batch-check=%(objectsize)"], { cwd, stdin })).split("\n");
    const index = lstatSync(join(gitDir, "index"), { throwIfNoEntry: false })?.size ?? 0;
    requireRoom(cwd, [index, ...sizes.map((size) => Number(size) || 0)]);
    return { checkout: cwd, alreadyThere };
  }
  const message = `Uncommitted work in ${cwd} is in the way:${listPaths(collisions)}`;
  throw refused("checkout_collision", message, "Commit, stash or move those files, then try again.");
}

/**
 * Fast-forwards the branch, and its files where it is checked out. Other uncommitted work stays,
 * staged or not.
 */
export async function advanceBranch(
  repository: Repository,
  advance: Advance,
  protectedPaths: string[],
  checked?: Awaited<ReturnType<typeof checkAdvance>>,
): Promise<void> {
  const { checkout, alreadyThere } = checked ?? (await checkAdvance(repository, advance, protectedPaths));
  const options: GitOptions = uninterrupted({
    cwd: checkout ?? repository.top,
    env: { GIT_REFLOG_ACTION: "statebox" },
  });
  if (checkout === undefined) {
    await git(["update-ref", "-m", "statebox", `refs/heads/${advance.branch}`, advance.to, advance.from], options);
    return;
  }
  if (alreadyThere.length > 0) {
    await git(["update-index", "--add", "-z", "--stdin"], { ...options, stdin: nulJoined(alreadyThere) });
  }
  await git([...PLAIN, ...MERGE, "--ff-only", "--commit", "--no-overwrite-ignore", advance.to], options);
}
