// A run has two git folders, both using the mirror's objects: its own `.git` in the worktree, and
// one of the server's that the run can't reach. Only the server's is trusted. From the run's we
// take only commits and file names.

import { appendFileSync, lstatSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { errorMessage } from "../protocol/errors.ts";
import type { Warning } from "../protocol/schema.ts";
import { createGitFolder, inGitFolder } from "./git-folder.ts";
import type { Fetched } from "./mirror.ts";
import { nulJoined } from "./nul.ts";
import { explainIfDiskFull } from "./room.ts";
import { type GitOptions, git, resolveCommit, tryGit, WITHOUT_USER_CONFIGURATION } from "./run.ts";
import { type Checkout, copyIndex, inCheckout } from "./tree.ts";

const IDENTITY = { name: "tasuku-runtime", email: "tasuku-runtime@localhost" } as const;
const IMPORTED_HEAD = "refs/tasuku/imported";
/** A FIFO in the run's git folder would block git for ever. */
const READ_HEAD_TIMEOUT_MS = 10_000;
const IMPORT_TIMEOUT_MS = 120_000;
const BLOCK_BYTES = 4096;

export function trustedCheckout(worktree: string, gitDir: string): Checkout {
  const env = {
    ...WITHOUT_USER_CONFIGURATION,
    GIT_AUTHOR_NAME: IDENTITY.name,
    GIT_AUTHOR_EMAIL: IDENTITY.email,
    GIT_COMMITTER_NAME: IDENTITY.name,
    GIT_COMMITTER_EMAIL: IDENTITY.email,
  };
  return { worktree, gitDir, env };
}

/** The branch that holds a run's work in its result bundle. */
export function resultBranch(runId: string): string {
  return `tasuku/${runId}`;
}

export async function checkOutRun(
  trusted: Checkout,
  mirror: string,
  fetched: Fetched,
  runId: string,
  signal: AbortSignal,
): Promise<void> {
  const { base, extras, tags } = fetched;
  const options = { cwd: trusted.worktree, env: trusted.env, signal };
  const shared = { borrowedObjects: join(mirror, "objects"), sampleId: base.commit };
  const gitDir = join(trusted.worktree, ".git");
  const branch = base.branch ?? resultBranch(runId);
  const refs = { ...tags, [`refs/heads/${branch}`]: base.commit };
  for (const { shortName, commit } of base.branch ? [base, ...extras] : extras)
    refs[`refs/remotes/origin/${shortName}`] = commit;

  await createGitFolder({ ...shared, gitDir, bare: false, branch, refs }, options);
  addRunIdentity(gitDir);
  const trustedRefs = { "refs/tasuku/base": base.commit };
  await createGitFolder(
    { ...shared, gitDir: trusted.gitDir, bare: true, branch: resultBranch(runId), refs: trustedRefs },
    options,
  );
  const workers = `checkout.workers=${Math.min(4, 2 * availableParallelism())}`;
  await git(["-c", workers, "read-tree", "--reset", "-u", base.commit], options).catch((error: unknown) => {
    throw explainIfDiskFull(error, trusted.worktree);
  });
  copyIndex(gitDir, trusted.gitDir);
}

/** Lets a run commit in its own git folder. */
export function addRunIdentity(gitDir: string): void {
  appendFileSync(
    join(gitDir, "config"),
    `[user]\n\tname = ${IDENTITY.name}\n\temail = ${IDENTITY.email}\n[gc]\n\tauto = 0\n`,
  );
}

/** Estimates the disk space for a checkout of `commit`, with its index. */
export async function checkoutBytes(mirror: string, commit: string, signal: AbortSignal): Promise<number> {
  const listing = await git(
    ["ls-tree", "-r", "-l", commit],
    inGitFolder(mirror, { env: WITHOUT_USER_CONFIGURATION, signal }),
  );
  const sizes = [...listing.matchAll(/^\d+ blob \w+ +(\d+)\t/gm)].map(([, bytes]) => Number(bytes));
  return sizes.reduce((sum, bytes) => sum + bytes + BLOCK_BYTES, 0);
}

function runGitFolder({ worktree }: Checkout): string | undefined {
  const gitDir = join(worktree, ".git");
  return lstatSync(gitDir, { throwIfNoEntry: false })?.isDirectory() ? gitDir : undefined;
}

/**
 * Fetches the run's commits, which checks every object against its id. `head` is null if they can't
 * be read.
 */
export async function importRunHead(
  trusted: Checkout,
  base: string | null,
): Promise<{ head: string | null; warnings: Warning[] }> {
  const gitDir = runGitFolder(trusted);
  try {
    const within = (milliseconds: number): { env: Checkout["env"]; signal: AbortSignal } => ({
      env: trusted.env,
      signal: AbortSignal.timeout(milliseconds),
    });
    const head = gitDir && (await resolveCommit("HEAD", inGitFolder(gitDir, within(READ_HEAD_TIMEOUT_MS))));
    if (!gitDir || !head) {
      if (base === null) return { head: null, warnings: [] };
      throw new Error("its .git is gone or has no HEAD");
    }
    if (head === base) return { head, warnings: [] };
    const options = inGitFolder(trusted.gitDir, within(IMPORT_TIMEOUT_MS));
    const fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", gitDir, `+HEAD:${IMPORTED_HEAD}`];
    await git(fetch, options);
    return { head: await git(["rev-parse", "--verify", `${IMPORTED_HEAD}^{commit}`], options), warnings: [] };
  } catch (error) {
    const message = `The run's commits could not be read (${errorMessage(error)}). Its files are kept, as one commit.`;
    return { head: null, warnings: [{ code: "commits_unreadable", message }] };
  }
}

/** Options that read the run's own index through the trusted git folder, if it has one. */
export function withRunIndex(trusted: Checkout): GitOptions | undefined {
  const gitDir = runGitFolder(trusted);
  const index = gitDir && join(gitDir, "index");
  if (!index || !lstatSync(index, { throwIfNoEntry: false })?.isFile()) return undefined;
  return inCheckout({ ...trusted, env: { ...trusted.env, GIT_INDEX_FILE: index } });
}

/** The run controls its index, so a path from there may be anything. */
export function isWorktreePath(path: string): boolean {
  return !/(^|\/)(\.\.?|\.git|)(\/|$)/i.test(path);
}

/**
 * An ignored file is part of the work only if the run's git tracks it. Removes from the trusted
 * index the ignored files that the run no longer tracks, and returns those that it does.
 */
export async function followIgnoredFiles(trusted: Checkout): Promise<string[]> {
  const own = withRunIndex(trusted);
  if (!own) return [];
  const options = inCheckout(trusted);
  const args = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
  const [ours, theirs] = await Promise.all([git(args, options), tryGit(args, own)]);
  if (theirs.code !== 0) return [];
  const tracked = new Set(theirs.stdout.split("\0").filter(isWorktreePath));
  const dropped = ours.split("\0").filter((path) => path && !tracked.has(path));
  if (dropped.length > 0) {
    await git(["update-index", "--force-remove", "-z", "--stdin"], { ...options, stdin: nulJoined(dropped) });
  }
  return [...tracked].filter((path) => !isBeyondLink(trusted.worktree, path));
}

/** Whether any parent folder of `path` is a link, is missing, or is not a folder. */
export function isBeyondLink(root: string, path: string): boolean {
  const folders = path.split("/").slice(0, -1);
  return folders.some(
    (_, index) => !lstatSync(join(root, ...folders.slice(0, index + 1)), { throwIfNoEntry: false })?.isDirectory(),
  );
}

/** The first parent of `path` that exists and is not a folder. Nothing can be made below it safely. */
export function blockedParent(root: string, path: string): string | undefined {
  const parts = path.split("/");
  const parents = parts.slice(1).map((_, index) => parts.slice(0, index + 1).join("/"));
  return parents.find((parent) => lstatSync(join(root, parent), { throwIfNoEntry: false })?.isDirectory() === false);
}
