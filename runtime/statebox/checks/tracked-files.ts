import { nulJoined, nulSeparated } from "../../git/nul.ts";
import { git } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { despiteFilters } from "../../git/worktree.ts";
import { someOf } from "../../protocol/wording.ts";
import type { Project } from "../project.ts";

/**
 * Returns a function that undoes what a check did to the files of `commit`. Those that differ already, such as
 * a dotenv file that leads to the copies, or a lock file that the setup wrote, are left alone.
 */
export async function guardTrackedFiles(
  { reporter }: Project,
  checkout: Checkout,
  commit: string,
): Promise<(check: string) => Promise<void>> {
  const run = (args: string[], stdin?: string): Promise<string> =>
    despiteFilters(checkout, reporter.warn, (usable) => git(args, { ...inCheckout(usable), stdin }));
  const listing = ["diff", "--name-only", "-z", "--no-renames", "--ignore-submodules", "--diff-filter=DMT"];
  const changed = async (): Promise<string[]> => nulSeparated(await run([...listing, commit, "--"]));
  const prepared = new Set(await changed());
  return async (check) => {
    const paths = (await changed()).filter((path) => !prepared.has(path));
    if (paths.length === 0) return;
    const restore = ["restore", "--source", commit, "--staged", "--worktree", "--pathspec-from-file=-"];
    await run(["--literal-pathspecs", ...restore, "--pathspec-file-nul"], nulJoined(paths));
    reporter.note(`The check ${check} changed ${someOf(paths)}. That is undone for the next.`);
  };
}
