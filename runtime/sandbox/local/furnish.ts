// Turns a checkout into a place where the application runs, and reaches only the database that it is given.
import { mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { nulSeparated } from "../../git/merge.ts";
import { git } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { uninterrupted } from "../../git/worktree.ts";
import { writeFileAtomic } from "../../process/files.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { isDotenvFile, rewriteDotenv } from "../config/dotenv.ts";
import { commandEnvironment, redirection } from "./environment.ts";
import { copyIncludes, linkOutOf } from "./includes.ts";
import { inRepository, type Project, projectIn } from "./project.ts";
import { runShell } from "./shell.ts";

export interface Furnishing {
  /** Paths from the top of the worktree that are its own, and never merged. */
  excluded: string[];
  dotenvFiles: string[];
}

/** The paths that no merge may change: the real database's files, and statebox's own. */
export function protectedPaths(project: Project): string[] {
  const files = ["", "-wal", "-shm", "-journal"].map((suffix) => project.database + suffix);
  return [...files, join(project.root, ".statebox")].flatMap((path) => inRepository(project, path) ?? []);
}

export async function furnish(
  project: Project,
  checkout: Checkout,
  database: string,
  includes: string[],
): Promise<Furnishing> {
  const { worktree } = checkout;
  const own = inRepository(project, project.database);
  // Through a tracked link to another folder, the database's path would lead to the real one.
  const link = own && linkOutOf(worktree, dirname(own));
  if (link) rmSync(join(worktree, link));
  mkdirSync(projectIn(project, worktree), { recursive: true });
  const { copied, dotenvFiles } = copyIncludes(project, worktree, includes);

  const reserved = [...protectedPaths(project), ...(link ? [link] : [])];
  const query = ["ls-files", "-z", "--", "*.env*", ...reserved.map((path) => `:(literal)${path}`)];
  const tracked = nulSeparated(await git(query, inCheckout(checkout)));
  const leaking = tracked.filter((path) => isDotenvFile(path) && leadsOutside(project, join(worktree, path)));
  for (const path of leaking) {
    const message = `${path} is tracked and leads to the real database. The sandbox's copy is rewritten, and is never merged.`;
    project.narrator.warn({ code: "tracked_dotenv_rewritten", message });
  }
  const furnishing = {
    excluded: [...new Set([...reserved, ...copied, ...leaking])],
    dotenvFiles: [...dotenvFiles, ...leaking.map((path) => join(worktree, path))],
  };
  pointAt(project, worktree, furnishing.dotenvFiles, { from: project.database, to: database });
  // So that `git status` there is clean, and neither `git add` nor `git checkout` undoes the above.
  const overlaid = tracked.filter((path) => furnishing.excluded.includes(path));
  if (overlaid.length > 0)
    await git(["update-index", "--skip-worktree", "--", ...overlaid], uninterrupted(inCheckout(checkout)));
  return furnishing;
}

/** A tracked dotenv file stays mergeable unless it has to be rewritten: a relative path leads to the fork as it is. */
function leadsOutside(project: Project, file: string): boolean {
  if (
    !statSync(file, { throwIfNoEntry: false })?.isFile() ||
    /example|sample|template/i.test(relative(dirname(file), file))
  ) {
    return false;
  }
  const redirect = redirection(project, project.database, "\0");
  let leads = false;
  rewriteDotenv(readFileSync(file), (name, value) => {
    const isAbsolute = /^(file:|sqlite3?:)?(\/|~|\$\{?HOME)/i.test(value);
    leads ||= project.config.database.variables.includes(name) ? isAbsolute : redirect("", value) !== value;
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
  const redirect = redirection(project, from, to);
  for (const file of dotenvFiles) {
    const mode = statSync(file, { throwIfNoEntry: false })?.mode;
    // By rename, so that a link is replaced and not written through.
    if (mode) writeFileAtomic(file, rewriteDotenv(readFileSync(file), redirect), { mode: mode & 0o777 });
  }
  const own = inRepository(project, project.database);
  if (!own) return;
  if (linkOutOf(worktree, dirname(own))) {
    throw new TasukuError("link_out_of_sandbox", `${join(worktree, dirname(own))} is a link out of the worktree.`);
  }
  const path = join(worktree, own);
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  symlinkSync(to, path);
}

export async function runSetup(project: Project, worktree: string, variables: Record<string, string>): Promise<void> {
  const { setup } = project.config.worktree;
  if (setup === null) return;
  project.narrator.note(`Running setup: ${setup}`);
  const { code, output } = await runShell(setup, {
    cwd: projectIn(project, worktree),
    env: commandEnvironment(project, variables),
    onTerminal: project.narrator.interactive,
  });
  if (code === 0) return;
  const hint = "Mend worktree.setup in statebox.yml.";
  throw new TasukuError("setup_failed", `The setup command exited with status ${code}.\n${output}`.trim(), { hint });
}
