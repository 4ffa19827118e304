// A project is the folder that holds statebox.yml: the top of a repository, or a package inside one.
// This module finds it from any folder, also from inside a sandbox, and holds its paths and locks.

import { existsSync, lstatSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { bookkeepingTest } from "../database/bookkeeping.ts";
import { writeFileAtomic } from "../files/atomic-write.ts";
import { takeLock, type Waiting } from "../files/lock.ts";
import { tryGit } from "../git/run.ts";
import type { Checkout } from "../git/tree.ts";
import { listWorktrees, type Repository, readGitFile } from "../git/worktree.ts";
import type { Code } from "../protocol/codes/catalog.ts";
import { TasukuError } from "../protocol/errors.ts";
import { CONFIG_FILE, type Config } from "./config/config.ts";
import type { ConfinedShell } from "./confine/request.ts";
import type { Context } from "./context.ts";
import { type Ledger, openLedger } from "./ledger/ledger.ts";

export interface Location extends Repository {
  /** The folder of statebox.yml, if there is one. */
  root: string | undefined;
  /** The sandbox that the working folder is in. */
  inside: string | undefined;
}

export interface Project extends Location, Context {
  root: string;
  config: Config;
  /** The real database's absolute path. */
  database: string;
  /** The .statebox folder. */
  home: string;
  ledger: Ledger;
  /** Whether a migration tool keeps its records in this table, which is then no part of the app's data. */
  isBookkeeping(table: string): boolean;
  /** Set while the migrations of a confined sandbox run. */
  confinedShell?: ConfinedShell | undefined;
}

/** A file in the git folder of each sandbox's worktree. It leads back to the main checkout. */
export const MARKER = "statebox.json";
const WORKTREES = ".statebox-worktrees";

export function markWorktree({ root }: Project, gitDir: string, id: string): void {
  writeFileAtomic(join(gitDir, MARKER), JSON.stringify({ version: 1, project: relative(gitDir, root), id }));
}

/** Lies beside a worktree, where a confined command can't write. */
export const anchorOf = (worktree: string): string => join(dirname(worktree), `.${basename(worktree)}.${MARKER}`);

/**
 * A confined command can replace its worktree's `.git`, and so pass off a statebox.yml of its own as the project's.
 * With this, the worktree is known by its path.
 */
export function anchorWorktree({ root }: Project, worktree: string, id: string): void {
  const project = relative(realpathSync(dirname(worktree)), root);
  writeFileAtomic(anchorOf(worktree), JSON.stringify({ version: 1, project, id }));
}

/** The outermost one counts, since any further in could be the command's own. */
function findAnchor(folder: string): { root: string; id: string } | undefined {
  const parent = dirname(folder);
  if (parent === folder) return undefined;
  // Anyone can put a file in a folder such as /tmp.
  const isOwn = lstatSync(anchorOf(folder), { throwIfNoEntry: false })?.uid === process.getuid?.();
  const anchor = findAnchor(parent) ?? (isOwn ? readMarker(parent, basename(anchorOf(folder))) : undefined);
  return anchor && existsSync(join(anchor.root, CONFIG_FILE)) ? anchor : undefined;
}

function readMarker(gitDir: string, name = MARKER): { root: string; id: string } | undefined {
  const text = readGitFile(gitDir, name);
  if (!text) return undefined;
  const { project, id }: { project: string; id: string } = JSON.parse(text);
  return { root: resolve(gitDir, project), id };
}

/** The sandbox worktrees of all projects in the repository, at the paths that git has on record. */
export function sandboxWorktrees(repository: Repository): (Checkout & { root: string; id: string })[] {
  return listWorktrees(repository).flatMap((checkout) => {
    const marker = readMarker(checkout.gitDir);
    // Skip scratch worktrees. Their names start with a dot, which git turns into a dash.
    return marker && !/^[.-]/.test(basename(checkout.gitDir)) ? [{ ...checkout, ...marker }] : [];
  });
}

export async function locate(cwd: string): Promise<Location> {
  const real = existsSync(cwd) ? realpathSync(cwd) : "/";
  const anchor = findAnchor(real);
  if (anchor && anchor.root !== real) return { ...(await locate(anchor.root)), inside: anchor.id };
  const args = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-dir"];
  const { code, stdout, stderr } = await tryGit(args, { cwd });
  const [top, commonDir, gitDir] = stdout.split("\n");
  if (code !== 0 || !top || !commonDir || !gitDir) {
    const message = `${cwd} is not in a git checkout that can be used. ${stderr.trim()}`;
    const hint = cwd.includes(`/${WORKTREES}/`)
      ? "If the repository has moved, run statebox status there: its sandboxes then follow it."
      : "Go to your project's folder. If it is not a repository yet, run git init and make a commit.";
    throw new TasukuError("not_a_repository", message, { hint, kind: "usage" });
  }
  const marker = gitDir === commonDir ? undefined : readMarker(gitDir);
  if (marker) return { ...(await locate(marker.root)), inside: marker.id };
  let folder = realpathSync(cwd);
  while (folder.length > top.length && !existsSync(join(folder, CONFIG_FILE))) folder = dirname(folder);
  if (existsSync(join(folder, CONFIG_FILE))) return { top, commonDir, root: folder, inside: undefined };
  // Inside a submodule, go on looking in the repository around it.
  const outer = (await tryGit(["rev-parse", "--show-superproject-working-tree"], { cwd })).stdout.trim();
  const around = outer ? await locate(outer) : undefined;
  return around?.root ? around : { top, commonDir, root: undefined, inside: undefined };
}

/** The caller must close the project's ledger. */
export function openProject(location: Location & { root: string }, config: Config, context: Context): Project {
  const folder = join(location.root, ".statebox");
  if (!existsSync(join(folder, ".gitignore"))) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, ".gitignore"), "*\n");
  }
  const home = realpathSync(folder);
  const database = resolve(location.root, config.database.path);
  const ledger = openLedger(join(home, "ledger.db"));
  const isBookkeeping = bookkeepingTest(config.migrations.bookkeepingTables);
  return { ...context, ...location, config, database, home, ledger, isBookkeeping };
}

/** A path relative to the top of the checkout, if it lies inside. */
export function inRepository({ top }: Pick<Repository, "top">, path: string): string | undefined {
  const inner = relative(top, path);
  return inner === ".." || inner.startsWith("../") ? undefined : inner;
}

/** The project's own folder in a worktree. */
export function projectIn({ top, root }: Project, worktree: string): string {
  return join(worktree, relative(top, root));
}

export function worktreesFolder({ top }: Project): string {
  return join(dirname(top), WORKTREES, basename(top));
}

export const baselineStore = ({ home }: Project): string => join(home, "baselines");

/** To avoid deadlock, take locks in this order, with a sandbox's own lock right after `promote`, and its `timeline` lock before `chunks`. */
const LOCKS = {
  promote: "another promote, undo or restore",
  baselines: "another copy of the database",
  spares: "the spares that are being prepared",
  worktrees: "another change to the worktrees",
  chunks: "another checkpoint",
};

export const lockPath = ({ home }: Project, name: string): string => join(home, "locks", name.toLowerCase());

export const waiting = ({ signal, reporter }: Project): Waiting => ({ signal, onWait: reporter.note });

export function lock(project: Project, name: keyof typeof LOCKS): Promise<Disposable> {
  // Projects of one repository share its worktrees.
  const path = name === "worktrees" ? join(project.commonDir, "statebox-worktrees.lock") : lockPath(project, name);
  return takeLock(path, LOCKS[name], waiting(project));
}

/** `sandbox` is the lock of every command that changes one. removal-guard.ts and timeline/timeline.ts explain the others. */
export function lockSandbox(
  project: Project,
  id: string,
  kind: "sandbox" | "starting" | "removing" | "timeline" | "checking" | "adopting" | "turn" | "pausing" = "sandbox",
): Promise<Disposable> {
  return takeLock(lockPath(project, `${kind}-${id}`), `another command on ${id}`, waiting(project));
}

export function refusal(code: Code, message: string, hint?: string): TasukuError {
  return new TasukuError(code, message, { hint, kind: "refused" });
}

export const now = (): string => new Date().toISOString();
