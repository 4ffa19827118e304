// An app may open its database by a relative path. In a worktree, that path is a symbolic link to the
// copy that the worktree is meant for. All such links are made here.
import { lstatSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { TasukuError } from "../../protocol/errors.ts";
import { isOpenedByWorkerd } from "../adapters/d1.ts";
import { type DatabaseFiles, fileOf } from "../databases.ts";
import type { Project } from "../project.ts";
import { ownDatabasePaths } from "../sandboxes/database-paths.ts";
import { linkOutOf } from "./includes.ts";

/** What is made a link for the database at `path`: the file, or for D1 its folder. */
export const linkedPart = (path: string): string => (isOpenedByWorkerd(path) ? dirname(path) : path);

/** Where a file was, if it is in a folder that `linkDatabase` moved aside. Otherwise `path` itself. */
export function beforeLinking(path: string): string {
  const original = join(dirname(path).replace(/\.[0-9a-f]{8}$/, ""), basename(path));
  return isOpenedByWorkerd(original) ? original : path;
}

/** Makes `path` lead to `database`, whatever is there now. */
export function linkDatabase(path: string, database: string): void {
  const link = linkedPart(path);
  mkdirSync(dirname(link), { recursive: true });
  if (link !== path) {
    mkdirSync(dirname(database), { recursive: true });
    // A real folder may hold other databases, so it is kept beside the link.
    const isFolder = lstatSync(link, { throwIfNoEntry: false })?.isDirectory();
    if (isFolder) renameSync(link, `${link}.${crypto.randomUUID().slice(0, 8)}`);
  }
  // By rename, so that a running app never finds the path empty and makes a new database there.
  const temporary = `${link}.${crypto.randomUUID().slice(0, 8)}.tmp`;
  symlinkSync(link === path ? database : dirname(database), temporary);
  try {
    renameSync(temporary, link);
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** With `keepFiles`, a regular file in a link's place stays, since it may hold the sandbox's work. */
export function linkDatabases(
  project: Project,
  worktree: string,
  files: DatabaseFiles,
  { keepFiles = false } = {},
): void {
  for (const { name, path } of ownDatabasePaths(project)) {
    const folder = dirname(linkedPart(path));
    if (linkOutOf(worktree, folder)) {
      throw new TasukuError("link_out_of_sandbox", `${join(worktree, folder)} is a link out of the worktree.`);
    }
    const link = join(worktree, path);
    if (!(keepFiles && lstatSync(link, { throwIfNoEntry: false })?.isFile())) linkDatabase(link, fileOf(files, name));
  }
}

/** Changes a link only if it leads to one of `from`. */
export function repointLink(link: string, { from, to }: Record<"from" | "to", DatabaseFiles>): void {
  const target = readlinkSync(link);
  for (const [name, old] of Object.entries(from)) {
    const inFolder = join(link, basename(old));
    if (target === old) linkDatabase(link, fileOf(to, name));
    else if (target === dirname(old) && linkedPart(inFolder) === link) linkDatabase(inFolder, fileOf(to, name));
  }
}

/** Puts back links that were deleted, as by `git clean`. Without them, the app would make new databases. */
export function restoreDatabaseLinks(
  project: Project,
  worktree: string,
  excluded: string[],
  forks: DatabaseFiles,
): void {
  for (const { name, path } of ownDatabasePaths(project)) {
    const link = linkedPart(path);
    if (!excluded.includes(link) || linkOutOf(worktree, dirname(link))) continue;
    if (lstatSync(join(worktree, link), { throwIfNoEntry: false })) continue;
    linkDatabase(join(worktree, path), fileOf(forks, name));
  }
}
