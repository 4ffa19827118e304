// Imports work from an untrusted machine. Objects are checked in a quarantine folder before they
// enter the repository, and no ref is written.
import { join } from "node:path";
import { errorCode, errorMessage, TasukuError } from "../protocol/errors.ts";
import { createGitFolder, inGitFolder } from "./git-folder.ts";
import { checkedGit, type GitOptions, git, isAncestor } from "./run.ts";
import type { Repository } from "./worktree.ts";

const FETCH = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
const INCOMING = "refs/heads/incoming";

export function untrustedResult(reason: string): TasukuError {
  return new TasukuError("untrusted_result", `The host's result was rejected: ${reason}`);
}

async function orUntrusted<T>(what: string, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    throw errorCode(error) === "git_failed" ? untrustedResult(`${what} ${errorMessage(error)}`) : error;
  });
}

/**
 * Adds the bundle's commits to the repository's objects, if its HEAD is `head` and descends from
 * `base`.
 */
export async function importBundle(
  { top, commonDir }: Repository,
  { bundle, base, head, scratch }: Record<"bundle" | "base" | "head" | "scratch", string>,
): Promise<void> {
  const gitDir = join(scratch, "quarantine.git");
  const env = { GIT_ALLOW_PROTOCOL: "file", GIT_NO_REPLACE_OBJECTS: "1" };
  const borrowedObjects = join(commonDir, "objects");
  const refs = { "refs/heads/base": base };
  await createGitFolder(
    { gitDir, bare: true, branch: "base", refs, borrowedObjects, sampleId: base },
    { cwd: scratch },
  );
  const quarantine = inGitFolder(gitDir, { env });
  await orUntrusted("Its bundle can't be read.", git([...FETCH, "--", bundle, `HEAD:${INCOMING}`], quarantine));
  if ((await git(["rev-parse", INCOMING], quarantine)) !== head) {
    throw untrustedResult("Its bundle does not hold the commit that the run names.");
  }
  if (!(await isAncestor(base, head, quarantine))) throw untrustedResult(`Its commits do not descend from ${base}.`);
  // Git checks objects fetched from a repository, but before 2.46 not those from a bundle. That is
  // why the bundle went into the quarantine first.
  const checked = ["-c", "fetch.fsckObjects=true", ...FETCH, "--", gitDir, INCOMING];
  await orUntrusted("Its commits are malformed.", git(checked, { cwd: top, env }));
}

/** Applies a patch to `base`, and returns the new tree. `options` must name a scratch index. */
export async function applyToTree(base: string, patch: string, options: GitOptions): Promise<string> {
  await git(["read-tree", base], options);
  await orUntrusted(
    "Its patch does not apply.",
    git(["apply", "--cached", "--whitespace=nowarn", "--", patch], options),
  );
  return git(["write-tree"], options);
}

/**
 * Returns `tree` with its changes to the `kept` paths undone, including changes below them and to
 * their parent folders. `options` must name a scratch index.
 */
export async function withoutChangesTo(
  kept: string[],
  { base, tree }: { base: string; tree: string },
  options: GitOptions,
): Promise<{ tree: string; dropped: string[] }> {
  // On macOS, names that differ only in case or Unicode normalization are the same file.
  const folded = (path: string): string => `${path.normalize("NFC").toLowerCase()}/`;
  const guarded = kept.map(folded);
  const fields = (await checkedGit(["diff-tree", "-r", "-z", base, tree], options)).stdout
    .toString("latin1")
    .split("\0");
  const dropped: string[] = [];
  let entries = "";
  for (let index = 0; index + 1 < fields.length; index += 2) {
    const [mode, , id] = (fields[index] ?? "").slice(1).split(" ");
    const bytes = fields[index + 1] ?? "";
    const path = Buffer.from(bytes, "latin1").toString();
    if (!guarded.some((own) => own.startsWith(folded(path)) || folded(path).startsWith(own))) continue;
    dropped.push(path);
    entries += `${mode} ${id}\t${bytes}\0`;
  }
  if (dropped.length === 0) return { tree, dropped };
  await git(["read-tree", tree], options);
  await git(["update-index", "-z", "--index-info"], { ...options, stdin: Buffer.from(entries, "latin1") });
  return { tree: await git(["write-tree"], options), dropped };
}
