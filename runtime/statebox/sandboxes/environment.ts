// Environment variables for a sandbox. The configured ones are set to the fork's path, and so is any
// other variable that holds the real database's path, so that the app can't reach the real one by it.

import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { databaseLocation } from "../../changes/database-location.ts";
import { withoutRepositoryVariables } from "../../git/run.ts";
import { fillTemplate, placeholdersIn } from "../../protocol/templates.ts";
import { readDotenvFiles, SQLITE_SCHEME } from "../config/dotenv.ts";
import {
  type ConfiguredDatabase,
  copiesIn,
  type DatabaseFiles,
  fileOf,
  MAIN,
  realDatabases,
  realFiles,
} from "../databases.ts";
import type { Project } from "../project.ts";
import { activationVariables } from "../worktree/packages/activation.ts";
import { ownDatabasePaths, pathsToDatabase } from "./database-paths.ts";

type Redirect = (name: string, value: string) => string;

/** The databases that a command is led to, and all the variables that it gets for that. */
export interface Target {
  files: DatabaseFiles;
  variables: Record<string, string>;
}

export interface Move {
  from: DatabaseFiles;
  to: DatabaseFiles;
  /** A variable that names a folder above the database is moved from the first checkout to the second. */
  checkouts?: [from: string, to: string] | undefined;
}

const queryOf = (value: string): string => /\?[^/]*=.*$|\?\w+$/s.exec(value)?.[0] ?? "";

function databaseVariables(project: Project, files: DatabaseFiles): Record<string, string> {
  const dotenv = readDotenvFiles(project.root);
  const redirect = redirection(project, { from: realFiles(project), to: files });
  const names = [...realDatabases(project).flatMap(({ variables }) => variables), "SANDBOX_DB_PATH"];
  return Object.fromEntries(names.map((name) => [name, redirect(name, process.env[name] ?? dotenv.get(name) ?? "")]));
}

/** Leads a command of the sandbox `id` to `files`, which may be the real databases. */
export function targetFor(project: Project, files: DatabaseFiles, { id, port }: { id: string; port: string }): Target {
  const own = { SANDBOX_ID: id, PORT: port };
  const values = { ...own, DB_PATH: fileOf(files, MAIN) };
  const isReal = values.DB_PATH === project.database;
  const filled = Object.entries(project.config.variables)
    .filter(([name, template]) => !(isReal && keepsUsersValue(project, name, template)))
    .map(([name, template]) => [name, fillTemplate(template, values)]);
  return { files, variables: { ...databaseVariables(project, files), ...Object.fromEntries(filled), ...own } };
}

/**
 * A value made from a sandbox's port or id, such as the app's URL, must not end up in real data. A run on
 * the real databases gets the user's own value instead, if there is one.
 */
function keepsUsersValue({ root }: Project, name: string, template: string): boolean {
  const used = placeholdersIn(template);
  if (used.length === 0 || used.includes("DB_PATH")) return false;
  return process.env[name] !== undefined || readDotenvFiles(root).has(name);
}

/** A path as it is, and as a dotenv file or a shell may abbreviate it. */
function withAbbreviations(path: string): string[] {
  const inHome = path.startsWith(`${homedir()}/`) ? path.slice(homedir().length) : undefined;
  return [path, ...(inHome ? ["~", "$HOME", `\${HOME}`].map((home) => home + inHome) : [])];
}

const foldersAbove = (path: string): string[] => (path === "." ? [] : [dirname(path), ...foldersAbove(dirname(path))]);

/** Returns a function that rewrites a variable's value so that it points to `to` instead of `from`. */
export function redirection(project: Project, { from, to, checkouts }: Move): Redirect {
  const each = realDatabases(project).map((database) => ({
    database,
    redirect: databaseRedirection(project, database, fileOf(from, database.name), fileOf(to, database.name)),
  }));
  const folders = new Map(
    (checkouts ? ownDatabasePaths(project).flatMap(({ path }) => foldersAbove(path)) : []).flatMap((folder) => {
      const [old = "", now = ""] = checkouts?.map((top) => join(top, folder)) ?? [];
      return withAbbreviations(old).flatMap((path) => ["", "/"].map((end) => [path + end, now + end] as const));
    }),
  );
  return (name, value) => {
    if (name === "SANDBOX_DB_PATH") return fileOf(to, MAIN);
    const owner = each.find(({ database }) => database.variables.includes(name));
    if (owner) return owner.redirect(name, value);
    return folders.get(value) ?? each.reduce((text, { redirect }) => redirect(name, text), value);
  };
}

function databaseRedirection(project: Project, database: ConfiguredDatabase, from: string, to: string): Redirect {
  const { variables, format } = database;
  const plain = pathsToDatabase(from).flatMap(withAbbreviations);
  const encoded = plain.filter((path) => path.startsWith("/")).map(encodeURI);
  // A shell in which `statebox env` was evaluated holds the path of some fork.
  const inSandbox = join(dirname(fileOf(copiesIn(project, "/"), database.name)), basename(from));
  const anyFork = `${RegExp.escape(project.home)}/sandboxes/[^/]+${RegExp.escape(inSandbox)}`;
  const choices = [...[...plain, ...encoded].map(RegExp.escape), anyFork].join("|");
  const pattern = new RegExp(`(?<![\\w.}]|[^:]-)(?:${choices})(?![\\w./-])`, "g");
  const isEncoded = (found: string): boolean => encoded.includes(found) && !plain.includes(found);
  return (name, value) => {
    const replaced = value.replace(pattern, (found) => (isEncoded(found) ? encodeURI(to) : to));
    if (!variables.includes(name)) return replaced;
    const [, scheme, slashes = ""] = (format === "path" && SQLITE_SCHEME.exec(value)) || [];
    if (scheme === undefined) return databaseLocation(to, format, queryOf(value));
    // Drivers differ in how many slashes follow the scheme. If the old path is there, keep its slashes.
    const isKnown = value.slice(scheme.length).replace(/^\/*/, "/").search(pattern) === 0;
    return isKnown ? replaced : scheme + (slashes.length > 1 ? slashes.slice(0, 3) : "") + to + queryOf(value);
  };
}

/** The user's variables that point to the real database, rewritten to point to `to`. */
export function redirectedVariables(project: Project, to: DatabaseFiles, worktree?: string): Record<string, string> {
  const checkouts: Move["checkouts"] = worktree === undefined ? undefined : [project.top, worktree];
  const redirect = redirection(project, { from: realFiles(project), to, checkouts });
  const changed = Object.entries(withoutRepositoryVariables(process.env)).flatMap(([name, value]) => {
    const redirected = /^(PWD|OLDPWD|HOME|_)$/.test(name) ? value : redirect(name, value);
    return redirected === value ? [] : [[name, redirected]];
  });
  return { ...Object.fromEntries(changed), ...(worktree ? activationVariables(project, worktree) : {}) };
}

/** The user's environment for a command that must reach only the databases of `target`. */
export function commandEnvironment(project: Project, target: Target, worktree: string): Record<string, string> {
  const redirected = redirectedVariables(project, target.files, worktree);
  return { ...withoutRepositoryVariables(process.env), ...redirected, ...target.variables };
}
