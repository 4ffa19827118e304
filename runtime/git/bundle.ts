// Git bundles carry commits between machines: a repository on its way to a server, and a run's work
// on its way back.
import { mkdtempSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { TasukuError } from "../protocol/errors.ts";
import { type Destination, gitToFile } from "./changes.ts";
import { createGitFolder, inGitFolder } from "./git-folder.ts";
import { fetchMissingObjects } from "./partial-clone.ts";
import { checkedGit, type GitOptions, git } from "./run.ts";

/**
 * Bundles the commits from `base` to `head`, as both HEAD and `branch`. Returns false if the bundle
 * is too large.
 */
export async function bundleChanges(
  { base, head, branch }: { base: string | null; head: string; branch: string },
  destination: Destination,
  options: GitOptions,
): Promise<boolean> {
  await git(["update-ref", `refs/heads/${branch}`, head], options);
  await git(["symbolic-ref", "HEAD", `refs/heads/${branch}`], options);
  const revisions = ["HEAD", `refs/heads/${branch}`, ...(base === null ? [] : [`^${base}`])];
  return gitToFile(["bundle", "create", "--quiet", "-", ...revisions], destination, options);
}

/**
 * The whole history of `refs` (commits by full ref name), with `branch` as HEAD. The refs are made
 * in a scratch folder, so the repository's own stay as they are.
 */
export async function bundleHistory(
  repository: string,
  refs: Record<string, string>,
  branch: string,
  path: string,
): Promise<void> {
  const facts = await git(["rev-parse", "--is-shallow-repository", "--git-path", "objects"], { cwd: repository });
  const [isShallow, objects = ""] = facts.split("\n");
  if (isShallow === "true") {
    throw new TasukuError(
      "shallow_repository",
      `${repository} is a shallow clone, and a bundle needs the whole history.`,
      {
        hint: "Run `git fetch --unshallow` there.",
        kind: "usage",
      },
    );
  }
  await fetchMissingObjects(repository, Object.values(refs));
  const gitDir = mkdtempSync(join(dirname(path), "bundling-"));
  try {
    const borrowedObjects = resolve(repository, objects);
    await createGitFolder(
      { gitDir, bare: true, branch, refs, borrowedObjects, sampleId: Object.values(refs)[0] },
      { cwd: gitDir },
    );
    await git(["bundle", "create", "--quiet", path, "HEAD", ...Object.keys(refs)], inGitFolder(gitDir));
  } finally {
    rmSync(gitDir, { recursive: true, force: true });
  }
}

/** Streams the plain content of every object that `tip` (a commit or tree) has and `base` lacks. */
export async function readNewObjects(
  { base, tip }: { base: string | null; tip: string },
  onStdout: (chunk: Uint8Array) => boolean,
  options: GitOptions,
): Promise<void> {
  const without = base === null ? [] : [`^${base}`, `^${base}^{tree}`];
  const { stdout } = await checkedGit(["rev-list", "--objects", "--no-object-names", tip, ...without], options);
  await checkedGit(["cat-file", "--batch"], { ...options, stdin: stdout, onStdout });
}
