// Environment variables for a sandbox. The configured ones are set to the fork's path, and so is any
// other variable that holds the real database's path, so that the app can't reach the real one by it.
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { databaseLocation } from "../../changes/database-location.ts";
import { withoutRepositoryVariables } from "../../git/run.ts";
import { readDotenvFiles, SQLITE_SCHEME } from "../config/dotenv.ts";
import type { Project } from "../project.ts";
import { ownDatabasePaths, pathsToDatabase } from "./database-paths.ts";

type Redirect = (name: string, value: string) => string;

export interface Move {
  from: string;
  to: string;
  /** A variable that names a folder above the database is moved from the first checkout to the second. */
  checkouts?: [from: string, to: string] | undefined;
}

const queryOf = (value: string): string => /\?[^/]*=.*$|\?\w+$/s.exec(value)?.[0] ?? "";

export function databaseVariables(project: Project, database: string): Record<string, string> {
  const dotenv = readDotenvFiles(project.root);
  const redirect = redirection(project, { from: project.database, to: database });
  const names = [...project.config.database.variables, "SANDBOX_DB_PATH"];
  return Object.fromEntries(names.map((name) => [name, redirect(name, process.env[name] ?? dotenv.get(name) ?? "")]));
}

/** A path as it is, and as a dotenv file or a shell may abbreviate it. */
function withAbbreviations(path: string): string[] {
  const inHome = path.startsWith(`${homedir()}/`) ? path.slice(homedir().length) : undefined;
  return [path, ...(inHome ? ["~", "$HOME", `\${HOME}`].map((home) => home + inHome) : [])];
}

const foldersAbove = (path: string): string[] => (path === "." ? [] : [dirname(path), ...foldersAbove(dirname(path))]);

/** Returns a function that rewrites a variable's value so that it points to `to` instead of `from`. */
export function redirection(project: Project, { from, to, checkouts }: Move): Redirect {
  const { variables, format } = project.config.database;
  const plain = pathsToDatabase(from).flatMap(withAbbreviations);
  const encoded = plain.filter((path) => path.startsWith("/")).map(encodeURI);
  // A shell in which `statebox env` was evaluated holds the path of some fork.
  const anyFork = `${RegExp.escape(project.home)}/sandboxes/[^/]+/data/${RegExp.escape(basename(from))}`;
  const choices = [...[...plain, ...encoded].map(RegExp.escape), anyFork].join("|");
  const pattern = new RegExp(`(?<![\\w.}]|[^:]-)(?:${choices})(?![\\w./-])`, "g");
  const isEncoded = (found: string): boolean => encoded.includes(found) && !plain.includes(found);
  const folders = new Map(
    (checkouts ? ownDatabasePaths(project).flatMap(foldersAbove) : []).flatMap((folder) => {
      const [old = "", now = ""] = checkouts?.map((top) => join(top, folder)) ?? [];
      return withAbbreviations(old).flatMap((path) => ["", "/"].map((end) => [path + end, now + end] as const));
    }),
  );
  return (name, value) => {
    if (name === "SANDBOX_DB_PATH") return to;
    const replaced = value.replace(pattern, (found) => (isEncoded(found) ? encodeURI(to) : to));
    if (!variables.includes(name)) return folders.get(value) ?? replaced;
    const [, scheme, slashes = ""] = (format === "path" && SQLITE_SCHEME.exec(value)) || [];
    if (scheme === undefined) return databaseLocation(to, format, queryOf(value));
    // Drivers differ in how many slashes follow the scheme. If the old path is there, keep its slashes.
    const isKnown = value.slice(scheme.length).replace(/^\/*/, "/").search(pattern) === 0;
    return isKnown ? replaced : scheme + (slashes.length > 1 ? slashes.slice(0, 3) : "") + to + queryOf(value);
  };
}

/** The user's variables that point to the real database, rewritten to point to `to`. */
export function redirectedVariables(project: Project, to: string, worktree?: string): Record<string, string> {
  const checkouts: Move["checkouts"] = worktree === undefined ? undefined : [project.top, worktree];
  const redirect = redirection(project, { from: project.database, to, checkouts });
  const changed = Object.entries(withoutRepositoryVariables(process.env)).flatMap(([name, value]) => {
    const redirected = /^(PWD|OLDPWD|HOME|_)$/.test(name) ? value : redirect(name, value);
    return redirected === value ? [] : [[name, redirected]];
  });
  return Object.fromEntries(changed);
}

/** The user's environment for a command that must reach only the database of `variables`. */
export function commandEnvironment(
  project: Project,
  variables: Record<string, string>,
  worktree: string,
): Record<string, string> {
  const redirected = redirectedVariables(project, variables.SANDBOX_DB_PATH ?? project.database, worktree);
  return { ...withoutRepositoryVariables(process.env), ...redirected, ...variables };
}
