// Merges two sets of changes that have nothing to do with each other, in the index alone. `git merge` needs a
// checkout, which for a large repository takes longer than all the rest of a promote.

import { parentsOf, unmergedPaths } from "./merge.ts";
import { nulSeparated } from "./nul.ts";
import { git } from "./run.ts";
import { type Checkout, inCheckout } from "./tree.ts";
import { uninterrupted } from "./worktree.ts";

interface Side {
  paths: Set<string>;
  added: string[];
  /** The folders that lost a file, and so may have been renamed. */
  shrunk: Set<string>;
}

async function changesOf(checkout: Checkout, base: string, commit: string): Promise<Side> {
  const args = ["diff-tree", "-r", "-z", "--no-renames", "--name-status", "--ignore-submodules=none", base, commit];
  const fields = nulSeparated(await git(args, inCheckout(checkout)));
  const paths = (status = ""): string[] => fields.filter((_, at) => at % 2 === 1 && fields[at - 1]?.startsWith(status));
  return { paths: new Set(paths()), added: paths("A"), shrunk: new Set(paths("D").flatMap(parentsOf)) };
}

function touches(one: Side, other: Side): boolean {
  const isShared = (path: string): boolean => [path, ...parentsOf(path)].some((part) => other.paths.has(part));
  const mayFollowRename = (path: string): boolean => parentsOf(path).some((folder) => other.shrunk.has(folder));
  return [...one.paths].some(isShared) || one.added.some(mayFollowRename);
}

/**
 * `checkout` has no files and no index yet. Returns false if the sides meet anywhere: git's own merge must then decide.
 * Otherwise the index has what that merge would give.
 */
export async function mergeIfDisjoint(
  checkout: Checkout,
  { base, ours, theirs }: Record<"base" | "ours" | "theirs", string>,
): Promise<boolean> {
  const [one, other] = await Promise.all([changesOf(checkout, base, ours), changesOf(checkout, base, theirs)]);
  if (touches(one, other) || touches(other, one)) return false;
  const trees = one.paths.size === 0 ? [theirs] : ["-m", "-i", "--aggressive", base, ours, theirs];
  await git(["read-tree", "--no-recurse-submodules", ...trees], uninterrupted(inCheckout(checkout)));
  return one.paths.size === 0 || (await unmergedPaths(checkout)).length === 0;
}
