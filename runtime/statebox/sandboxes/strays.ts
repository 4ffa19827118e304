// An app that deletes its database and makes a new one, as a reset script does, replaces the worktree's
// link to the fork by a file of its own: a stray. This module finds strays, and adopts them as the forks.
import { existsSync, linkSync, lstatSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { lastChangedMs } from "../../database/fingerprint.ts";
import { hasSqliteHeader } from "../../database/header.ts";
import { saveDatabase } from "../../database/rescue.ts";
import { sidecarsOf, withSidecars } from "../../database/sidecars.ts";
import { takeLock } from "../../files/lock.ts";
import { isFolder } from "../../git/worktree.ts";
import { databaseLabel } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lockPath, type Project, refusal } from "../project.ts";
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
      if (!isSameFile(path, fork) && lastChangedMs(fork) > lastChangedMs(path)) return "the fork was written to later";
    };
    return paths.map((path) => ({ name, path, fork, obstacle: obstacleTo(path) }));
  });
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
  using _ = await takeLock(lockPath(project, `adopting-${sandbox.id}`), `another command on ${sandbox.id}`, {
    signal: project.signal,
    onWait: project.reporter.note,
  });
  // Between file systems a stray must be copied, and a program that has it open would write on to the old file.
  const strays = adoptable().filter(({ path, fork }) => !isRunning(project, sandbox) || canLink(path, fork));
  for (const { name, path, fork } of strays) {
    const former = join(sandboxPaths(project, sandbox).folder, "replaced", name, basename(fork));
    if (!isSameFile(path, fork)) setAside(fork, former);
    const kept = existsSync(former) ? ` The one before is ${former}` : "";
    project.reporter.note(`${path} was made anew, and is now the sandbox's ${databaseLabel(name)}.${kept}`);
  }
  moveToForks(strays);
}

/** Refuses if a stray is left. `action` is what would not be done to it, such as "migrated". */
export async function adoptStraysOrRefuse(project: Project, sandbox: Sandbox, action: string): Promise<void> {
  await adoptStrays(project, sandbox);
  const [stray] = strayDatabases(project, sandbox);
  if (!stray) return;
  const message = `${stray.path} is a file of its own, not a link to the sandbox's ${databaseLabel(stray.name)}, so it would not be ${action}.`;
  throw refusal("database_link_replaced", message, `Move it to ${stray.fork}, or delete it.`);
}

/** Replaces an earlier database at `destination`. */
export function setAside(path: string, destination: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })) return;
  mkdirSync(dirname(destination), { recursive: true });
  for (const file of withSidecars(destination)) rmSync(file, { force: true });
  linkOrCopy(path, destination);
  for (const file of withSidecars(path)) rmSync(file, { force: true });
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
  else saveDatabase(from, to);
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
