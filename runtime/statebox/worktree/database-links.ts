// An app may open its database by a relative path. In a worktree, that path is a symbolic link to the
// copy that the worktree is meant for. All such links are made here.
import { lstatSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { TasukuError } from "../../protocol/errors.ts";
import { type DatabaseFiles, fileOf } from "../databases.ts";
import type { Project } from "../project.ts";
import { ownDatabasePaths } from "../sandboxes/database-paths.ts";
import { linkOutOf } from "./includes.ts";

/** Replaces whatever is at `path`. */
export function linkDatabase(path: string, database: string): void {
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  symlinkSync(database, path);
}

export function linkDatabases(project: Project, worktree: string, files: DatabaseFiles): void {
  for (const { name, path } of ownDatabasePaths(project)) {
    if (linkOutOf(worktree, dirname(path))) {
      throw new TasukuError("link_out_of_sandbox", `${join(worktree, dirname(path))} is a link out of the worktree.`);
    }
    linkDatabase(join(worktree, path), fileOf(files, name));
  }
}

/** Puts back links that were deleted, as by `git clean`. Without them, the app would make new databases. */
export function restoreDatabaseLinks(
  project: Project,
  worktree: string,
  excluded: string[],
  forks: DatabaseFiles,
): void {
  for (const { name, path } of ownDatabasePaths(project).filter((own) => excluded.includes(own.path))) {
    const link = join(worktree, path);
    if (linkOutOf(worktree, dirname(path)) || lstatSync(link, { throwIfNoEntry: false })) continue;
    linkDatabase(link, fileOf(forks, name));
  }
}
