// Works out the settings that `init` proposes, from the project's dotenv files, its migration tool's
// configuration (which the adapter reads) and the SQLite files in the usual folders.
import { closeSync, existsSync, openSync, readdirSync, readSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { UrlFormat } from "../../protocol/request.ts";
import type { FurtherDatabase } from "../adapters/adapter.ts";
import { ADAPTER_NAMES, ADAPTERS, type AdapterName } from "../adapters/adapters.ts";
import { DEFAULT_INCLUDE, DEFAULT_VARIABLE, RESERVED_VARIABLES, VARIABLE_NAME } from "./config.ts";
import { DOTENV_FILES, readDotenvFiles, SQLITE_SCHEME } from "./dotenv.ts";

const SQLITE_NAME = /\.(db|sqlite3?|db3)$/i;
const USUAL_FOLDERS = [".", "prisma", "db", "data", "database", "var", "storage", "instance"];

export interface Detected {
  /** The likeliest first. Empty if nothing points to a database. */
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
}

export function detectAdapter(root: string): AdapterName {
  return ADAPTER_NAMES.find((name) => ADAPTERS[name].detect(root) !== undefined) ?? "raw-sqlite";
}

function isSqliteFile(path: string): boolean {
  try {
    const header = Buffer.alloc(15);
    const descriptor = openSync(path, "r");
    const length = readSync(descriptor, header);
    closeSync(descriptor);
    return length === 0 || header.toString() === "SQLite format 3";
  } catch {
    return false;
  }
}

/** The file that a variable's value names, if it looks like a SQLite database. */
export function pathInValue(value: string): string | undefined {
  const [prefix = "", scheme, slashes = ""] = SQLITE_SCHEME.exec(value) ?? /^(file:)(\/*)/i.exec(value) ?? [];
  const rest = value.slice(prefix.length).replace(/\?.*$/s, "");
  if (/^[a-z][\w+.-]*:|^:|\$/i.test(rest)) return undefined;
  if (scheme === undefined) return SQLITE_NAME.test(rest) ? rest : undefined;
  // After sqlite:/// SQLAlchemy reads a relative path, and other drivers an absolute one.
  const isThere = existsSync(`/${rest}`) || (/^[^.][^/]*\/[^/]+\//.test(rest) && existsSync(dirname(`/${rest}`)));
  const isRelative = [0, 2].includes(slashes.length) || (slashes.length === 3 && !/^file/i.test(scheme) && !isThere);
  return rest && !isRelative ? `/${rest}` : rest || undefined;
}

/** As statebox.yml should hold it: relative, unless it lies outside the repository. */
export function portablePath(root: string, top: string, path: string): string {
  if (relative(top, path).startsWith("../")) return path;
  const fromRoot = relative(root, path);
  return fromRoot.startsWith("../") ? fromRoot : `./${fromRoot}`;
}

export function detectProject(root: string, top: string, adapter: AdapterName, database?: string): Detected {
  const tool = ADAPTERS[adapter].detect(root) ?? {};
  const locate = (path: string): string => resolve(root, tool.urlBase ?? ".", path);
  const toolLiteral = tool.path ?? pathInValue(tool.url ?? "");
  const rank = (name: string): number => (name === tool.variable ? 0 : name === DEFAULT_VARIABLE ? 1 : 2);
  const settings = [...readDotenvFiles(root)]
    .filter(([name]) => VARIABLE_NAME.test(name) && !RESERVED_VARIABLES.includes(name))
    .flatMap(([name, value]) => {
      const path = pathInValue(value);
      return path ? [{ name, value, path: locate(path) }] : [];
    })
    .sort((left, right) => rank(left.name) - rank(right.name));
  const setting =
    settings.find(({ path }) => path === database) ?? settings.find(({ name }) => !database || rank(name) < 2);
  const onDisk = USUAL_FOLDERS.flatMap((folder) => filesIn(join(root, folder))).filter(
    (path) => SQLITE_NAME.test(path) && isSqliteFile(path),
  );
  const fromTool = toolLiteral && locate(toolLiteral);
  const named = tool.variable === null ? (fromTool ?? setting?.path) : (setting?.path ?? fromTool);

  const usual = [ADAPTERS[adapter].migrationsDir, "migrations", "db/migrations"];
  const found =
    tool.migrationsDir ?? usual.find((folder) => existsSync(join(root, folder))) ?? ADAPTERS[adapter].migrationsDir;
  const migrationsDir = relative(root, resolve(root, found)) || ".";
  const dotenvFiles = DOTENV_FILES.filter((name) => existsSync(join(root, name)));
  const formatInUse = setting && (/^file:/i.test(setting.value) ? "file-url" : "path");
  return {
    databases: named ? [named] : onDisk,
    variable: tool.variable === undefined ? (setting?.name ?? DEFAULT_VARIABLE) : tool.variable,
    format: tool.format ?? formatInUse ?? ADAPTERS[adapter].urlFormat,
    migrationsDir,
    apply: tool.apply ?? null,
    include: [...new Set([...DEFAULT_INCLUDE, ...dotenvFiles, ...hoistedModules(root, top), ...(tool.include ?? [])])],
    bookkeepingTables: tool.bookkeepingTables ?? [],
    furtherDatabases: tool.databases ?? {},
    variables: tool.variables ?? {},
  };
}

function filesIn(folder: string): string[] {
  try {
    return readdirSync(folder)
      .sort()
      .map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** A package of a monorepo finds some of its dependencies in the folders above it. */
function hoistedModules(root: string, top: string): string[] {
  const found: string[] = [];
  for (let folder = root; folder.length > top.length && existsSync(join(root, "package.json")); ) {
    folder = dirname(folder);
    if (existsSync(join(folder, "node_modules"))) found.push(relative(root, join(folder, "node_modules")));
  }
  return found;
}
