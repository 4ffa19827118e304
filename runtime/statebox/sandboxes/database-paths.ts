// The real database has more than one path if a link is on the way to it. Each needs the same care.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { realDatabasePath } from "../../database/fingerprint.ts";
import { inRepository, type Project } from "../project.ts";

/** Resolves the folders that exist. The file itself is not opened, which would drop this process's locks on it. */
function inRealFolder(path: string): string {
  const folder = dirname(path);
  return join(existsSync(folder) ? realpathSync(folder) : inRealFolder(folder), basename(path));
}

/** As given first, and with no link in it last. */
export function spellingsOf(database: string): string[] {
  const real = realDatabasePath(database);
  return [...new Set([database, inRealFolder(database), real, inRealFolder(real)])];
}

/** Those that lie in the repository, from its top. */
export function ownDatabasePaths(project: Project): string[] {
  return spellingsOf(project.database).flatMap((path) => inRepository(project, path) || []);
}
