// Plain SQL files, which statebox runs itself: git tells which are new, so no table records them.
// With `migrations.apply`, this is also the adapter for any tool that has none of its own.
import type { Adapter } from "./adapter.ts";
import { isRollback } from "./rollbacks.ts";
import { detectSqlRunner } from "./sql-runners.ts";

const SQL_FILE = /^[^./][^/]*\.sql$/i;
/** A folder for each migration, as Diesel and Prisma lay them out. */
const SQL_IN_FOLDER = /^([^./][^/]*)\/(?:up|migration)\.sql$/i;
/** What lies among an unknown tool's migrations and is none: hidden files, notes and its own state. */
const NO_MIGRATION = /(^|\/)(\.|__|meta\/|readme\b|snapshot\.json$)|\.(md|txt|toml|lock|sum)$/i;

export const rawSqlite: Adapter = {
  title: "plain SQL",
  command: null,
  migrationsDir: "migrations",
  urlFormat: "path",
  bookkeepingTables: [],
  // It is also what `init` falls back on.
  detect: detectSqlRunner,

  migrationName(path, { neighbours, command }) {
    if (isRollback(path, neighbours)) return undefined;
    const isMigration = command === null ? SQL_FILE.test(path) : !NO_MIGRATION.test(path);
    return SQL_IN_FOLDER.exec(path)?.[1] ?? (isMigration ? path : undefined);
  },
};
