// Puts an earlier run's commits, from its result bundle, on top of a new run's checkout. The
// objects go into the run's two git folders and never into the mirror, which other runs can read.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { errorCode, errorMessage, TasukuError } from "../protocol/errors.ts";
import { createGitFolder, inGitFolder } from "./git-folder.ts";
import { nulSeparated } from "./nul.ts";
import { checkedGit, git, isAncestor } from "./run.ts";
import { addRunIdentity, resultBranch } from "./run-checkout.ts";
import { type Checkout, copyIndex, inCheckout } from "./tree.ts";

const EARLIER_HEAD = "refs/tasuku/earlier";
const MAX_HEADER_BYTES = 1024 * 1024;

export function invalidChanges(reason: string): TasukuError {
  return new TasukuError("invalid_changes", `from.changes can't be used: ${reason}`);
}

/** The commits that a bundle builds on, and its HEAD. Git has no command that prints the former. */
export async function readBundleHeader(path: string): Promise<{ prerequisites: string[]; head: string }> {
  const [header = ""] = (await Bun.file(path).slice(0, MAX_HEADER_BYTES).text()).split("\n\n", 1);
  if (!/^# v[23] git bundle\n/.test(header)) throw invalidChanges("it is not a git bundle.");
  const head = /^([0-9a-f]{40,64}) HEAD$/m.exec(header)?.[1];
  if (!head) throw invalidChanges("the bundle has no HEAD.");
  return { head, prerequisites: [...header.matchAll(/^-([0-9a-f]{40,64})/gm)].map(([, id = ""]) => id) };
}

/** `base` is what the worktree has checked out, or null for a run that began in an empty folder. */
export async function checkOutEarlierWork(
  trusted: Checkout,
  { bundle, base, runId }: { bundle: string; base: string | null; runId: string },
  signal: AbortSignal,
): Promise<void> {
  const { head, prerequisites } = await readBundleHeader(bundle);
  if (base === null && prerequisites.length > 0) {
    throw invalidChanges(`it builds on the commit ${prerequisites[0]}, and the request has no repository.`);
  }
  const options = { cwd: trusted.worktree, env: { ...trusted.env, GIT_ALLOW_PROTOCOL: "file" }, signal };
  const ownGitDir = join(trusted.worktree, ".git");
  for (const gitDir of [trusted.gitDir, ownGitDir]) {
    if (!existsSync(gitDir)) {
      const bare = gitDir !== ownGitDir;
      await createGitFolder({ gitDir, bare, branch: resultBranch(runId), sampleId: head }, options);
      if (!bare) addRunIdentity(gitDir);
    }
    const refspec = gitDir === ownGitDir ? "HEAD" : `HEAD:${EARLIER_HEAD}`;
    const fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
    await git([...fetch, "--", bundle, refspec], inGitFolder(gitDir, options)).catch((error: unknown) => {
      if (errorCode(error) !== "git_failed") throw error;
      throw invalidChanges(errorMessage(error).replaceAll(bundle, "the bundle"));
    });
  }
  if (base !== null && !(await isAncestor(base, head, options))) {
    throw invalidChanges(`its commits do not descend from the base, ${base}.`);
  }
  await git(["read-tree", "--reset", "-u", head], options);
  await git(["update-ref", "HEAD", head], options);
  copyIndex(ownGitDir, trusted.gitDir);
}

/** Puts an earlier run's work inside submodules back, as uncommitted changes. */
export async function applySubmoduleWork(checkout: Checkout, patch: string, signal: AbortSignal): Promise<void> {
  await git(["apply", "--whitespace=nowarn", "--", patch], { ...inCheckout(checkout), signal }).catch(
    (error: unknown) => {
      if (errorCode(error) !== "git_failed") throw error;
      const reason = errorMessage(error).replaceAll(patch, "the patch");
      throw new TasukuError("invalid_changes", `from.submodules can't be used: ${reason}`);
    },
  );
}

/**
 * Call this for each submodule right after `applySubmoduleWork`. Returns the paths that the patch
 * changed there. It tracks those that git ignores, which would otherwise be missing from the next patch.
 */
export async function adoptSubmoduleWork(submodule: Checkout, signal: AbortSignal): Promise<string[]> {
  const options = { ...inCheckout(submodule), signal };
  const changed = await git(["ls-files", "-z", "--others", "--modified"], options);
  const { stdout } = await checkedGit(["ls-files", "-z", "--others", "--ignored", "--exclude-standard"], options);
  if (stdout.length > 0) await git(["update-index", "--add", "-z", "--stdin"], { ...options, stdin: stdout });
  return nulSeparated(changed);
}
