// Writes statebox.yml, unless there is one.
import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { Type } from "@sinclair/typebox";
import { UrlFormat } from "../../protocol/request.ts";
import { OneOf, Strict } from "../../protocol/schema.ts";
import { ADAPTER_NAMES } from "../adapters/adapters.ts";
import { chooseFolder, gatherAnswers, type Prompts, type Settings } from "../config/answers.ts";
import { CONFIG_FILE, type Config } from "../config/config.ts";
import { pathInValue } from "../config/detection/values.ts";
import { ignoreOwnFiles, writeConfig } from "../config/init.ts";
import type { Context } from "../context.ts";
import { realFiles } from "../databases.ts";
import { locate, openProject, refusal } from "../project.ts";
import { readConfig } from "./load-project.ts";
import { defineWithoutProject } from "./operation.ts";
import { Flag, Names } from "./schemas.ts";

export interface InitHooks {
  /** Called only if a file is to be written. Without prompts, the detected values are used. */
  openPrompts?(): Promise<Prompts | undefined>;
}

const InitInput = Strict({
  adapter: Type.Optional(OneOf(...ADAPTER_NAMES)),
  db_path: Type.Optional(Type.String({ description: "The SQLite file; it need not exist yet" })),
  db_env: Type.Optional(Type.String({ description: "The variable in which the app finds its database" })),
  url_format: Type.Optional(UrlFormat),
  here: Flag("Make this folder the project, and not one above or below it"),
  force: Flag("Replace an existing statebox.yml"),
});

export const initOperation = defineWithoutProject({
  input: InitInput,
  output: Type.Object({
    config_path: Type.String(),
    created: Type.Boolean(),
    adapter: Type.String(),
    db_path: Type.String(),
    sandbox_path_env: Names,
    gitignore_added: Names,
    databases: Type.Record(Type.String(), Type.String(), { description: "The further databases' paths, by name" }),
    guesses: Type.Array(Type.Object({ key: Type.String(), reason: Type.String() }), {
      description: "The keys of statebox.yml whose values are guesses",
    }),
    configured_db_path: Type.String({ description: "As statebox.yml spells it" }),
    db_exists: Type.Boolean(),
    migrations_dir: Type.String(),
  }),
  readOnly: false,
  async run(input, context: Context & InitHooks) {
    const location = await locate(context.cwd);
    const cwd = realpathSync(context.cwd);
    const start = input.here && !location.inside ? cwd : (location.root ?? cwd);
    const absolute = (path: string): string => resolve(location.inside ? start : cwd, pathInValue(path) ?? path);
    const settings = { ...input, db_path: input.db_path === undefined ? undefined : absolute(input.db_path) };
    const prompts = start !== location.root || input.force ? await context.openPrompts?.() : undefined;
    const mayDescend = location.root === undefined && !input.here && input.db_path === undefined;
    const root = mayDescend ? await chooseFolder(start, location.top, prompts) : start;
    const created = input.force === true || !existsSync(join(root, CONFIG_FILE));
    const answers = created ? await gatherAnswers(root, location.top, settings, prompts) : undefined;
    if (answers) writeConfig(root, answers);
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
      databases: Object.fromEntries(Object.entries(config.databases).map(([name, { path }]) => [name, path])),
      guesses: answers?.guesses ?? [],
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
