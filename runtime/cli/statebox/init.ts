import { realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { checkDatabase } from "../../database/check.ts";
import type { Code } from "../../protocol/codes/catalog.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { UrlFormat } from "../../protocol/request.ts";
import { ADAPTER_NAMES, type AdapterName } from "../../statebox/adapters/adapters.ts";
import { CONFIG_FILE, type Config, RESERVED_VARIABLES, VARIABLE_NAME } from "../../statebox/config/config.ts";
import { detectAdapter, detectProject, pathInValue, portablePath } from "../../statebox/config/detect.ts";
import { type Answers, ignoreOwnFiles, writeConfig } from "../../statebox/config/init.ts";
import { locate, openProject, refusal } from "../../statebox/project.ts";
import { colors, visible } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, createReporter, type Flags, hasTerminal, note, readConfig } from "./context.ts";
import { nextSteps } from "./format.ts";

interface InitFlags extends Flags {
  nonInteractive?: boolean;
  adapter?: AdapterName;
  dbPath?: string;
  dbEnv?: string;
  urlFormat?: UrlFormat;
  here?: boolean;
  force?: boolean;
}

const usage = (code: Code, message: string, hint: string): TasukuError =>
  new TasukuError(code, message, { hint, kind: "usage" });

export default async function init(flags: InitFlags): Promise<void> {
  const location = await locate(process.cwd());
  const cwd = realpathSync(process.cwd());
  const root = flags.here && !location.inside ? cwd : (location.root ?? cwd);
  const given =
    flags.dbPath === undefined
      ? undefined
      : resolve(location.inside ? root : cwd, pathInValue(flags.dbPath) ?? flags.dbPath);
  const created = root !== location.root || flags.force === true;
  if (created) writeConfig(root, await gatherAnswers(root, location.top, given, flags));
  const config = await readConfig(root);
  if (!created) refuseOtherSettings(root, config, given, flags);
  const project = openProject({ ...location, root }, config, createReporter(flags));
  const ignored = ignoreOwnFiles(root, project.database);

  const path = join(root, CONFIG_FILE);
  const { adapter, database, migrations } = config;
  const result = {
    config_path: path,
    created,
    adapter,
    db_path: project.database,
    sandbox_path_env: database.variables,
    gitignore_added: ignored,
  };
  answer(flags, result, () => {
    const { dim } = colors(process.stdout);
    const isNew = !statSync(project.database, { throwIfNoEntry: false });
    const rows = [
      ["adapter", adapter],
      ["database", `${database.path}${isNew ? " (not there yet: sandboxes start empty)" : ""}`],
      ["variable", database.variables.join(", ")],
      ["migrations", migrations.dir],
    ].map(([name = "", value = ""]) => [dim(name), visible(value)]);
    return `${created ? "Wrote" : "Kept"} ${visible(path)}\n${renderTable(rows, { indent: "  " })}`;
  });
  if (flags.json) return;
  note(
    `\n${nextSteps(
      [
        ["Run an agent", "statebox agent run -- COMMAND"],
        ["Or work by hand", "statebox sandbox create --name NAME"],
      ],
      colors(process.stderr),
    )}`,
  );
}

function refuseOtherSettings(
  root: string,
  { adapter, database }: Config,
  given: string | undefined,
  flags: InitFlags,
): void {
  const differences = [
    flags.adapter && flags.adapter !== adapter && `adapter ${adapter}`,
    given && given !== resolve(root, database.path) && `database ${database.path}`,
    flags.dbEnv && !database.variables.includes(flags.dbEnv) && `variable ${database.variables.join(", ")}`,
    flags.urlFormat && flags.urlFormat !== database.format && `url_format ${database.format}`,
  ].filter(Boolean);
  if (differences.length === 0) return;
  const hint = "Edit it, replace it with --force, or make this folder a project of its own with --here.";
  throw refusal("config_exists", `${join(root, CONFIG_FILE)} exists already, with ${differences.join(" and ")}.`, hint);
}

async function gatherAnswers(root: string, top: string, given: string | undefined, flags: InitFlags): Promise<Answers> {
  if (!flags.nonInteractive && !flags.json && !hasTerminal() && given === undefined) {
    throw usage("no_terminal", "init asks questions, and there is no terminal.", "Pass --non-interactive.");
  }
  const prompts = flags.nonInteractive || flags.json || !hasTerminal() ? undefined : await import("@clack/prompts");
  const output = process.stderr;
  const answered = <T>(value: T | symbol): T => {
    if (typeof value === "symbol") throw refusal("declined", "Stopped, with nothing written.");
    return value;
  };
  const ask = async (
    message: string,
    initialValue: string,
    validate: (value?: string) => string | undefined,
  ): Promise<string> =>
    prompts ? answered<string>(await prompts.text({ message, initialValue, validate, output })).trim() : initialValue;

  let adapter = flags.adapter ?? detectAdapter(root);
  if (prompts && !flags.adapter) {
    const options = ADAPTER_NAMES.map((value) => ({ value, label: value }));
    adapter = answered<AdapterName>(
      await prompts.select({ message: "What applies your migrations?", options, initialValue: adapter, output }),
    );
  }
  const found = detectProject(root, top, adapter).databases.map((path) => portablePath(root, top, path));
  if (given === undefined && !prompts && found.length !== 1) {
    const message =
      found.length === 0 ? "No SQLite database was found." : `Several databases were found: ${found.join(", ")}.`;
    throw usage("database_unknown", message, "Name it with --db-path. It need not exist yet.");
  }
  const problem = (typed = ""): string | undefined => databaseProblem(resolve(root, typed.trim()));
  const database = given ?? resolve(root, await ask("Where is the SQLite database?", found[0] ?? "./dev.db", problem));
  const unusable = databaseProblem(database);
  if (unusable) throw usage("not_a_database", unusable, "Name the SQLite file with --db-path.");

  const detected = detectProject(root, top, adapter, database);
  const badName = (name = ""): string | undefined =>
    VARIABLE_NAME.test(name.trim()) && !RESERVED_VARIABLES.includes(name.trim())
      ? undefined
      : `"${name}" can't be the database's variable.`;
  const variable =
    flags.dbEnv?.trim() ?? (await ask("In which variable does the app find it?", detected.variable, badName));
  const invalid = badName(variable);
  if (invalid) throw usage("invalid_name", invalid, "Give a name such as DATABASE_URL.");
  return {
    adapter,
    database: {
      path: portablePath(root, top, database),
      variables: [variable],
      format: flags.urlFormat ?? detected.format,
    },
    migrations: { dir: detected.migrationsDir, apply: detected.apply },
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
