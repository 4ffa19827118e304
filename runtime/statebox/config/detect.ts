// Works out the settings that `init` proposes, from what the migration tool's adapter reads in its
// configuration, and from where the project names SQLite files (detection/). It also says which are guesses.
import { existsSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { namesIn } from "../../files/missing.ts";
import type { UrlFormat } from "../../protocol/request.ts";
import type { FurtherDatabase, ToolSettings } from "../adapters/adapter.ts";
import { ADAPTER_NAMES, ADAPTERS, type AdapterName } from "../adapters/adapters.ts";
import { USUAL_MIGRATION_FOLDERS } from "../adapters/sql-runners.ts";
import { isVirtualenv } from "../worktree/packages/virtualenv.ts";
import { DEFAULT_INCLUDE, DEFAULT_VARIABLE } from "./config.ts";
import { suggestName } from "./database-names.ts";
import { chooseMain, type Evidence, furtherMentions, gatherEvidence, mentionOf } from "./detection/databases.ts";
import { foldersUpTo } from "./detection/mentions.ts";
import { DOTENV_FILES, readDotenvFiles } from "./dotenv.ts";

const OTHER_SERVER = /^(postgres|mysql|mariadb|mongodb|redis|sqlserver|mssql)[\w+]*:/i;

export interface Detected {
  /** Empty if nothing points to a database, and several if nothing tells them apart. */
  databases: string[];
  /** Null if the app reads none. */
  variable: string | null;
  format: UrlFormat;
  migrationsDir: string;
  apply: string | null;
  bookkeepingTables: string[];
  include: string[];
  furtherDatabases: Record<string, FurtherDatabase>;
  /** Templates by name. */
  variables: Record<string, string>;
  /** For each value that is a guess, what it rests on, by its key in statebox.yml. */
  guesses: Record<string, string | undefined>;
}

export function detectAdapter(root: string): AdapterName {
  return ADAPTER_NAMES.find((name) => ADAPTERS[name].detect(root) !== undefined) ?? "raw-sqlite";
}

/** As statebox.yml should hold it: relative, unless it lies outside the repository. */
export function portablePath(root: string, top: string, path: string): string {
  if (relative(top, path).startsWith("../")) return path;
  const fromRoot = relative(root, path);
  return fromRoot.startsWith("../") ? fromRoot : `./${fromRoot}`;
}

/** `database` is the main one, if that is settled. */
export function detectProject(root: string, top: string, adapter: AdapterName, database?: string): Detected {
  const detected = ADAPTERS[adapter].detect(root);
  const tool = detected ?? {};
  const evidence = gatherEvidence(root, top, tool);
  const { candidates, doubt } = chooseMain(root, tool, evidence);
  const main = database ?? candidates[0];
  const variable = chooseVariable(root, tool, evidence, main);
  const further = findFurther(root, tool, evidence, main);

  const usual = [ADAPTERS[adapter].migrationsDir, ...USUAL_MIGRATION_FOLDERS];
  const folder = tool.migrationsDir ?? usual.find((name) => existsSync(join(root, name)));
  // A tool that was found has told its folder, or uses its default.
  const folderDoubt = folder ? "it has the usual name" : "no folder of migrations was found";
  return {
    databases: candidates,
    variable: variable.name,
    format: tool.format ?? variable.format ?? ADAPTERS[adapter].urlFormat,
    migrationsDir: relative(root, resolve(root, folder ?? ADAPTERS[adapter].migrationsDir)) || ".",
    apply: tool.apply ?? null,
    include: [...new Set([...DEFAULT_INCLUDE, ...ignoredNeeds(root, top), ...(tool.include ?? [])])],
    bookkeepingTables: tool.bookkeepingTables ?? [],
    furtherDatabases: further.databases,
    variables: tool.variables ?? {},
    guesses: {
      adapter: detected ? undefined : "no migration tool was recognised",
      "database.path": doubt,
      "database.sandbox_path_env": variable.doubt,
      ...further.guesses,
      "migrations.dir": detected ? undefined : folderDoubt,
    },
  };
}

function chooseVariable(
  root: string,
  tool: ToolSettings,
  { mentions }: Evidence,
  main: string | undefined,
): { name: string | null; format?: UrlFormat | undefined; doubt?: string | undefined } {
  const settingOf = (name: string | null) => mentions.find(({ variable }) => variable?.name === name);
  if (tool.variable !== undefined) return { name: tool.variable, format: settingOf(tool.variable)?.variable?.format };
  const { variable, source } = (main && mentionOf(mentions, main)) || {};
  if (variable) return { ...variable, doubt: source && `${source} has it beside the database's path` };
  const usual = settingOf(DEFAULT_VARIABLE);
  if ((usual && existsSync(usual.path)) || OTHER_SERVER.test(readDotenvFiles(root).get(DEFAULT_VARIABLE) ?? "")) {
    return { name: null, doubt: `no variable names the database, and ${DEFAULT_VARIABLE} leads to another` };
  }
  return { name: DEFAULT_VARIABLE, format: usual?.variable?.format, doubt: "no variable names the database" };
}

function findFurther(
  root: string,
  tool: ToolSettings,
  evidence: Evidence,
  main: string | undefined,
): { databases: Detected["furtherDatabases"]; guesses: Detected["guesses"] } {
  const databases: Detected["furtherDatabases"] = {};
  // A tool may allow a name that statebox.yml does not, such as main.
  for (const [name, database] of Object.entries(tool.databases ?? {})) {
    databases[suggestName(name, Object.keys(databases))] = database;
  }
  const guesses: Detected["guesses"] = {};
  const known = [...Object.values(databases).map(({ path }) => resolve(root, path)), ...(main ? [main] : [])];
  for (const { path, variable, source } of furtherMentions(root, evidence, known)) {
    // A missing file of the main one's name is the main one, read from another folder.
    if (!existsSync(path) && (variable?.name === DEFAULT_VARIABLE || basename(path) === basename(main ?? ""))) continue;
    const name = suggestName(path, Object.keys(databases));
    const variables = variable ? [variable.name] : [];
    databases[name] = { path: relative(root, path), variables, format: variable?.format ?? "path" };
    guesses[`databases.${name}`] = source && `${source} names it`;
  }
  return { databases, guesses };
}

/** Dotenv files and installed packages. A package of a monorepo finds some of them in the folders above it. */
function ignoredNeeds(root: string, top: string): string[] {
  const isNode = existsSync(join(root, "package.json"));
  const isPython = ["pyproject.toml", "requirements.txt", "setup.py"].some((name) => existsSync(join(root, name)));
  const paths = foldersUpTo(root, top).flatMap((folder) => {
    const present = [...DOTENV_FILES, ...(isNode ? ["node_modules"] : [])].map((name) => join(folder, name));
    const environments = folder === root || isPython ? namesIn(folder).map((name) => join(folder, name)) : [];
    return [...present.filter(existsSync), ...environments.filter(isVirtualenv)];
  });
  // setuptools keeps an editable install's metadata beside the code.
  const hasEggInfo = [root, join(root, "src")].flatMap(namesIn).some((name) => name.endsWith(".egg-info"));
  return [...paths.map((path) => relative(root, path)), ...(hasEggInfo ? ["*.egg-info"] : [])];
}
