// A project's settings as the rest of statebox uses them, with every default filled in. schema.ts
// says what statebox.yml may hold, and decode.ts turns that into a `Config`. They are separate files
// so that `--help` and `--version` don't have to load TypeBox.
import type { UrlFormat } from "../../protocol/request.ts";
import type { AdapterName } from "../adapters/adapters.ts";
import type { Order } from "../adapters/order.ts";

export { URL_FORMATS } from "../../changes/database-location.ts";

export const CONFIG_FILE = "statebox.yml";
export const CONFIG_VERSION = 1;
export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;
export const MAX_SAMPLES = 1000;
export const DEFAULT_SAMPLES = 5;
export const DEFAULT_CHECK_TIMEOUT = 1800;
export const DEFAULT_VARIABLE = "DATABASE_URL";
export const DEFAULT_INCLUDE = [".env", "node_modules"];
export const RESERVED_VARIABLES = ["SANDBOX_ID", "PORT", "PATH", "HOME"];

export interface DatabaseConfig {
  path: string;
  /** The environment variables in which the app finds the database. */
  variables: string[];
  format: UrlFormat;
}

export interface Config {
  adapter: AdapterName;
  database: DatabaseConfig;
  /** The other databases, by name. */
  databases: Record<string, DatabaseConfig>;
  /** More variables for a sandbox, each with its template. */
  variables: Record<string, string>;
  migrations: { dir: string; apply: string | null; order: Order | null; bookkeepingTables: string[] };
  worktree: { include: string[]; setup: string | null; spares: number };
  /** Each check's shell command, by name. */
  checks: Record<string, string>;
  /** In seconds, for each check. */
  checkTimeout: number;
  diff: { samples: number };
  checkpoints: { auto: boolean };
  confine: boolean;
  storage: { compact: boolean };
  provider: { default: string | null; kinds: Record<string, string> };
}
