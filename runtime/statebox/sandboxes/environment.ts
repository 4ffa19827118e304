// The variables that lead an application to a database other than the real one.
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { databaseLocation } from "../../changes/database-location.ts";
import { withoutRepositoryVariables } from "../../git/run.ts";
import { readDotenvFiles, SQLITE_SCHEME } from "../config/dotenv.ts";
import type { Project } from "../project.ts";
import { ownDatabasePaths, spellingsOf } from "./database-paths.ts";

type Redirect = (name: string, value: string) => string;

export interface Move {
  from: string;
  to: string;
  /** A value that is a folder above the database in the first checkout becomes the same folder in the second. */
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
function written(path: string): string[] {
  const inHome = path.startsWith(`${homedir()}/`) ? path.slice(homedir().length) : undefined;
  return [path, ...(inHome ? ["~", "$HOME", `\${HOME}`].map((home) => home + inHome) : [])];
}

const foldersAbove = (path: string): string[] => (path === "." ? [] : [dirname(path), ...foldersAbove(dirname(path))]);

/** Gives a variable's new value: the configured ones lead to `to`, as does any other that holds the path `from`. */
export function redirection(project: Project, { from, to, checkouts }: Move): Redirect {
  const { variables, format } = project.config.database;
  const plain = spellingsOf(from).flatMap(written);
  const encoded = plain.filter((path) => path.startsWith("/")).map(encodeURI);
  // A shell in which `statebox env` was evaluated holds the path of some fork.
  const anyFork = `${RegExp.escape(project.home)}/sandboxes/[^/]+/data/${RegExp.escape(basename(from))}`;
  const choices = [...[...plain, ...encoded].map(RegExp.escape), anyFork].join("|");
  const pattern = new RegExp(`(?<![\\w.}]|[^:]-)(?:${choices})(?![\\w./-])`, "g");
  const isEncoded = (found: string): boolean => encoded.includes(found) && !plain.includes(found);
  const folders = new Map(
    (checkouts ? ownDatabasePaths(project).flatMap(foldersAbove) : []).flatMap((folder) => {
      const [old = "", now = ""] = checkouts?.map((top) => join(top, folder)) ?? [];
      return written(old).flatMap((path) => ["", "/"].map((end) => [path + end, now + end] as const));
    }),
  );
  return (name, value) => {
    if (name === "SANDBOX_DB_PATH") return to;
    const replaced = value.replace(pattern, (found) => (isEncoded(found) ? encodeURI(to) : to));
    if (!variables.includes(name)) return folders.get(value) ?? replaced;
    const [, scheme, slashes = ""] = (format === "path" && SQLITE_SCHEME.exec(value)) || [];
    if (scheme === undefined) return databaseLocation(to, format, queryOf(value));
    // Drivers disagree on the slashes. Where the path is known, those before it are right as they are.
    const isKnown = value.slice(scheme.length).replace(/^\/*/, "/").search(pattern) === 0;
    return isKnown ? replaced : scheme + (slashes.length > 1 ? slashes.slice(0, 3) : "") + to + queryOf(value);
  };
}

/** The user's own variables that would lead a command in `worktree` to the real database, made to lead to `to`. */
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
