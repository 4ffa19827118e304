import { type GitOptions, git, isAncestor, tryGit } from "./run.ts";
import { EMPTY_TREE } from "./tree.ts";

const FALLBACK_IDENTITY = { name: "statebox", email: "statebox@localhost" } as const;

/** Variables that supply an identity where the user has configured none. */
export async function identityEnv(options: GitOptions): Promise<Record<string, string>> {
  const env: Record<string, string> = {};
  const supply = async (role: string): Promise<void> => {
    const { code } = await tryGit(["-c", "user.useConfigOnly=true", "var", `GIT_${role}_IDENT`], options);
    if (code === 0) return;
    env[`GIT_${role}_NAME`] = FALLBACK_IDENTITY.name;
    env[`GIT_${role}_EMAIL`] = FALLBACK_IDENTITY.email;
  };
  await Promise.all(["AUTHOR", "COMMITTER"].map(supply));
  return env;
}

/** Makes a commit without a hook, an editor or a signature, and moves no ref. */
export async function commitTree(
  tree: string,
  parents: string[],
  message: string,
  options: GitOptions,
): Promise<string> {
  const env = { ...options.env, ...(await identityEnv(options)) };
  const args = ["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), tree];
  return git(args, { ...options, env, stdin: `${message}\n` });
}

interface Work {
  tree: string;
  /** Null where the work began in an empty folder. */
  base: string | null;
  head: string | null;
  message: string;
}

/**
 * Returns a commit that holds `tree` and descends from both `head` and `base`, reusing `head` if it
 * already does. Returns null if there is no history and no file.
 */
export async function commitWork({ tree, base, head, message }: Work, options: GitOptions): Promise<string | null> {
  const parents = await parentsFor(base, head ?? base, options);
  if (parents.length === 0 && tree === EMPTY_TREE) return null;
  const [only] = parents;
  if (only && parents.length === 1 && (await git(["rev-parse", `${only}^{tree}`], options)) === tree) return only;
  return commitTree(tree, parents, message, options);
}

async function parentsFor(base: string | null, head: string | null, options: GitOptions): Promise<string[]> {
  if (head === null) return [];
  if (base === null || base === head || (await isAncestor(base, head, options))) return [head];
  return (await isAncestor(head, base, options)) ? [base] : [base, head];
}
