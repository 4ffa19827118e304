// If the real database is reached through a symbolic link, it has several paths. A sandbox must
// redirect and protect every one of them.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { realDatabasePath } from "../../database/fingerprint.ts";
import { inRepository, type Project } from "../project.ts";

/** Resolves the folders that exist. The file itself is not opened, which would drop this process's locks on it. */
function inRealFolder(path: string): string {
  const folder = dirname(path);
  return join(existsSync(folder) ? realpathSync(folder) : inRealFolder(folder), basename(path));
}

/** The configured path comes first, and the fully resolved one last. */
export function pathsToDatabase(database: string): string[] {
  const real = realDatabasePath(database);
  return [...new Set([database, inRealFolder(database), real, inRealFolder(real)])];
}

/** The database's paths that are inside the repository, relative to its top. */
export function ownDatabasePaths(project: Project): string[] {
  return pathsToDatabase(project.database).flatMap((path) => inRepository(project, path) || []);
}
