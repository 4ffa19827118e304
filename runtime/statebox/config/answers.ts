// Gathers what `init` writes from its input, the user's answers and what is detected, in that order of priority.
import { statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { checkDatabase } from "../../database/check.ts";
import type { Code } from "../../protocol/codes/catalog.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { UrlFormat } from "../../protocol/request.ts";
import { ADAPTER_NAMES, type AdapterName } from "../adapters/adapters.ts";
import { type DatabaseConfig, RESERVED_VARIABLES, VARIABLE_NAME } from "./config.ts";
import { shareFolder } from "./conflicts.ts";
import { type Detected, detectAdapter, detectProject, portablePath } from "./detect.ts";
import { findProjectFolders } from "./detection/monorepo.ts";
import { untrackedFurther } from "./detection/tracked.ts";
import type { Answers } from "./init.ts";

export interface Prompts {
  select<Choice extends string>(question: string, choices: readonly Choice[], suggestion: Choice): Promise<Choice>;
  /** `problemWith` says why an answer can't be used, if it can't. */
  text(question: string, suggestion: string, problemWith: (answer?: string) => string | undefined): Promise<string>;
}

export interface Settings {
  adapter?: AdapterName;
  /** Absolute. */
  db_path: string | undefined;
  db_env?: string;
  url_format?: UrlFormat;
}

export interface Guess {
  /** In statebox.yml. */
  key: string;
  reason: string;
}

const usage = (code: Code, message: string, hint: string): TasukuError =>
  new TasukuError(code, message, { hint, kind: "usage" });

/** At the top of a monorepo, the package that has the database. */
export async function chooseFolder(folder: string, top: string, prompts?: Prompts): Promise<string> {
  const [first = ".", ...others] = findProjectFolders(folder, top).map((found) => relative(folder, found) || ".");
  if (others.length === 0) return join(folder, first);
  if (prompts) return join(folder, await prompts.select("Which package has the database?", [first, ...others], first));
  const message = `Several packages have a database: ${[first, ...others].join(", ")}.`;
  throw usage("database_unknown", message, "Run statebox init in one of them. Each can be a project of its own.");
}

export async function gatherAnswers(
  root: string,
  top: string,
  given: Settings,
  prompts?: Prompts,
): Promise<Answers & { guesses: Guess[] }> {
  const ask: Prompts["text"] = async (question, suggestion, problemWith) =>
    prompts ? (await prompts.text(question, suggestion, problemWith)).trim() : suggestion;

  let adapter = given.adapter ?? detectAdapter(root);
  if (prompts && !given.adapter)
    adapter = await prompts.select("What applies your migrations?", ADAPTER_NAMES, adapter);
  const found = detectProject(root, top, adapter).databases.map((path) => portablePath(root, top, path));
  if (given.db_path === undefined && !prompts && found.length !== 1) {
    const message =
      found.length === 0 ? "No SQLite database was found." : `Several databases were found: ${found.join(", ")}.`;
    throw usage("database_unknown", message, "Name it with --db-path. It need not exist yet.");
  }
  const problem = (typed = ""): string | undefined => databaseProblem(resolve(root, typed.trim()));
  const database =
    given.db_path ?? resolve(root, await ask("Where is the SQLite database?", found[0] ?? "./dev.db", problem));
  const unusable = databaseProblem(database);
  if (unusable) throw usage("not_a_database", unusable, "Name the SQLite file with --db-path.");

  const detected = detectProject(root, top, adapter, database);
  const badName = (name = ""): string | undefined =>
    VARIABLE_NAME.test(name.trim()) && !RESERVED_VARIABLES.includes(name.trim())
      ? undefined
      : `"${name}" can't be the database's variable.`;
  const variable =
    given.db_env?.trim() ??
    (detected.variable && (await ask("In which variable does the app find it?", detected.variable, badName)));
  const invalid = variable !== null && badName(variable);
  if (invalid) throw usage("invalid_name", invalid, "Give a name such as DATABASE_URL.");
  const format = given.url_format ?? detected.format;
  const main = { path: portablePath(root, top, database), variables: variable === null ? [] : [variable], format };
  const databases = await furtherDatabases(root, top, detected, main);
  // What the user gave or confirmed is no guess.
  const isSettled: Record<string, boolean> = {
    adapter: Boolean(given.adapter ?? prompts),
    "database.path": Boolean(given.db_path ?? prompts),
    "database.sandbox_path_env": Boolean(given.db_env ?? (variable && prompts)),
  };
  const isWritten = (key: string): boolean =>
    !key.startsWith("databases.") || key.slice("databases.".length) in databases;
  const guesses = Object.entries(detected.guesses).flatMap(([key, reason]) =>
    reason && !isSettled[key] && isWritten(key) ? { key, reason } : [],
  );
  return {
    adapter,
    database: main,
    databases,
    guesses,
    variables: detected.variables,
    migrations: { dir: detected.migrationsDir, apply: detected.apply, bookkeepingTables: detected.bookkeepingTables },
    worktree: { include: detected.include, setup: null, spares: 0 },
  };
}

/** A variable leads to one database, or to one folder of them. */
async function furtherDatabases(
  root: string,
  top: string,
  detected: Detected,
  main: DatabaseConfig,
): Promise<Record<string, DatabaseConfig>> {
  const databases: Record<string, DatabaseConfig> = {};
  for (const [name, found] of await untrackedFurther(root, top, detected)) {
    const database = { ...found, path: portablePath(root, top, resolve(root, found.path)) };
    if (database.path === main.path) continue;
    const rivals = [main, ...Object.values(databases)].filter((other) => !shareFolder(other, database));
    const variables = found.variables.filter((variable) => !rivals.some((other) => other.variables.includes(variable)));
    databases[name] = { ...database, variables };
  }
  return databases;
}

function databaseProblem(path: string): string | undefined {
  try {
    if (/\/[a-z][\w+.-]*:\//i.test(path)) return "That is a URL, and statebox works on SQLite files.";
    if (statSync(path, { throwIfNoEntry: false })) checkDatabase(path);
  } catch (error) {
    return toTasukuError(error).message;
  }
}
