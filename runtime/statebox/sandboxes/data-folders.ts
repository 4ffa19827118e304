// With `url_format: directory` the app is given a folder, and expects its other files there too: uploads,
// keys, settings. So a copy of the database gets copies of them. They are never promoted. A list of what
// was copied, kept beside the folder, tells later what changed.
import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { hasSqliteHeader } from "../../database/header.ts";
import { saveDatabase } from "../../database/rescue.ts";
import { sidecarsOf, withSidecars } from "../../database/sidecars.ts";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { isFolder } from "../../git/worktree.ts";
import { errorCode } from "../../protocol/errors.ts";
import { type DatabaseFiles, fileOf, realDatabases } from "../databases.ts";
import { inRepository, type Project } from "../project.ts";
import { linkDatabase } from "../worktree/database-links.ts";
import { pathsToDatabase } from "./database-paths.ts";

export interface DataFolder {
  /** The first of the databases in it. */
  name: string;
  real: string;
  copy: string;
}

export interface DataChange {
  /** Relative to the folder. */
  path: string;
  status: "added" | "modified" | "deleted" | "unreadable";
}

/** Up to this size, a file that was written again is compared by its bytes. */
const MAX_COMPARED_BYTES = 16 * 1024 * 1024;

const listOf = ({ copy }: DataFolder): string => `${copy}.files.json`;
const within = (folder: string, path: string): string | undefined => inRepository({ top: folder }, path);

/** The folders of those `files` that are copies, and that the app finds by their folder. */
export function dataFolders(project: Project, files: DatabaseFiles): DataFolder[] {
  const folders = realDatabases(project)
    .filter(({ name, format }) => format === "directory" && Object.hasOwn(files, name))
    .map(({ name, path }) => ({ name, real: dirname(path), copy: dirname(fileOf(files, name)) }));
  return folders.filter(
    ({ real, copy }, index) => real !== copy && folders.findIndex((one) => one.copy === copy) === index,
  );
}

/** Fills each folder once. A later call only makes the links to databases that were configured since. */
export function fillDataFolders(project: Project, files: DatabaseFiles): void {
  for (const folder of dataFolders(project, files)) {
    mkdirSync(folder.copy, { recursive: true });
    if (!existsSync(listOf(folder)))
      writeFileAtomic(listOf(folder), JSON.stringify(copyOtherFiles(project, folder, files)));
    for (const { name, path } of realDatabases(project)) {
      const inner = within(folder.real, path);
      const link = inner && join(folder.copy, inner);
      if (link && !lstatSync(link, { throwIfNoEntry: false }) && link !== files[name])
        linkDatabase(link, fileOf(files, name));
    }
  }
}

/** Returns the stamp of each copy. */
function copyOtherFiles(project: Project, folder: DataFolder, files: DatabaseFiles): [path: string, stamp: string][] {
  if (!existsSync(folder.real)) return [];
  const source = realpathSync(folder.real);
  const leaveOut = (message: string): void => project.reporter.warn({ code: "data_folder_incomplete", message });
  if ([project.root, folder.copy].some((path) => within(source, path) !== undefined)) {
    leaveOut(`${folder.real} holds the whole project, so only its databases are in the folder that the app is given.`);
    return [];
  }
  const databaseAt = new Map(
    realDatabases(project).flatMap(({ name, path }) => pathsToDatabase(path).map((one) => [one, name] as const)),
  );
  const skipped = new Set([...databaseAt.keys()].flatMap(withSidecars));
  const stamps: [string, string][] = [];
  const progress = project.reporter.progress("Copying the database's folder");
  try {
    const { paths, folders } = contentsOf(source, (path) => leaveOut(`${path} can't be read, and was not copied.`));
    for (const inner of folders) mkdirSync(join(folder.copy, inner), { recursive: true });
    for (const path of paths) {
      const [from, to] = [join(source, path), join(folder.copy, path)];
      if (skipped.has(from) || lstatSync(to, { throwIfNoEntry: false })) continue;
      progress.update(0, 0);
      try {
        if (lstatSync(from).isSymbolicLink()) {
          // A link to a real database or into the real folder must lead to the copy.
          const target = resolve(dirname(from), readlinkSync(from));
          const database = databaseAt.get(target);
          const inner = within(source, target) ?? within(folder.real, target);
          const inCopy = inner === undefined ? target : join(folder.copy, inner);
          const destination = database ? fileOf(files, database) : inCopy;
          symlinkSync(destination === target ? target : relative(dirname(to), destination), to);
        } else copyDataFile(from, to);
        stamps.push([path, stampOf(to)]);
      } catch (error) {
        // The app may be running, and deleting files.
        if (errorCode(error) === "EACCES") leaveOut(`${from} can't be read, and was not copied.`);
        else if (errorCode(error) !== "ENOENT") throw error;
      }
    }
  } finally {
    progress.finish();
  }
  return stamps;
}

/** The copy gets the original's time, so that even a write in the same instant changes its stamp. */
export function copyDataFile(from: string, to: string): void {
  const stats = lstatSync(from);
  mkdirSync(dirname(to), { recursive: true });
  rmSync(to, { force: true });
  if (stats.isSymbolicLink()) {
    symlinkSync(readlinkSync(from), to);
    return;
  }
  if (hasSqliteHeader(from)) saveDatabase(from, to);
  else copyFileSync(from, to, constants.COPYFILE_FICLONE);
  utimesSync(to, stats.atime, stats.mtime);
}

/** Files and links, and the folders that hold them. A SQLite file stands for its sidecars too. */
function contentsOf(top: string, onUnreadable: (path: string) => void): { paths: string[]; folders: string[] } {
  const [paths, folders] = [[] as string[], [""]];
  for (const folder of folders) {
    try {
      for (const entry of readdirSync(join(top, folder), { withFileTypes: true })) {
        const path = join(folder, entry.name);
        if (entry.isDirectory()) folders.push(path);
        else if ((entry.isFile() || entry.isSymbolicLink()) && !isSidecar(join(top, path))) paths.push(path);
      }
    } catch (error) {
      if (errorCode(error) === "EACCES") onUnreadable(join(top, folder));
      else if (errorCode(error) !== "ENOENT") throw error;
    }
  }
  return { paths: paths.sort(), folders };
}

function isSidecar(path: string): boolean {
  const database = path.slice(0, path.lastIndexOf("-"));
  return sidecarsOf(database).includes(path) && lstatSync(database, { throwIfNoEntry: false })?.isFile() === true;
}

function stampOf(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) return `link ${readlinkSync(path)}`;
  const wal = lstatSync(`${path}-wal`, { throwIfNoEntry: false });
  return `${stats?.size} ${stats?.mtimeMs} ${wal?.size ?? 0}`;
}

/** What happened in a copy of a data folder, apart from `databases` and the links to them. */
export function dataChanges(folder: DataFolder, databases: string[]): DataChange[] {
  const copied = new Map<string, string>(
    existsSync(listOf(folder)) ? JSON.parse(readFileSync(listOf(folder), "utf8")) : [],
  );
  const changes: DataChange[] = [];
  const own = new Set(databases.flatMap(withSidecars));
  const unreadable = (path: string): void =>
    void changes.push({ path: relative(folder.copy, path), status: "unreadable" });
  for (const path of isFolder(folder.copy) ? contentsOf(folder.copy, unreadable).paths : []) {
    const file = join(folder.copy, path);
    const [before, now] = [copied.get(path), stampOf(file)];
    copied.delete(path);
    if (before === now || own.has(file) || own.has(now.replace(/^link /, ""))) continue;
    if (before === undefined) changes.push({ path, status: "added" });
    else if (!haveSameBytes(file, join(folder.real, path))) changes.push({ path, status: "modified" });
  }
  return [...changes, ...[...copied.keys()].map((path) => ({ path, status: "deleted" as const }))];
}

function haveSameBytes(one: string, other: string): boolean {
  const [first, second] = [one, other].map((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (!first?.isFile() || !second?.isFile() || first.size !== second.size) return false;
  if (first.size > MAX_COMPARED_BYTES || existsSync(`${one}-wal`)) return false;
  return readFileSync(one).equals(readFileSync(other));
}
