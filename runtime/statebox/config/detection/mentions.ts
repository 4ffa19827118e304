// Finds the places where a project names a SQLite file: its dotenv files, its configuration and its code.
// Nothing is run. A string counts if it leads to a file with SQLite's header, so other strings are not
// mistaken for it. Only a dotenv file may name a database that does not exist yet.
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { namesIn, textOf } from "../../../files/missing.ts";
import type { UrlFormat } from "../../../protocol/request.ts";
import { CONFIG_FILE, RESERVED_VARIABLES, VARIABLE_NAME } from "../config.ts";
import { readDotenvFiles } from "../dotenv.ts";
import { isSqliteFile, SQLITE_NAME } from "./project-files.ts";
import { pathInValue } from "./values.ts";

export interface Mention {
  /** Absolute. */
  path: string;
  /** The variable that holds the location, and how it spells it. */
  variable?: { name: string; format: UrlFormat } | undefined;
  /** The file that names it, from the project's folder. Undefined for the dotenv files. */
  source?: string | undefined;
}

const CONFIGURATION =
  /\.(jsonc?|ya?ml|toml|ini|conf|cfg|properties)$|^\.env\.(example|sample|template|dist)$|^\.envrc$/;
const CODE = /\.([cm]?[jt]s|py|rb|go|php|rs|exs?)$/;
const NOT_THE_APP = /(^|[._-])(test|spec|lock|prod|production|staging|compose)[._-]/;
const MAX_READ_FILES = 500;
const MAX_FILE_BYTES = 200_000;

const COMMENT_LINE = /^[ \t]*(#|\/\/|;|\/?\*).*/gm;
const QUOTED = /(["'`])([^"'`\n]{1,300})\1/g;
/** In a configuration file, also what follows a key without quotes. */
const QUOTED_OR_BARE = new RegExp(
  `${QUOTED.source}|[=:][^\\S\\n]*([^\\s"'\`{[][^\\s;,]{0,300})(?=[ \\t]*(?:[#;\\r\\n]|$))`,
  "g",
);
/** Reading a variable in JavaScript, Python, Ruby, Go, PHP or Rust, and then the sign that starts its default. */
const VARIABLE_WITH_DEFAULT =
  /\b(?:env|environ|getenv|environ\.get|env\.fetch|env::var)(?:\.|[[(]\s*["'])([A-Z][A-Z\d_]*)\b(?:["']\s*,|["'\])\s]*(?:\|\||\?|or\b|\{|\.unwrap_or))/gi;
const NAMES_DATABASE = /DB|DATABASE|SQL|DSN/;
const NAMES_FOLDER = /(^|_)(DIR|DIRECTORY|FOLDER|HOME|ROOT)$|^(DATA|STORAGE)_PATH$/;
const NAMES_SOMETHING_ELSE = /_(HOST|PORT|USER|USERNAME|PASSWORD|TOKEN|CLIENT|DRIVER|TYPE|CONNECTION|NAME)$/;

const formatOf = (value: string): UrlFormat => (/^file:/i.test(value) ? "file-url" : "path");

/** `root` and the folders above it up to `top`, nearest first. */
export function foldersUpTo(root: string, top: string): string[] {
  return root.length > top.length ? [root, ...foldersUpTo(dirname(root), top)] : [root];
}

function expand(value: string, variables: Map<string, string>): string {
  return value
    .replace(/^~(?=\/)/, homedir())
    .replace(/\$\{?(\w+)\}?/g, (whole, name: string) => variables.get(name) ?? whole);
}

/** `base` is the folder that the migration tool starts a relative path from. */
export function mentionsInDotenv(root: string, top: string, base: string): Mention[] {
  const seen = new Set(RESERVED_VARIABLES);
  // A package of a monorepo often loads the dotenv file at the top.
  return foldersUpTo(root, top).flatMap((folder) => {
    const variables = readDotenvFiles(folder);
    const known = new Map([["HOME", homedir()], ["PWD", folder], ...variables]);
    return [...variables].flatMap(([name, written]) => {
      if (!VARIABLE_NAME.test(name) || seen.has(name)) return [];
      seen.add(name);
      const found = mentionsInVariable(name, expand(written, known), [base, root, folder]);
      return folder === root ? found : found.filter(({ path }) => existsSync(path));
    });
  });
}

function mentionsInVariable(name: string, value: string, bases: string[]): Mention[] {
  if (value === "") return [];
  const evident = pathInValue(value);
  const places = bases.map((base) => resolve(base, evident ?? value.replace(/\?.*$/s, "")));
  const [nearest = ""] = places;
  const path = places.find(isSqliteFile) ?? (evident && isUnwritten(nearest) ? nearest : undefined);
  if (path) return [{ path, variable: { name, format: formatOf(value) } }];
  if (!NAMES_FOLDER.test(name) && !NAMES_DATABASE.test(name)) return [];
  const inside = places.flatMap((folder) => namesIn(folder).map((entry) => join(folder, entry)));
  const databases = new Set(inside.filter((file) => SQLITE_NAME.test(file) && isSqliteFile(file)));
  return [...databases].map((file) => ({ path: file, variable: { name, format: "directory" } }));
}

const isUnwritten = (path: string): boolean => !existsSync(path) || statSync(path).size === 0;

/** `onDisk` are the project's SQLite files, which code may name in pieces, as in join(folder, "app.db"). */
export function mentionsInFiles(root: string, files: string[], onDisk: string[]): Mention[] {
  const named = (pattern: RegExp): string[] => files.filter((file) => pattern.test(basename(file)));
  const isRead = (file: string): boolean =>
    basename(file) !== CONFIG_FILE &&
    !NOT_THE_APP.test(basename(file)) &&
    existsSync(file) &&
    statSync(file).size <= MAX_FILE_BYTES;
  const read = [CONFIGURATION, CODE].flatMap((kind) => named(kind).filter(isRead).slice(0, MAX_READ_FILES));
  return read.flatMap((file) => {
    const isCode = CODE.test(file);
    const text = textOf(file).replace(COMMENT_LINE, "");
    return [...text.matchAll(isCode ? QUOTED : QUOTED_OR_BARE)].flatMap(({ 2: quoted, 3: bare, index }) => {
      const value = quoted ?? bare ?? "";
      const path = fileNamedBy(value, isCode, [root, dirname(file)], onDisk);
      if (path === undefined || isForOtherEnvironment(text.slice(0, index))) return [];
      const before = text.slice(Math.max(0, index - 200), index);
      const variable = basename(file).startsWith(".env") ? keyBefore(before, value) : variableBefore(before, value);
      return { path, variable, source: relative(root, file) };
    });
  });
}

/** A knexfile and the like have a section for each environment. The last heading before a string is its own. */
function isForOtherEnvironment(before: string): boolean {
  const headings = [
    ...before.matchAll(
      /\b(?:(development|dev|default|local)|test|testing|staging|production)["']?\s*(?::\s*[{\n]|\])/g,
    ),
  ];
  return headings.length > 0 && headings.at(-1)?.[1] === undefined;
}

function fileNamedBy(value: string, isCode: boolean, bases: string[], onDisk: string[]): string | undefined {
  const evident = pathInValue(value);
  // Code has too many strings to try each as a path.
  const mayBePath = !isCode || evident !== undefined || /^[\w.]+\/[\w./-]+$/.test(value);
  const written = evident ?? value;
  const direct = mayBePath ? bases.map((base) => resolve(base, written)).find(isSqliteFile) : undefined;
  if (direct) return direct;
  // The start may be computed, as in f"{BASE_DIR}/app.db" or __DIR__ . "/../app.db". A whole path elsewhere is another file.
  const end = written.replace(/\?.*$/s, "").replace(/^.*(?:[})%]s?|\.\.)\/|^\.\/|^\/(?=[^/]*$)/, "");
  const [only, second] = onDisk.filter((path) => path.endsWith(`/${end}`));
  return second === undefined ? only : undefined;
}

function keyBefore(before: string, value: string): Mention["variable"] {
  const name = /([A-Za-z_]\w*)\s*=?\s*$/.exec(before)?.[1];
  if (name === undefined || RESERVED_VARIABLES.includes(name)) return undefined;
  return { name, format: /^sqlite/i.test(value) ? "sqlite-url" : formatOf(value) };
}

/** The variable whose default `value` is, as in process.env.DB_PATH || join(folder, "app.db"). */
function variableBefore(before: string, value: string): Mention["variable"] {
  const last = [...before.matchAll(VARIABLE_WITH_DEFAULT)].at(-1);
  const name = last?.[1] ?? "";
  if (!last || !NAMES_DATABASE.test(name) || NAMES_FOLDER.test(name) || NAMES_SOMETHING_ELSE.test(name))
    return undefined;
  const between = before.slice(last.index + last[0].length);
  // The default has ended at a semicolon, at a line that does not go on with it, or at a comma outside its brackets.
  const outer = between.replace(/\((?:[^()]|\([^()]*\))*\)/g, "").replace(/\(.*/s, "");
  if (/;|[^\s\\(,|?+]\s*\n\s*[^\s?:|.+]/.test(between) || /[,)]/.test(outer)) return undefined;
  const spelled = between + value;
  if (/sqlite3?(\+\w+)?:\//i.test(spelled)) return { name, format: "sqlite-url" };
  return { name, format: /(^|["'`\s])file:/.test(spelled) ? "file-url" : "path" };
}
