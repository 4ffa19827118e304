// Ignored files that a sandbox needs, such as .env and node_modules. Each worktree gets copies of its own.

import {
  constants,
  copyFileSync,
  type Dirent,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import ignore from "ignore";
import { withSidecars } from "../../database/sidecars.ts";
import { nulSeparated } from "../../git/nul.ts";
import { git } from "../../git/run.ts";
import { decodeText, refuseNul } from "../../protocol/text.ts";
import { isDotenvFile, readDotenvBytes } from "../config/dotenv.ts";
import { realDatabases } from "../databases.ts";
import { inRepository, type Project } from "../project.ts";
import { ownDatabasePaths, pathsToDatabase } from "../sandboxes/database-paths.ts";
import { relocateVirtualenv, VIRTUALENV_MARKER } from "./packages/virtualenv.ts";

const INCLUDE_FILE = ".worktreeinclude";

function patternsIn(folder: string): string[] {
  const path = join(folder, INCLUDE_FILE);
  if (!existsSync(path)) return [];
  const text = decodeText(readFileSync(path), path);
  refuseNul(text, path);
  return text.split(/\r\n?|\n/);
}

/** Paths from the top of the checkout. The patterns are those of .gitignore. */
export async function findIncludes(project: Project): Promise<string[]> {
  const { top, root, config } = project;
  const sources = [
    { folder: root, patterns: [...config.worktree.include, ...patternsIn(root)] },
    { folder: top, patterns: root === top ? [] : patternsIn(top) },
  ].filter(({ patterns }) => patterns.length > 0);
  const found = new Set<string>();
  for (const { folder, patterns } of sources) {
    const matcher = ignore({ ignorecase: false }).add(patterns.map((pattern) => pattern.replace(/^\.\//, "/")));
    const list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    const ignored = nulSeparated(await git(list, { cwd: folder })).filter((path) => ignore.isPathValid(path));
    // Git lists an ignored folder but not its content, so patterns that reach into one are matched on disk.
    const followed = patterns.flatMap((pattern) => {
      const path = pattern.trim().replace(/^\.?\/|\/$/g, "");
      if (/^($|[#!]|\*\*)/.test(path)) return [];
      if (!/[*?[]/.test(path)) return existsSync(join(folder, path)) ? [path] : [];
      return path.includes("/") ? [...new Bun.Glob(path).scanSync({ cwd: folder, dot: true, onlyFiles: false })] : [];
    });
    const isNegated = (path: string): boolean => ignore.isPathValid(path) && matcher.test(path).unignored;
    for (const path of [...ignored.filter((item) => matcher.ignores(item)), ...followed]) {
      const inner = inRepository(project, resolve(folder, path));
      if (inner && !isNegated(path) && !inner.split("/").includes(".git")) found.add(inner);
    }
  }
  return [...found].sort();
}

/**
 * Copies that were made ahead of time. Moves what it has of the included `path` to `destination`, and returns the
 * files in `source` whose copies are then there.
 */
export type Stock = (path: string, source: string, destination: string) => Set<string> | undefined;

/** The real databases and statebox's own folder are never copied. */
export function leftOutTest(project: Project): (path: string) => boolean {
  const databases = new Set(realDatabases(project).flatMap(({ path }) => pathsToDatabase(path).flatMap(withSidecars)));
  return (path) => databases.has(path) || path.endsWith("/.statebox");
}

export const COPY_FLAGS: number = constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL;

/** With a new time, Python would compile every module again. */
export function keepPythonTime(from: string, to: string): void {
  if (to.endsWith(".py")) utimesSync(to, new Date(), statSync(from).mtime);
}

export interface CopyOptions {
  stock?: Stock | undefined;
  /** The top of the checkout to copy from. By default, the project's own. */
  origin?: string;
  /** Whether one of `paths` that is a link is copied as a link. By default, what it leads to is copied. */
  keepsLinks?: boolean;
}

/** Returns the paths that were copied, and the dotenv files among and below them. */
export function copyIncludes(
  project: Project,
  worktree: string,
  paths: string[],
  { origin = project.top, keepsLinks = false, stock }: CopyOptions = {},
): { copied: string[]; dotenvFiles: string[] } {
  const databaseAt = new Map(
    realDatabases(project).flatMap(({ name, path }) => pathsToDatabase(path).map((one) => [one, name] as const)),
  );
  const isLeftOut = leftOutTest(project);
  let stocked: Set<string> | undefined;
  const ownPaths = ownDatabasePaths(project);
  const dotenvFiles: string[] = [];
  const environments: string[] = [];
  const progress = project.reporter.progress("Copying included files");

  const copy = (from: string, to: string, kind: Dirent | Stats, source: string): void => {
    if (isLeftOut(from)) return;
    const isDotenv = isDotenvFile(to) && !to.includes("/node_modules/", worktree.length);
    if (kind.isDirectory()) {
      progress.update(0, 0);
      mkdirSync(to, { recursive: true });
      for (const entry of readdirSync(from, { withFileTypes: true })) {
        copy(`${from}/${entry.name}`, `${to}/${entry.name}`, entry, source);
      }
    } else if (kind.isFile() || (isDotenv && statSync(from, { throwIfNoEntry: false })?.isFile())) {
      // A dotenv file that we can't rewrite is refused here, where the error can name the user's own file.
      if (isDotenv) readDotenvBytes(from);
      if (!stocked?.has(from)) {
        copyFileSync(from, to, COPY_FLAGS);
        keepPythonTime(from, to);
      }
      if (isDotenv) dotenvFiles.push(to);
      if (basename(to) === VIRTUALENV_MARKER) environments.push(dirname(to));
    } else if (kind.isSymbolicLink()) {
      // A link into the main checkout is pointed at the same place in the worktree. Others keep their target.
      const written = readlinkSync(from);
      const target = resolve(dirname(from), written);
      // A link to the real database is pointed at the worktree's link to the fork, if there is one.
      const isDatabase = databaseAt.has(target);
      const ownDatabase = ownPaths.find(({ name }) => name === databaseAt.get(target))?.path;
      const inner = isDatabase ? ownDatabase : inRepository({ top: origin }, target);
      if (isDatabase && inner === undefined) return;
      const staysInside = !isAbsolute(written) && inRepository({ top: source }, target) !== undefined;
      symlinkSync(
        staysInside ? written : inner === undefined ? target : relative(dirname(to), join(worktree, inner)),
        to,
      );
    }
  };

  const copied: string[] = [];
  try {
    for (const path of paths) {
      const [from, to] = [join(origin, path), join(worktree, path)];
      // A path that exists in the worktree is tracked, or was copied with a folder above it.
      if (!existsSync(from) || isLeftOut(from) || lstatSync(to, { throwIfNoEntry: false })) continue;
      if (linkOutOf(worktree, dirname(path))) continue;
      mkdirSync(dirname(to), { recursive: true });
      const source = keepsLinks ? from : realpathSync(from);
      stocked = stock?.(path, source, to);
      copy(source, to, lstatSync(source), source);
      copied.push(path);
    }
  } finally {
    progress.finish();
  }
  for (const environment of environments) relocateVirtualenv(environment, [origin, worktree]);
  return { copied, dotenvFiles };
}

/** The first part of `folder` that is a link to somewhere outside the worktree. */
export function linkOutOf(worktree: string, folder: string): string | undefined {
  const parts = folder.split("/");
  return parts
    .map((_, index) => parts.slice(0, index + 1).join("/"))
    .find((part) => {
      const path = join(worktree, part);
      if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return false;
      return !existsSync(path) || inRepository({ top: realpathSync(worktree) }, realpathSync(path)) === undefined;
    });
}
