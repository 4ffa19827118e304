// What statebox needs to know about a migration tool. Each supported tool implements `Adapter` in
// one file of this folder. The rest of statebox asks through adapters.ts and names no tool.
import type { Connection } from "../../database/connection.ts";
import type { UrlFormat } from "../../protocol/request.ts";

export interface Migration {
  /** From the top of the repository. */
  path: string;
  /** From `migrations.dir`. */
  pathInFolder: string;
  /** What its tool calls it. Migrations are ordered by this. */
  name: string;
}

export interface MigrationOnDisk extends Migration {
  /** Its absolute path in the checkout that the command ran in. */
  file: string;
}

/** What a tool's history held before and after its command. */
export interface Records {
  before: string[];
  after: string[];
}

/** From the best news to the worst. "unmatched": the tool added records, under names that we do not know. */
export const OUTCOMES = ["ran", "had", "unmatched", "skipped"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** How a tool records what it has run. We know this much also of tools that have no adapter. */
export interface Tool {
  /** Its name in messages. */
  title: string;
  /**
   * The tables that it keeps for itself, its history first. No app may plausibly use these names.
   * List them in database/bookkeeping.ts too.
   */
  bookkeepingTables: string[];
  /**
   * Which migrations a database has had: for each, its name, file name, number or SHA-256.
   * Undefined if the database has no history of this tool. `known` are those in the folder.
   */
  applied?(db: Connection, known: MigrationOnDisk[]): string[] | undefined;
  /** Set if `applied` gives only the highest number, and the tool runs whatever is above it. */
  keepsOnlyLatest?: true;
  /** For a history that is no list of migrations: what became of each of the `planned`, by its path. */
  judge?(records: Records, planned: MigrationOnDisk[], known: MigrationOnDisk[]): Map<string, Outcome>;
  /** Whether the tables show a run that began and did not end. */
  wasInterrupted?(db: Connection): boolean;
}

/** A database besides the main one. */
export interface FurtherDatabase {
  /** From the project's folder. */
  path: string;
  /** The environment variables in which the app finds it. Empty if it opens the path. */
  variables: string[];
  format: UrlFormat;
}

/** What a tool's configuration says, as far as can be told without running it. */
export interface ToolSettings {
  /** The environment variable that holds the database's location. Null if the app reads none. */
  variable?: string | null | undefined;
  /** What that variable must hold, if the configuration settles it. */
  format?: UrlFormat | undefined;
  /** The database's file from the project's folder, where the tool's own rules give it. Wins over `url`. */
  path?: string | undefined;
  /** The location, if it is written out. */
  url?: string | undefined;
  /** The folder that a relative location starts from, if that is not the project's. */
  urlBase?: string | undefined;
  migrationsDir?: string | undefined;
  /** For `migrations.apply`, if the adapter's own command does not suit this project. */
  apply?: string | undefined;
  /** For `migrations.bookkeeping_tables`, if the project has renamed the tool's tables. */
  bookkeepingTables?: string[] | undefined;
  /** For `databases`, by name. */
  databases?: Record<string, FurtherDatabase> | undefined;
  /** For `variables`: templates by name. */
  variables?: Record<string, string> | undefined;
  /** For `worktree.include`: ignored files that the tool needs. */
  include?: string[] | undefined;
}

/** A rehearsal whose command has exited 0. */
export interface FinishedRun {
  command: string;
  /** The end of what it printed, or nothing if that went to the terminal. */
  output: string;
  /** The migrated database, as a file that nothing writes to. */
  result: string;
  isBookkeeping(table: string): boolean;
  /** An unused path for a database that is thrown away afterwards. */
  scratchPath(name: string): string;
  /** Runs the command again, without a terminal, on the database at `path`. */
  migrate(path: string): Promise<unknown>;
}

export interface Adapter extends Tool {
  /** The default of `migrations.apply`. Null where statebox runs the SQL files itself. */
  command: string | null;
  /** The default of `migrations.dir`. */
  migrationsDir: string;
  /** The default of `database.url_format`. */
  urlFormat: UrlFormat;
  /** The default of `database.sandbox_path_env`, if that is not DATABASE_URL. */
  variables?: string[];
  /** Set if `migrations.dir` holds much else, so that a SQL file there is no misplaced migration. */
  sharesFolder?: true;
  /** Set if each migration names those that come before it, so that names and numbers decide nothing. */
  ordersByDependency?: true;
  /** For `init`: the tool's settings, or undefined if the project in `root` does not use it. */
  detect(root: string): ToolSettings | undefined;
  /**
   * The name of the migration at `path`, or undefined if that file is none. `path` and its
   * `neighbours` start from `migrations.dir`. `command` is the one in effect.
   */
  migrationName(path: string, context: { neighbours: string[]; command: string | null }): string | undefined;
  /** For a history that `judge` reads: the same tool, in a project that has renamed that table. */
  withHistoryIn?(table: string): Tool;
  /** Whether `command` takes the schema from the app's code, and runs no migration file. */
  ignoresFiles?(command: string): boolean;
  /** Patterns, from the project in `root`, for the files that describe the schema besides the migrations. */
  modelFiles?(root: string): string[];
  /** Patterns, from the project in `root`, for SQLite files that the tool makes and that hold no data to keep. */
  throwawayDatabases?(root: string): string[];
  /** For a tool that can exit 0 with its work undone: one line for each thing that is missing. */
  findUnfinished?(run: FinishedRun): Promise<string[]>;
}
