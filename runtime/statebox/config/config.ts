// statebox.yml: its keys, their defaults and their rules.
import { type FieldError, TasukuError } from "../../protocol/errors.ts";
import { requireFormatVersion } from "../../protocol/format-version.ts";
import type { UrlFormat } from "../../protocol/request.ts";
import { ADAPTER_NAMES, ADAPTERS, type AdapterName } from "../adapters/adapters.ts";
import { ORDERS, type Order } from "../adapters/order.ts";
import { nearest } from "./nearest.ts";

export const CONFIG_FILE = "statebox.yml";
export const CONFIG_VERSION = 1;
export const URL_FORMATS: readonly UrlFormat[] = ["path", "file-url", "directory"];
export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;
export const MAX_SAMPLES = 1000;
export const DEFAULT_INCLUDE = [".env", "node_modules"];
export const RESERVED_VARIABLES = ["SANDBOX_ID", "PORT", "PATH", "HOME"];

export interface Config {
  adapter: AdapterName;
  database: { path: string; variables: string[]; format: UrlFormat };
  migrations: { dir: string; apply: string | null; order: Order | null; bookkeepingTables: string[] };
  worktree: { include: string[]; setup: string | null };
  diff: { samples: number };
  provider: { default: string | null; kinds: Record<string, string> };
}

const SECTIONS: Record<string, string[]> = {
  database: ["path", "sandbox_path_env", "url_format"],
  migrations: ["dir", "apply", "order", "bookkeeping_tables"],
  worktree: ["include", "setup"],
  diff: ["samples"],
  provider: ["default", "kinds"],
};
const TOP_KEYS = ["version", "adapter", ...Object.keys(SECTIONS)];
const ALL_KEYS = [...TOP_KEYS, ...Object.entries(SECTIONS).flatMap(([name, keys]) => keys.map((k) => `${name}.${k}`))];

type Mapping = Record<string, unknown>;
const isMapping = (value: unknown): value is Mapping => typeof value === "object" && !!value && !Array.isArray(value);
const pointer = (keys: string[]): string =>
  keys.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

function unknownKeys(mapping: Mapping, known: string[], parent: string[]): FieldError[] {
  return Object.keys(mapping)
    .filter((key) => !known.includes(key))
    .map((key) => {
      // A known key at the wrong depth is a slip of the indentation.
      const elsewhere = ALL_KEYS.find((full) => full.split(".").at(-1) === key);
      const advice = elsewhere
        ? `check the indentation: it belongs at ${elsewhere}`
        : `did you mean ${nearest(key, known)}?`;
      return { path: pointer([...parent, key]), message: `unknown key; ${advice}` };
    });
}

/** Reports every problem at once, each with the path of its key. A key that is null has its default. */
export function decodeConfig(document: unknown): Config {
  const errors: FieldError[] = [];
  const fail = (keys: string[], message: string): undefined => void errors.push({ path: pointer(keys), message });
  const at = (keys: string[]): unknown =>
    keys.reduce((value, key) => (value as Mapping | null | undefined)?.[key], document) ?? undefined;
  const mapping = (...keys: string[]): Mapping => {
    const value = at(keys) ?? {};
    return isMapping(value) ? value : (fail(keys, "must hold keys and values") ?? {});
  };
  const text = (...keys: string[]): string | undefined => {
    const value = at(keys);
    if (value === undefined || (typeof value === "string" && value.trim() && !value.includes("\0"))) return value;
    return fail(keys, typeof value === "string" ? "must not be empty" : "must be text; put it in quotes");
  };
  const texts = (...keys: string[]): string[] | undefined => {
    const value = at(keys);
    if (!Array.isArray(value)) return value === undefined ? undefined : [text(...keys) ?? []].flat();
    return value.flatMap((_, index) => text(...keys, String(index)) ?? []);
  };
  const choice = <T extends string>(choices: readonly T[], ...keys: string[]): T | undefined => {
    const value = text(...keys)
      ?.trim()
      .toLowerCase();
    if (value === undefined) return undefined;
    return choices.find((known) => known === value) ?? fail(keys, `must be one of ${choices.join(", ")}`);
  };
  const count = (max: number, ...keys: string[]): number | undefined => {
    const value = at(keys);
    if (value === undefined) return undefined;
    const isCount = typeof value !== "object" && /^\d+$/.test(String(value)) && Number(value) <= max;
    return isCount ? Number(value) : fail(keys, `must be a whole number up to ${max}`);
  };
  const path = (...keys: string[]): string | undefined =>
    text(...keys)
      ?.trim()
      .replaceAll("\\", "/");

  const version = count(9999, "version") ?? CONFIG_VERSION;
  // A later version may have keys that this one would call unknown.
  try {
    requireFormatVersion(version, CONFIG_VERSION, "the file");
  } catch (error) {
    const { code, message, hint = "Use 1." } = error as TasukuError;
    throw new TasukuError(code, message, {
      errors: [{ path: "/version", message: `${message} ${hint}` }],
      kind: "usage",
    });
  }
  errors.push(...unknownKeys(mapping(), TOP_KEYS, []));
  for (const [name, keys] of Object.entries(SECTIONS)) errors.push(...unknownKeys(mapping(name), keys, [name]));

  const adapter = choice(ADAPTER_NAMES, "adapter") ?? "raw-sqlite";
  const variables = texts("database", "sandbox_path_env") ?? ["DATABASE_URL"];
  if (variables.some((name) => !VARIABLE_NAME.test(name) || RESERVED_VARIABLES.includes(name))) {
    fail(["database", "sandbox_path_env"], `must name variables, and none of ${RESERVED_VARIABLES.join(", ")}`);
  }
  const databasePath = path("database", "path");
  if (/^([a-z][\w+.-]*:|~\/|\$)/i.test(databasePath ?? "")) {
    fail(["database", "path"], "must be the plain path of a SQLite file, without a scheme, ~ or a variable");
  }
  const kinds = Object.keys(mapping("provider", "kinds")).flatMap((kind) => {
    const profile = text("provider", "kinds", kind);
    return profile === undefined ? [] : [[kind, profile] as const];
  });
  const config: Config = {
    adapter,
    database: {
      path: databasePath ?? "",
      variables,
      format: choice(URL_FORMATS, "database", "url_format") ?? ADAPTERS[adapter].urlFormat,
    },
    migrations: {
      dir: path("migrations", "dir") ?? ADAPTERS[adapter].migrationsDir,
      apply: text("migrations", "apply") ?? null,
      order: choice(ORDERS, "migrations", "order") ?? null,
      bookkeepingTables: texts("migrations", "bookkeeping_tables") ?? [],
    },
    worktree: { include: texts("worktree", "include") ?? DEFAULT_INCLUDE, setup: text("worktree", "setup") ?? null },
    diff: { samples: count(MAX_SAMPLES, "diff", "samples") ?? 5 },
    provider: { default: text("provider", "default") ?? null, kinds: Object.fromEntries(kinds) },
  };
  if (config.migrations.dir.startsWith("/")) fail(["migrations", "dir"], `must be relative to ${CONFIG_FILE}`);
  if (databasePath === undefined && errors.length === 0) fail(["database", "path"], "is required");
  if (errors.length > 0)
    throw new TasukuError("invalid_config", `${CONFIG_FILE} is not valid.`, { errors, kind: "usage" });
  return config;
}
