// Makes a fresh checkout ready for the app. It copies the included files, and points the dotenv files and
// the database's relative path at the given database, so that the app can't reach the real one by them.
import { lstatSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { withSidecars } from "../../database/sidecars.ts";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { nulSeparated } from "../../git/merge.ts";
import { git } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { uninterrupted } from "../../git/worktree.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { pathInValue } from "../config/detect.ts";
import { isDotenvFile, rewriteDotenv } from "../config/dotenv.ts";
import { inRepository, type Project, projectIn } from "../project.ts";
import { ownDatabasePaths } from "../sandboxes/database-paths.ts";
import { commandEnvironment, type Move, redirection } from "../sandboxes/environment.ts";
import { runShell, type ShellOptions } from "../sandboxes/shell.ts";
import { copyIncludes, linkOutOf } from "./includes.ts";

export interface PreparedWorktree {
  /** Paths from the top of the worktree that are its own, and never merged. */
  excluded: string[];
  dotenvFiles: string[];
}

/** The paths that no merge may change: the real database's files, and statebox's own. */
export function protectedPaths(project: Project): string[] {
  const own = inRepository(project, join(project.root, ".statebox"));
  return [...ownDatabasePaths(project).flatMap(withSidecars), ...(own ? [own] : [])];
}

export async function prepareWorktree(
  project: Project,
  checkout: Checkout,
  database: string,
  includes: string[],
): Promise<PreparedWorktree> {
  const { worktree } = checkout;
  // Through a tracked link to another folder, the database's path would lead to the real one.
  const links = ownDatabasePaths(project).flatMap((own) => linkOutOf(worktree, dirname(own)) ?? []);
  for (const link of links) rmSync(join(worktree, link), { force: true });
  mkdirSync(projectIn(project, worktree), { recursive: true });
  const { copied, dotenvFiles } = copyIncludes(project, worktree, includes);

  const reserved = [...protectedPaths(project), ...links];
  const query = [
    "ls-files",
    "-z",
    "--",
    ":(icase)*.env*",
    "*.dev.vars*",
    ...reserved.map((path) => `:(literal)${path}`),
  ];
  const tracked = nulSeparated(await git(query, inCheckout(checkout)));
  const leaking = tracked.filter((path) => isDotenvFile(path) && pointsToRealDatabase(project, join(worktree, path)));
  for (const path of leaking) {
    const message = `${path} is tracked and leads to the real database. The sandbox's copy is rewritten, and is never merged.`;
    project.reporter.warn({ code: "tracked_dotenv_rewritten", message });
  }
  const prepared = {
    excluded: [...new Set([...reserved, ...copied, ...leaking])],
    dotenvFiles: [...dotenvFiles, ...leaking.map((path) => join(worktree, path))],
  };
  pointAt(project, worktree, prepared.dotenvFiles, { from: project.database, to: database });
  // With skip-worktree, `git status` is clean, and `git add` or `git checkout` can't undo these changes.
  const overlaid = tracked.filter((path) => prepared.excluded.includes(path));
  if (overlaid.length > 0)
    await git(["update-index", "--skip-worktree", "--", ...overlaid], uninterrupted(inCheckout(checkout)));
  return prepared;
}

/** Whether a tracked dotenv file must be rewritten. A relative path in it already reaches the fork. */
function pointsToRealDatabase(project: Project, file: string): boolean {
  if (
    !statSync(file, { throwIfNoEntry: false })?.isFile() ||
    /example|sample|template/i.test(relative(dirname(file), file))
  ) {
    return false;
  }
  const redirect = redirection(project, { from: project.database, to: "\0", checkouts: [project.top, "\0"] });
  let leads = false;
  rewriteDotenv(readFileSync(file), (name, value) => {
    const isAbsolute = /^(\/|~|\$\{?HOME)/.test(pathInValue(value) ?? value.replace(/^file:/i, ""));
    leads ||= (isAbsolute && project.config.database.variables.includes(name)) || redirect("", value) !== value;
    return value;
  });
  return leads;
}

/** Makes the dotenv files, and the database's own relative path, lead to `to`. */
export function pointAt(
  project: Project,
  worktree: string,
  dotenvFiles: string[],
  { from, to }: { from: string; to: string },
): void {
  rewriteDotenvFiles(project, dotenvFiles, { from, to, checkouts: [project.top, worktree] });
  for (const own of ownDatabasePaths(project)) {
    if (linkOutOf(worktree, dirname(own))) {
      throw new TasukuError("link_out_of_sandbox", `${join(worktree, dirname(own))} is a link out of the worktree.`);
    }
    const path = join(worktree, own);
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { force: true });
    symlinkSync(to, path);
  }
}

export function rewriteDotenvFiles(project: Project, files: string[], move: Move): void {
  const redirect = redirection(project, move);
  for (const file of files) {
    const stats = statSync(file, { throwIfNoEntry: false });
    // By rename, so that a link is replaced and not written through.
    if (stats?.isFile())
      writeFileAtomic(file, rewriteDotenv(readFileSync(file), redirect), { mode: stats.mode & 0o777 });
  }
}

/** Puts back a link to the fork that was deleted, as by `git clean`. Without it, the app would make a new database. */
export function restoreDatabaseLinks(project: Project, worktree: string, excluded: string[], fork: string): void {
  for (const own of ownDatabasePaths(project).filter((path) => excluded.includes(path))) {
    const path = join(worktree, own);
    if (linkOutOf(worktree, dirname(own)) || lstatSync(path, { throwIfNoEntry: false })) continue;
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(fork, path);
  }
}

export async function runSetup(
  project: Project,
  worktree: string,
  variables: Record<string, string>,
  shell: (project: Project, command: string, options: ShellOptions) => ReturnType<typeof runShell> = runShell,
): Promise<void> {
  const { setup } = project.config.worktree;
  if (setup === null) return;
  project.reporter.note(`Running setup: ${setup}`);
  const { code, output } = await shell(project, setup, {
    cwd: projectIn(project, worktree),
    env: commandEnvironment(project, variables, worktree),
    onTerminal: project.reporter.interactive,
  });
  if (code === 0) return;
  const hint = "Fix worktree.setup in statebox.yml.";
  throw new TasukuError("setup_failed", `The setup command exited with status ${code}.\n${output}`.trim(), { hint });
}
