// Turns a parsed statebox.yml into a `Config`: checks it against the schema and fills in defaults.
import { type FieldError, TasukuError } from "../../protocol/errors.ts";
import { requireFormatVersion } from "../../protocol/format-version.ts";
import type { Adapter } from "../adapters/adapter.ts";
import { ADAPTERS } from "../adapters/adapters.ts";
import { findCheckProblems } from "./checks.ts";
import {
  CONFIG_FILE,
  CONFIG_VERSION,
  type Config,
  type DatabaseConfig,
  DEFAULT_CHECK_TIMEOUT,
  DEFAULT_INCLUDE,
  DEFAULT_SAMPLES,
  DEFAULT_VARIABLE,
} from "./config.ts";
import { findConflicts } from "./conflicts.ts";
import { ConfigFile } from "./schema.ts";
import { findProblems, normalize } from "./validate.ts";

/** Reports every problem at once, each with the path of its key. A key that is null has its default. */
export function decodeConfig(document: unknown): Config {
  const file = normalize(ConfigFile, document ?? {});
  // This comes first: a later version may have keys that this one would call unknown.
  const { version } = file as { version?: unknown };
  if (Number.isInteger(version)) checkVersion(version as number);
  refuseProblems(findProblems(ConfigFile, file));
  const config = withDefaults(file as ConfigFile);
  refuseProblems([...findConflicts(config), ...findCheckProblems(document)]);
  return config;
}

function refuseProblems(errors: FieldError[]): void {
  if (errors.length === 0) return;
  throw new TasukuError("invalid_config", `${CONFIG_FILE} is not valid.`, { errors, kind: "usage" });
}

function checkVersion(version: number): void {
  try {
    requireFormatVersion(version, CONFIG_VERSION, "the file");
  } catch (error) {
    const { code, message, hint = `Use ${CONFIG_VERSION}.` } = error as TasukuError;
    const errors: FieldError[] = [{ path: "/version", message: `${message} ${hint}` }];
    throw new TasukuError(code, message, { errors, kind: "usage" });
  }
}

/** The file may have been written on Windows. */
const cleanPath = (path: string): string => path.trim().replaceAll("\\", "/");

function databaseConfig(keys: ConfigFile["database"], adapter: Adapter, defaultVariables: string[]): DatabaseConfig {
  return {
    path: cleanPath(keys.path),
    variables: keys.sandbox_path_env ?? defaultVariables,
    format: keys.url_format ?? adapter.urlFormat,
  };
}

function withDefaults(file: ConfigFile): Config {
  const { adapter = "raw-sqlite", migrations = {}, worktree = {}, diff = {}, provider = {} } = file;
  return {
    adapter,
    database: databaseConfig(file.database, ADAPTERS[adapter], ADAPTERS[adapter].variables ?? [DEFAULT_VARIABLE]),
    databases: Object.fromEntries(
      Object.entries(file.databases ?? {}).map(([name, keys]) => [name, databaseConfig(keys, ADAPTERS[adapter], [])]),
    ),
    variables: file.variables ?? {},
    migrations: {
      dir: cleanPath(migrations.dir ?? ADAPTERS[adapter].migrationsDir),
      apply: migrations.apply ?? null,
      order: migrations.order ?? null,
      bookkeepingTables: migrations.bookkeeping_tables ?? [],
    },
    worktree: {
      include: worktree.include ?? DEFAULT_INCLUDE,
      setup: worktree.setup ?? null,
      spares: worktree.spares ?? 0,
    },
    checks: file.checks ?? {},
    checkTimeout: file.check_timeout ?? DEFAULT_CHECK_TIMEOUT,
    diff: { samples: diff.samples ?? DEFAULT_SAMPLES },
    checkpoints: { auto: file.checkpoints?.auto ?? true },
    confine: file.confine ?? false,
    storage: { compact: file.storage?.compact ?? false },
    provider: { default: provider.default ?? null, kinds: provider.kinds ?? {} },
  };
}
