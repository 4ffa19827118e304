// git-crypt encrypts files through a git filter. Wherever that filter does not run (the repository is
// locked, the program is missing, or the work was done on a server), git stores the plaintext without
// complaint. So what is about to be committed or merged is checked by its content.

import { TasukuError } from "../protocol/errors.ts";
import { withFilter } from "./index-entries.ts";
import { listPaths } from "./merge.ts";
import { checkedGit, type GitOptions, git } from "./run.ts";

const HEADER = Buffer.from("\0GITCRYPT\0");
/** A named key has the filter git-crypt-NAME. */
const FILTER = /^git-crypt(-|$)/;

/** Those of `paths` that the attributes in the index mark for encryption. */
export function markedForEncryption(paths: string[], options: GitOptions): Promise<Set<string>> {
  return withFilter(FILTER, paths, { ...options, cached: true });
}

/** The files that are marked for encryption, and that `tree` adds or changes as plaintext. */
export function plaintextInTree(base: string, tree: string, options: GitOptions): Promise<string[]> {
  return plaintextIn([base, tree], undefined, options);
}

/** The same for every commit that `head` has and `base` lacks, even if a later one removed the file. */
export async function plaintextInCommits(base: string | null, head: string, options: GitOptions): Promise<string[]> {
  const commits = await git(["rev-list", head, ...(base === null ? [] : [`^${base}`])], options);
  // With -c, a merge lists only the files that differ from all its parents.
  return commits ? plaintextIn(["--stdin", "--no-commit-id", "--root", "-c"], `${commits}\n`, options) : [];
}

async function plaintextIn(what: string[], stdin: string | undefined, options: GitOptions): Promise<string[]> {
  const output = await git(["diff-tree", "-r", "-z", "--raw", "--no-renames", ...what], { ...options, stdin });
  // A record has a colon for each parent, then the modes and the ids of each parent and of the result.
  const written = [...output.matchAll(/(:+)([^\0]+)\0([^\0]+)\0/g)].flatMap(
    ([, colons = "", facts = "", path = ""]) => {
      const fields = facts.split(" ");
      const isRegularFile = fields[colons.length]?.startsWith("100");
      return isRegularFile ? [{ path, id: fields.at(-2) ?? "" }] : [];
    },
  );
  const marked = await markedForEncryption([...new Set(written.map(({ path }) => path))], options);
  const found = new Set<string>();
  for (const { path, id } of written) {
    if (marked.has(path) && !found.has(path) && (await isPlaintext(id, options))) found.add(path);
  }
  return [...found].sort();
}

/** An empty file hides nothing, and some versions of git-crypt leave it as it is. */
async function isPlaintext(blob: string, options: GitOptions): Promise<boolean> {
  let start = Buffer.alloc(0);
  const onStdout = (chunk: Uint8Array): boolean => {
    start = Buffer.concat([start, chunk]);
    return start.length < HEADER.length;
  };
  await checkedGit(["cat-file", "blob", blob], { ...options, onStdout });
  return start.length > 0 && !start.subarray(0, HEADER.length).equals(HEADER);
}

/** Call this before `tree` is committed. */
export async function refusePlaintextTree(base: string, tree: string, options: GitOptions): Promise<void> {
  const paths = await plaintextInTree(base, tree, options);
  if (paths.length === 0) return;
  const message = `git-crypt did not encrypt these files, so nothing was committed:${listPaths(paths)}`;
  const hint = `Move them out of ${options.cwd}, undo the changes to them there, and try again. To edit them in a sandbox, install git-crypt and unlock your checkout before you create it.`;
  throw new TasukuError("unencrypted_file", message, { hint, kind: "refused" });
}

/** Call this before `head` is merged into `onto`, with the merge's result in the index. */
export async function refusePlaintextCommits(onto: string, head: string, options: GitOptions): Promise<void> {
  const paths = await plaintextInCommits(onto, head, options);
  if (paths.length === 0) return;
  const message = `The sandbox's commits hold the plaintext of files that git-crypt should encrypt:${listPaths(paths)}`;
  const start = (await git(["merge-base", onto, head], options)).slice(0, 12);
  const hint = `To drop those commits and keep their work, run git reset ${start} in the sandbox. Its .gitattributes must name the files, and git-crypt must be unlocked.`;
  throw new TasukuError("unencrypted_file", message, { hint, kind: "refused" });
}
