// Writes statebox.yml from the input, the user's answers and what is detected, in that order of priority.
import { existsSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { Type } from "@sinclair/typebox";
import { checkDatabase } from "../../database/check.ts";
import type { Code } from "../../protocol/codes/catalog.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { UrlFormat } from "../../protocol/request.ts";
import { OneOf, Strict } from "../../protocol/schema.ts";
import { ADAPTER_NAMES } from "../adapters/adapters.ts";
import { CONFIG_FILE, type Config, RESERVED_VARIABLES, VARIABLE_NAME } from "../config/config.ts";
import { detectAdapter, detectProject, pathInValue, portablePath } from "../config/detect.ts";
import { type Answers, ignoreOwnFiles, writeConfig } from "../config/init.ts";
import type { Context } from "../context.ts";
import { realFiles } from "../databases.ts";
import { locate, openProject, refusal } from "../project.ts";
import { readConfig } from "./load-project.ts";
import { defineWithoutProject } from "./operation.ts";
import { Flag, Names } from "./schemas.ts";

export interface Prompts {
  select<Choice extends string>(question: string, choices: readonly Choice[], suggestion: Choice): Promise<Choice>;
  /** `problemWith` says why an answer can't be used, if it can't. */
  text(question: string, suggestion: string, problemWith: (answer?: string) => string | undefined): Promise<string>;
}

export interface InitHooks {
  /** Called only if a file is to be written. Without prompts, the detected values are used. */
  openPrompts?(): Promise<Prompts | undefined>;
}

const InitInput = Strict({
  adapter: Type.Optional(OneOf(...ADAPTER_NAMES)),
  db_path: Type.Optional(Type.String({ description: "The SQLite file; it need not exist yet" })),
  db_env: Type.Optional(Type.String({ description: "The variable in which the app finds its database" })),
  url_format: Type.Optional(UrlFormat),
  here: Flag("Make this folder a project of its own, though one above it has a statebox.yml"),
  force: Flag("Replace an existing statebox.yml"),
});
/** The input, with `db_path` made absolute. */
type Settings = Omit<typeof InitInput.static, "db_path"> & { db_path: string | undefined };

export const initOperation = defineWithoutProject({
  input: InitInput,
  output: Type.Object({
    config_path: Type.String(),
    created: Type.Boolean(),
    adapter: Type.String(),
    db_path: Type.String(),
    sandbox_path_env: Names,
    gitignore_added: Names,
    configured_db_path: Type.String({ description: "As statebox.yml spells it" }),
    db_exists: Type.Boolean(),
    migrations_dir: Type.String(),
  }),
  readOnly: false,
  async run(input, context: Context & InitHooks) {
    const location = await locate(context.cwd);
    const cwd = realpathSync(context.cwd);
    const root = input.here && !location.inside ? cwd : (location.root ?? cwd);
    const absolute = (path: string): string => resolve(location.inside ? root : cwd, pathInValue(path) ?? path);
    const settings = { ...input, db_path: input.db_path === undefined ? undefined : absolute(input.db_path) };
    const created = root !== location.root || input.force === true;
    if (created) writeConfig(root, await gatherAnswers(root, location.top, settings, await context.openPrompts?.()));
    const config = await readConfig(root);
    if (!created) refuseOtherSettings(root, config, settings);
    const project = openProject({ ...location, root }, config, context);
    using _ = project.ledger;
    return {
      config_path: join(root, CONFIG_FILE),
      created,
      adapter: config.adapter,
      db_path: project.database,
      sandbox_path_env: config.database.variables,
      gitignore_added: ignoreOwnFiles(root, Object.values(realFiles(project))),
      configured_db_path: config.database.path,
      db_exists: existsSync(project.database),
      migrations_dir: config.migrations.dir,
    };
  },
});

function refuseOtherSettings(root: string, { adapter, database }: Config, given: Settings): void {
  const differences = [
    given.adapter && given.adapter !== adapter && `adapter ${adapter}`,
    given.db_path && given.db_path !== resolve(root, database.path) && `database ${database.path}`,
    given.db_env && !database.variables.includes(given.db_env) && `variable ${database.variables.join(", ")}`,
    given.url_format && given.url_format !== database.format && `url_format ${database.format}`,
  ].filter(Boolean);
  if (differences.length === 0) return;
  const hint = "Edit it, replace it with --force, or make this folder a project of its own with --here.";
  throw refusal("config_exists", `${join(root, CONFIG_FILE)} exists already, with ${differences.join(" and ")}.`, hint);
}

const usage = (code: Code, message: string, hint: string): TasukuError =>
  new TasukuError(code, message, { hint, kind: "usage" });

async function gatherAnswers(root: string, top: string, given: Settings, prompts?: Prompts): Promise<Answers> {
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
  const further = Object.entries(detected.furtherDatabases)
    .filter(([, { path }]) => resolve(root, path) !== database)
    .map(([name, keys]) => [name, { ...keys, path: portablePath(root, top, resolve(root, keys.path)) }]);
  return {
    adapter,
    database: {
      path: portablePath(root, top, database),
      variables: variable === null ? [] : [variable],
      format: given.url_format ?? detected.format,
    },
    databases: Object.fromEntries(further),
    variables: detected.variables,
    migrations: { dir: detected.migrationsDir, apply: detected.apply, bookkeepingTables: detected.bookkeepingTables },
    worktree: { include: detected.include, setup: null },
  };
}

function databaseProblem(path: string): string | undefined {
  try {
    if (/\/[a-z][\w+.-]*:\//i.test(path)) return "That is a URL, and statebox works on SQLite files.";
    if (statSync(path, { throwIfNoEntry: false })) checkDatabase(path);
  } catch (error) {
    return toTasukuError(error).message;
  }
}
