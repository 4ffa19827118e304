// If the real database is reached through a symbolic link, it has several paths. A sandbox must
// redirect and protect every one of them.
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { realDatabasePath } from "../../database/fingerprint.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { CONFIG_FILE } from "../config/config.ts";
import { realDatabases } from "../databases.ts";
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

/** The paths of all databases that are inside the repository, relative to its top. */
export function ownDatabasePaths(project: Project): { name: string; path: string }[] {
  return realDatabases(project).flatMap(({ name, path: real }) =>
    pathsToDatabase(real)
      .flatMap((path) => inRepository(project, path) || [])
      .map((path) => ({ name, path })),
  );
}

/** Two forks of one file would each be promoted over the other. Links can hide that from statebox.yml. */
export function refuseSharedFiles(project: Project): void {
  const databases = realDatabases(project);
  if (databases.length === 1) return;
  const owners = new Map<string | undefined, string>();
  for (const { name, path } of databases) {
    const stats = existsSync(path) ? statSync(path, { bigint: true }) : undefined;
    const identity = stats ? `${stats.dev}:${stats.ino}` : pathsToDatabase(path).at(-1);
    if (owners.has(identity)) {
      const message = `${CONFIG_FILE}: the databases ${owners.get(identity)} and ${name} are the same file, ${path}.`;
      throw new TasukuError("invalid_config", message, { hint: `Remove databases.${name}.`, kind: "usage" });
    }
    owners.set(identity, name);
  }
}
