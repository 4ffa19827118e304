import { nulJoined, nulSeparated } from "./nul.ts";
import { type GitOptions, git } from "./run.ts";
import { type IndexEntry, SUBMODULE_MODE } from "./tree.ts";

/** The entries of the index that `options` names or, given a commit, those of that commit. */
export async function listEntries(options: GitOptions, commit?: string): Promise<IndexEntry[]> {
  const args = commit === undefined ? ["ls-files", "-z", "--stage"] : ["ls-tree", "-r", "-z", commit];
  return nulSeparated(await git(args, options)).map((record) => {
    const [, mode = "", id = "", path = ""] = /^(\d+) (?:[a-z]+ )?(\w{40,})(?: \d)?\t(.*)$/s.exec(record) ?? [];
    return { mode, id, path };
  });
}

export const isSubmodule = ({ mode }: IndexEntry): boolean => mode === SUBMODULE_MODE;

/** Those of `paths` whose `filter` attribute matches. `cached` reads .gitattributes from the index only. */
export async function withFilter(
  filter: RegExp,
  paths: string[],
  { cached, ...options }: GitOptions & { cached: boolean },
): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const stdin = nulJoined(paths);
  const args = ["check-attr", ...(cached ? ["--cached"] : []), "-z", "--stdin", "filter"];
  const fields = (await git(args, { ...options, stdin })).split("\0");
  return new Set(paths.filter((_, index) => filter.test(fields[index * 3 + 2] ?? "")));
}
