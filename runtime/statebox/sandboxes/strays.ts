// An app that deletes its database and makes a new one, as a reset script does, replaces the worktree's
// link to the fork by a file of its own: a stray. This module finds strays, and adopts them as the forks.
import {
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  realpathSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { lastChangedMs } from "../../database/fingerprint.ts";
import { hasSqliteHeader } from "../../database/header.ts";
import { saveDatabase } from "../../database/rescue.ts";
import { sidecarsOf, withSidecars } from "../../database/sidecars.ts";
import { isFolder } from "../../git/worktree.ts";
import { isOpenInAnotherProcess } from "../../process/open-files.ts";
import { databaseLabel } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lockSandbox, type Project, refusal } from "../project.ts";
import { linkDatabase, linkedPart } from "../worktree/database-links.ts";
import { ownDatabasePaths } from "./database-paths.ts";
import { forkIsInPlace, sandboxDatabases } from "./forks.ts";
import { isRunning, sandboxPaths } from "./lookup.ts";

export interface Stray {
  /** The database whose link it replaced. */
  name: string;
  path: string;
  fork: string;
  /** Why it can't stand for the fork. Undefined if it can. */
  obstacle: string | undefined;
}

/** The regular files at a database's paths in a worktree. None that is reached through a link counts. */
export function filesInPlaceOf(project: Project, worktree: string, name: string): string[] {
  if (!isFolder(worktree)) return [];
  return ownDatabasePaths(project).flatMap((own) => {
    const path = join(worktree, own.path);
    if (own.name !== name || !isFolder(dirname(path))) return [];
    const isInside = realpathSync(dirname(path)) === dirname(join(realpathSync(worktree), own.path));
    return isInside && lstatSync(path, { throwIfNoEntry: false })?.isFile() ? [path] : [];
  });
}

export function strayDatabases(project: Project, sandbox: Sandbox): Stray[] {
  const { worktree } = sandboxPaths(project, sandbox);
  return sandboxDatabases(project, sandbox).flatMap(({ name, fork }) => {
    const paths = filesInPlaceOf(project, worktree, name);
    const obstacleTo = (path: string): string | undefined => {
      if (!hasSqliteHeader(path)) return "it is empty, or no SQLite file";
      if (paths.length > 1) return "there are several such files";
      if (!forkIsInPlace(project, sandbox, fork)) return "the fork's folder is a link";
      // The app then uses both, one by its path and the other by a variable.
      // A move that was interrupted has itself changed the fork's links, so then only writes count.
      const forkChanged = existsSync(movingMark(project, sandbox, name)) ? lastWrittenMs(fork) : lastChangedMs(fork);
      if (!isSameFile(path, fork) && forkChanged > lastChangedMs(path)) return "the fork was written to later";
    };
    return paths.map((path) => ({ name, path, fork, obstacle: obstacleTo(path) }));
  });
}

/** Where the fork is kept that the last adoption replaced. */
export function formerFork(project: Project, sandbox: Sandbox, name: string, fork: string): string {
  return join(sandboxPaths(project, sandbox).folder, "replaced", name, basename(fork));
}

/** An empty file that exists while a stray is being moved. */
function movingMark(project: Project, sandbox: Sandbox, name: string): string {
  return join(sandboxPaths(project, sandbox).folder, "replaced", `${name}.moving`);
}

function lastWrittenMs(database: string): number {
  const files = [database, `${database}-wal`].map((path) => lstatSync(path, { throwIfNoEntry: false }));
  return Math.max(...files.map((stats) => (stats?.size ? stats.mtimeMs : 0)));
}

export function describeStray({ name, path, obstacle }: Stray): string {
  const what = `${path} is a file of its own, not a link to the sandbox's ${databaseLabel(name)}`;
  return `${what}. It is not compared or adopted, because ${obstacle}.`;
}

/** Moves each stray that can be adopted to its fork's place, so that the path and the variables agree again. */
export async function adoptStrays(project: Project, sandbox: Sandbox): Promise<void> {
  const adoptable = (): Stray[] => strayDatabases(project, sandbox).filter(({ obstacle }) => !obstacle);
  if (adoptable().length === 0) return;
  // Not the sandbox's lock, which `exec` does not take.
  using _ = await lockSandbox(project, sandbox.id, "adopting");
  const candidates = adoptable();
  // A link to a folder stands for every database in it, so they move together or not at all.
  const inUse = candidates.filter((stray) => !canMove(project, sandbox, stray)).map(({ path }) => linkedPart(path));
  const strays = candidates.filter(({ path }) => !inUse.includes(linkedPart(path)));
  for (const stray of strays) {
    const former = retireFork(project, sandbox, stray);
    const kept = existsSync(former) ? ` The one before is ${former}` : "";
    project.reporter.note(`${stray.path} was made anew, and is now the sandbox's ${databaseLabel(stray.name)}.${kept}`);
  }
  moveToForks(strays);
  for (const { name } of strays) rmSync(movingMark(project, sandbox, name), { force: true });
}

/**
 * Between file systems a stray must be copied, and a program that has it open would write on to the old file.
 * With hard links only a transaction with a journal is in danger: its commit deletes that by the old name.
 */
function canMove(project: Project, sandbox: Sandbox, { path, fork }: Stray): boolean {
  if (canLink(path, fork)) return !existsSync(`${path}-journal`) || !isOpenInAnotherProcess(path);
  return !isRunning(project, sandbox) && !isOpenInAnotherProcess(path);
}

/** Frees the fork's place, and returns where the old fork is kept. Can be repeated after a kill. */
function retireFork(project: Project, sandbox: Sandbox, { name, path, fork }: Stray): string {
  const mark = movingMark(project, sandbox, name);
  const former = formerFork(project, sandbox, name, fork);
  if (isSameFile(path, fork)) return former;
  if (!existsSync(mark)) {
    removeDatabase(former);
    mkdirSync(dirname(mark), { recursive: true });
    writeFileSync(mark, "");
  }
  if (existsSync(former)) removeDatabase(fork);
  else setAside(fork, former);
  return former;
}

function removeDatabase(path: string): void {
  for (const file of withSidecars(path)) rmSync(file, { force: true });
}

/** For work that reads the fork itself, and so would miss a stray that a diff shows in its place. */
export function refuseStraysInUse(project: Project, sandbox: Sandbox): void {
  const stray = strayDatabases(project, sandbox).find(({ obstacle }) => !obstacle);
  if (!stray) return;
  const message = `${stray.path} was made anew, and can't become the sandbox's ${databaseLabel(stray.name)} while a program is using it.`;
  throw refusal("database_link_replaced", message, "Stop that program, and try again.");
}

/** Refuses if a stray is left. `action` is what would not be done to it, such as "migrated". */
export async function adoptStraysOrRefuse(project: Project, sandbox: Sandbox, action: string): Promise<void> {
  await adoptStrays(project, sandbox);
  refuseStraysInUse(project, sandbox);
  const [stray] = strayDatabases(project, sandbox);
  if (!stray) return;
  const message = `${stray.path} is a file of its own, not a link to the sandbox's ${databaseLabel(stray.name)}, so it would not be ${action}.`;
  throw refusal("database_link_replaced", message, `Move it to ${stray.fork}, or delete it.`);
}

/** Replaces an earlier database at `destination`. */
export function setAside(path: string, destination: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })) return;
  mkdirSync(dirname(destination), { recursive: true });
  removeDatabase(destination);
  linkOrCopy(path, destination);
  removeDatabase(path);
}

/** A stray stays whole until its fork is, so the next command repeats a move that was interrupted. */
export function moveToForks(strays: Pick<Stray, "path" | "fork">[]): void {
  // All come first, because a link to a folder stands for every database in it.
  for (const { path, fork } of strays) linkOrCopy(path, fork);
  for (const { path, fork } of strays) {
    linkDatabase(path, fork);
    if (linkedPart(path) === path) for (const file of sidecarsOf(path)) rmSync(file, { force: true });
  }
}

/** With hard links, a program that has the database open still writes to the same files. */
function linkOrCopy(from: string, to: string): void {
  if (canLink(from, to)) linkFiles(from, to);
  else copyWithTime(from, to);
}

/** The copy has the original's time from the start, so that it never looks like a later write. */
function copyWithTime(from: string, to: string): void {
  const temporary = `${to}.tmp`;
  removeDatabase(temporary);
  saveDatabase(from, temporary);
  removeDatabase(to);
  for (const suffix of ["-wal", ""].filter((ending) => existsSync(temporary + ending))) {
    const { atime, mtime } = lstatSync(from);
    utimesSync(temporary + suffix, atime, mtime);
    renameSync(temporary + suffix, to + suffix);
  }
}

/** The database itself comes last, so that it is never there without its log. */
function linkFiles(from: string, to: string): void {
  const [sources, destinations] = [withSidecars(from), withSidecars(to)];
  for (const [index, source] of [...sources.entries()].toReversed()) {
    const destination = destinations[index] as string;
    if (isSameFile(source, destination)) continue;
    rmSync(destination, { force: true });
    if (lstatSync(source, { throwIfNoEntry: false })?.isFile()) linkSync(source, destination);
  }
}

/** Tried, since equal device numbers don't prove it: a bind mount or the file system may still refuse. */
function canLink(from: string, to: string): boolean {
  mkdirSync(dirname(to), { recursive: true });
  const probe = `${to}.${crypto.randomUUID()}.tmp`;
  try {
    linkSync(from, probe);
    rmSync(probe);
    return true;
  } catch {
    return false;
  }
}

function isSameFile(one: string, other: string): boolean {
  const [first, second] = [one, other].map((path) => lstatSync(path, { bigint: true, throwIfNoEntry: false }));
  return first !== undefined && first.dev === second?.dev && first.ino === second.ino;
}
