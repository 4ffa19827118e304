// Whether a path in a command's system call means a guarded file. Files are told by device and inode, looked up afresh
// for each call: links, bind mounts and other spellings then don't matter, and the app may replace its -wal meanwhile.
import { type BigIntStats, lstatSync, readlinkSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { callerPath, type Request } from "../confinement/request.ts";
import type { GuardedDatabase } from "./messages.ts";

export interface Target {
  database: GuardedDatabase;
  /** `route` is a folder or link on the way to the database. */
  role: keyof GuardedDatabase["files"] | "route";
  path: string;
}

const MAX_LINKS = 40;

/** Undefined on any error: the command's own call will then fail with the same error. */
export function statOf(path: string | Buffer, follow = true): BigIntStats | undefined {
  try {
    return (follow ? statSync : lstatSync)(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export const isSameFile = (one: BigIntStats | undefined, other: BigIntStats | undefined): boolean =>
  one !== undefined && one.ino === other?.ino && one.dev === other.dev;

/** A call's paths come as Latin-1, a character for each byte. */
export const asBytes = (path: string): Buffer => Buffer.from(path, "latin1");

/** Each folder and link that `path` leads through. */
function routeTo(path: string, found = new Set<string>()): Set<string> {
  for (let part = path; part !== "/" && !found.has(part); part = dirname(part)) {
    found.add(part);
    if (statOf(part, false)?.isSymbolicLink()) routeTo(resolve(dirname(part), readlinkSync(part)), found);
  }
  return found;
}

export interface Targets {
  /** The guarded file that opening `path` would reach or create. */
  byContent(request: Request, base: number, path: string): Target | undefined;
  /** The guarded file, or the folder or link on the way to one, that has the name `path`. */
  byName(request: Request, base: number, path: string): Target | undefined;
}

export function findTargets(databases: GuardedDatabase[]): Targets {
  const files = databases.flatMap((database) =>
    Object.entries(database.files).map(([role, path]) => ({ database, role, path }) as Target),
  );
  const routes = databases.flatMap((database) =>
    [...routeTo(database.path, routeTo(dirname(database.files.main)))].flatMap((path) => {
      const stats = statOf(path, false);
      return stats && !stats.isFile() ? [{ stats, target: { database, role: "route", path } as Target }] : [];
    }),
  );
  const withIdentity = (stats: BigIntStats): Target | undefined =>
    stats.isFile() ? files.find(({ path }) => isSameFile(stats, statOf(path))) : undefined;
  const withName = (location: string): Target | undefined => {
    const name = asBytes(basename(location)).toString();
    const isInFolderOf = (path: string): boolean =>
      isSameFile(statOf(asBytes(dirname(location))), statOf(dirname(path)));
    return files.find(({ path }) => basename(path) === name && isInFolderOf(path));
  };

  return {
    byContent(request, base, path) {
      let location = callerPath(request, base, path);
      const stats = statOf(asBytes(location));
      if (stats) return withIdentity(stats);
      // Creating a file through a dangling link creates what the link names.
      for (let hops = 0; hops < MAX_LINKS && statOf(asBytes(location), false)?.isSymbolicLink(); hops++) {
        const next = readlinkSync(asBytes(location), "latin1");
        location = next.startsWith("/") ? next : `${dirname(location)}/${next}`;
      }
      return withName(location);
    },
    byName(request, base, path) {
      const location = callerPath(request, base, path);
      const stats = statOf(asBytes(location), false);
      if (stats && !stats.isFile()) return routes.find((route) => isSameFile(stats, route.stats))?.target;
      // Removing another hard link to a database does it no harm.
      return stats?.nlink === 1n ? withIdentity(stats) : withName(location);
    },
  };
}
