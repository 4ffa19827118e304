// Makes a fresh checkout ready for the app. It copies the included files, and points the dotenv files and
// the databases' relative paths at the given copies, so that the app can't reach the real ones by them.

import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { withSidecars } from "../../database/sidecars.ts";
import { nulSeparated } from "../../git/nul.ts";
import { git } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { uninterrupted } from "../../git/worktree.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { pathInValue } from "../config/detection/values.ts";
import { isDotenvFile, readDotenvBytes, rewriteDotenv } from "../config/dotenv.ts";
import { copiesIn, type DatabaseFiles, realDatabases, realFiles } from "../databases.ts";
import { inRepository, type Project, projectIn } from "../project.ts";
import { fillDataFolders } from "../sandboxes/data-folders.ts";
import { ownDatabasePaths } from "../sandboxes/database-paths.ts";
import { commandEnvironment, redirection, type Target } from "../sandboxes/environment.ts";
import { runShell, type ShellOptions } from "../sandboxes/shell.ts";
import { linkDatabases, linkedPart } from "./database-links.ts";
import { rewriteDotenvFiles, setDotenvVariables } from "./dotenv-copies.ts";
import { copyIncludes, linkOutOf, type Stock } from "./includes.ts";

/** An empty file in the git folder of the worktree. Only its time counts. */
const PREPARED_MARK = "statebox-prepared";

export interface PreparedWorktree {
  /** Paths from the top of the worktree that are its own, and never merged. */
  excluded: string[];
  dotenvFiles: string[];
}

/** The paths that no merge may change: the real databases' files, and statebox's own. */
export function protectedPaths(project: Project): string[] {
  const own = inRepository(project, join(project.root, ".statebox"));
  return [...ownDatabasePaths(project).flatMap(({ path }) => withSidecars(linkedPart(path))), ...(own ? [own] : [])];
}

export async function prepareWorktree(
  project: Project,
  checkout: Checkout,
  target: Target,
  includes: string[],
  stock?: Stock,
): Promise<PreparedWorktree> {
  const links = removeLinksOut(project, checkout.worktree);
  mkdirSync(projectIn(project, checkout.worktree), { recursive: true });
  const { copied, dotenvFiles } = copyIncludes(project, checkout.worktree, includes, { stock });
  const prepared = await claimOwnPaths(project, checkout, { excluded: [...links, ...copied], dotenvFiles });
  pointAt(project, checkout.worktree, prepared.dotenvFiles, { from: realFiles(project), to: target });
  writeFileSync(join(checkout.gitDir, PREPARED_MARK), "");
  return prepared;
}

/** By the file system's clock: any file that is newer was written by a command. Undefined for an earlier release's. */
export function preparedAt({ gitDir }: Checkout): number | undefined {
  const stats = statSync(join(gitDir, PREPARED_MARK), { bigint: true, throwIfNoEntry: false });
  return stats && Number(stats.mtimeNs) / 1e6;
}

/** Through a tracked link to another folder, a database's path would lead to the real one. Returns the links. */
export function removeLinksOut(project: Project, worktree: string): string[] {
  const links = ownDatabasePaths(project).flatMap(({ path }) => linkOutOf(worktree, dirname(linkedPart(path))) ?? []);
  for (const link of links) rmSync(join(worktree, link), { force: true });
  return links;
}

/** Adds to `own` the databases' paths and the tracked dotenv files that must be rewritten, and hides them from git. */
export async function claimOwnPaths(
  project: Project,
  checkout: Checkout,
  own: PreparedWorktree,
): Promise<PreparedWorktree> {
  const { worktree } = checkout;
  const databases = protectedPaths(project);
  const reserved = [...databases, ...own.excluded];
  // An included file is never tracked, and there may be too many of them for a command line.
  const aboveDatabases = own.excluded.filter((folder) => databases.some((path) => path.startsWith(`${folder}/`)));
  const literals = [...databases, ...aboveDatabases].map((path) => `:(literal)${path}`);
  const query = ["ls-files", "-z", "--", ":(icase)*.env*", "*.dev.vars*", ...literals];
  const tracked = nulSeparated(await git(query, inCheckout(checkout)));
  const leaking = tracked.filter(
    (path) => isDotenvFile(path) && !reserved.includes(path) && pointsToRealDatabase(project, worktree, path),
  );
  for (const path of leaking) {
    const message = `${path} is tracked and leads to the real database. The sandbox's copy is rewritten, and is never merged.`;
    project.reporter.warn({ code: "tracked_dotenv_rewritten", message });
  }
  const prepared = {
    excluded: [...new Set([...reserved, ...leaking])],
    dotenvFiles: [...own.dotenvFiles, ...leaking.map((path) => join(worktree, path))],
  };
  // With skip-worktree, `git status` is clean, and `git add` or `git checkout` can't undo these changes.
  const overlaid = tracked.filter((path) => prepared.excluded.includes(path));
  if (overlaid.length > 0)
    await git(["update-index", "--skip-worktree", "--", ...overlaid], uninterrupted(inCheckout(checkout)));
  return prepared;
}

/** Whether a tracked dotenv file must be rewritten. A relative path in it already reaches the fork. */
function pointsToRealDatabase(project: Project, worktree: string, path: string): boolean {
  const file = join(worktree, path);
  if (
    !statSync(file, { throwIfNoEntry: false })?.isFile() ||
    /example|sample|template/i.test(relative(dirname(file), file))
  ) {
    return false;
  }
  const to = copiesIn(project, "\0");
  const redirect = redirection(project, { from: realFiles(project), to, checkouts: [project.top, "\0"] });
  const variables = realDatabases(project).flatMap((database) => database.variables);
  let leads = false;
  rewriteDotenv(readDotenvBytes(file, path), (name, value) => {
    const isAbsolute = /^(\/|~|\$\{?HOME)/.test(pathInValue(value) ?? value.replace(/^file:/i, ""));
    leads ||= (isAbsolute && variables.includes(name)) || redirect("", value) !== value;
    return value;
  });
  return leads;
}

/** Makes the dotenv files, and the databases' own relative paths, lead to `to`. */
export function pointAt(
  project: Project,
  worktree: string,
  dotenvFiles: string[],
  { from, to }: { from: DatabaseFiles; to: Target },
): void {
  rewriteDotenvFiles(project, dotenvFiles, { from, to: to.files, checkouts: [project.top, worktree] });
  setDotenvVariables(project, worktree, dotenvFiles, to, Object.keys(project.config.variables));
  linkDatabases(project, worktree, to.files);
}

export async function runSetup(
  project: Project,
  worktree: string,
  target: Target,
  shell: (project: Project, command: string, options: ShellOptions) => ReturnType<typeof runShell> = runShell,
): Promise<void> {
  const { setup } = project.config.worktree;
  if (setup === null) return;
  fillDataFolders(project, target.files);
  project.reporter.note(`Running setup: ${setup}`);
  const { code, output } = await shell(project, setup, {
    cwd: projectIn(project, worktree),
    env: commandEnvironment(project, target, worktree),
    onTerminal: project.reporter.interactive,
  });
  if (code === 0) return;
  const hint = "Fix worktree.setup in statebox.yml.";
  throw new TasukuError("setup_failed", `The setup command exited with status ${code}.\n${output}`.trim(), { hint });
}
