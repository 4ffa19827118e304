// Finds the SQLite databases in a Django project's settings, for `init`.
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { FurtherDatabase, ToolSettings } from "./adapter.ts";
import { assigned, FROM_ENVIRONMENT, formatByName, readPython } from "./python.ts";
import { existing, isFile, leadingExpression, stringsIn, valueOfKey } from "./tool-config.ts";

interface DjangoSettings {
  main: Pick<ToolSettings, "path" | "url" | "variable" | "format">;
  /** By alias. */
  further: Record<string, FurtherDatabase>;
  /** The settings that each developer keeps out of git. */
  localFiles: string[];
}

const LOCAL_FILES = ["local_settings.py", "settings_local.py", "local.py"];
/** Where settings that are split over several files usually keep those for development. */
const SPLIT_FILES = ["__init__.py", "development.py", "dev.py", "local.py", "base.py", "common.py"];

/** `folder` is the one that holds manage.py. */
export function readDjangoSettings(root: string, folder: string): DjangoSettings {
  const [, module = "settings"] =
    /DJANGO_SETTINGS_MODULE["']\s*(?:,|\]\s*=)\s*["']([\w.]+)/.exec(readPython(root, folder, "manage.py")) ?? [];
  const stem = join(folder, ...module.split("."));
  const home = isFile(join(root, `${stem}.py`)) ? dirname(stem) : stem;
  const inHome = (names: string[]): string[] => names.map((name) => join(home, name));
  const files = existing(root, [`${stem}.py`, ...inHome(SPLIT_FILES)]).map((file) => join(root, file));
  const databases = files.map((file) => assigned(readPython(file), "DATABASES")).find(Boolean) ?? "";

  const settings: DjangoSettings = { main: {}, further: {}, localFiles: existing(root, inHome(LOCAL_FILES)) };
  const anchors = { root, files };
  for (const [alias, entry] of entriesOf(databases)) {
    const found = locate(entry, anchors);
    if (alias === "default") settings.main = found;
    else if (found.path !== undefined) {
      const variables = found.variable ? [found.variable] : [];
      settings.further[alias] = { path: found.path, variables, format: found.format ?? "path" };
    }
  }
  return settings;
}

/** The keys of a dictionary literal, each with its expression. */
function* entriesOf(dictionary: string): Generator<[string, string]> {
  for (let rest = dictionary; ; ) {
    const [start, key] = /^\s*[{,]\s*["']([\w-]+)["']\s*:\s*/.exec(rest) ?? [];
    if (start === undefined || key === undefined) return;
    const value = leadingExpression(rest.slice(start.length));
    yield [key, value];
    rest = rest.slice(start.length + value.length);
  }
}

interface Anchors {
  root: string;
  /** The settings modules. */
  files: string[];
}

function locate(entry: string, anchors: Anchors): DjangoSettings["main"] {
  const name = valueOfKey(entry, "NAME");
  if (name === undefined) {
    // dj-database-url and django-environ read a URL, by default from DATABASE_URL.
    const variable = FROM_ENVIRONMENT.exec(entry)?.[1];
    const fallback = valueOfKey(entry, "default") ?? "";
    const url = stringsIn(fallback).find((text) => /^sqlite:\/\/\/[^{]+$/.test(text));
    return { variable, format: "sqlite-url", url, path: url ? undefined : fileIn(fallback, anchors) };
  }
  if (!/sqlite|spatialite/.test(valueOfKey(entry, "ENGINE") ?? "")) return {};
  const variable = FROM_ENVIRONMENT.exec(name)?.[1];
  const path = fileIn(name.replace(FROM_ENVIRONMENT, ""), anchors);
  if (variable !== undefined) return { path, variable, format: formatByName(variable) };
  return path === undefined ? {} : { path, variable: null };
}

/** The file that `BASE_DIR / "db.sqlite3"` or the like names, from the project's folder. */
function fileIn(expression: string, anchors: Anchors): string | undefined {
  const path = evaluatePath(expression.replace(/f?(["'])sqlite:\/\/\/(?:\{(.*)\})?(.*)\1/, "$2 $1.$3$1"), anchors);
  if (path === undefined || basename(path) === ":memory:" || stringsIn(expression).length === 0) return undefined;
  return relative(anchors.root, resolve(anchors.root, path));
}

/** Follows constants back to `__file__`, going up for each `.parent` and `dirname`. */
function evaluatePath(expression: string, anchors: Anchors, file = "", seen: string[] = []): string | undefined {
  const parts = stringsIn(expression);
  const code = parts.reduce((rest, part) => rest.replace(part, ""), expression);
  const constant = /\b[A-Z][A-Z_]+\b/.exec(code)?.[0];
  let start = code.includes("__file__") ? file : "";
  if (constant !== undefined) {
    const source = anchors.files.find((candidate) => assigned(readPython(candidate), constant) !== undefined);
    if (source === undefined || seen.includes(constant)) return undefined;
    const value = evaluatePath(assigned(readPython(source), constant) ?? "", anchors, source, [...seen, constant]);
    if (value === undefined) return undefined;
    start = value;
  } else if (start === "" && isAbsolute(parts[0] ?? "")) start = "/";
  const index = /\.parents\[(\d)\]/.exec(code)?.[1];
  const levels = (code.match(/\.parent\b|\bdirname\(/g)?.length ?? 0) + (index ? Number(index) + 1 : 0);
  return join(start, "../".repeat(levels), ...parts);
}
