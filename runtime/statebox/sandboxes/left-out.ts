// A sandbox starts from a commit. People expect their uncommitted edits in it, so `create` says what it left out.

import { join } from "node:path";
import { nulSeparated } from "../../git/nul.ts";
import { tryGit } from "../../git/run.ts";
import { plural } from "../../protocol/wording.ts";
import { CONFIG_FILE } from "../config/config.ts";
import { inRepository, type Project } from "../project.ts";

const NAMED_PATHS = 3;

/** From the top of the checkout. A folder with only untracked files counts as one. */
export async function uncommittedWork(project: Project): Promise<string[]> {
  const args = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty"];
  // It is only for a note, so a failure must not fail the create.
  const status = await tryGit(args, { cwd: project.top }).catch(() => undefined);
  // What `init` writes need not be committed.
  const own = [CONFIG_FILE, ".gitignore", ".worktreeinclude"].map((name) =>
    inRepository(project, join(project.root, name)),
  );
  const paths = nulSeparated(status?.stdout ?? "").map((entry) => entry.slice("XY ".length));
  return paths.filter((path) => !own.includes(path));
}

/** `provided` are the paths that the sandbox got in another way: its databases and the included files. */
export function describeLeftOut(uncommitted: string[], provided: string[]): string | undefined {
  const paths = uncommitted.filter((path) => !provided.includes(path.replace(/\/$/, "")));
  if (paths.length === 0) return undefined;
  const rest = paths.length > NAMED_PATHS ? ` and ${plural(paths.length - NAMED_PATHS, "other")}` : "";
  const names = paths.slice(0, NAMED_PATHS).join(", ") + rest;
  return `Uncommitted work was left out, since a sandbox starts from a commit: ${names}`;
}
