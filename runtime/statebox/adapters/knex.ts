import type { Adapter } from "./adapter.ts";
import { hasRowWhere, readHistory } from "./history.ts";
import { findLocation, literalPath, readScript, scriptNames } from "./javascript.ts";
import { firstFile, valueOfKey } from "./tool-config.ts";

/** The endings that knex loads by default, and .mjs, which projects commonly add. */
const MIGRATION = /^[^./][^/]*(?<!\.d)\.([cm]?js|ts|co|coffee|eg|iced|litcoffee|ls)$/;

export const knex: Adapter = {
  title: "knex",
  command: "npx knex migrate:latest",
  migrationsDir: "migrations",
  urlFormat: "path",
  bookkeepingTables: ["knex_migrations", "knex_migrations_lock"],

  detect(root) {
    const file = firstFile(root, scriptNames("knexfile"));
    if (file === undefined) return undefined;
    const script = readScript(root, file);
    const development = valueOfKey(script, "development");
    const migrations = valueOfKey(development, "migrations") ?? valueOfKey(script, "migrations");
    const table = literalPath(valueOfKey(migrations, "tableName"));
    return {
      ...findLocation(script, development, "filename"),
      migrationsDir: literalPath(valueOfKey(migrations, "directory")),
      bookkeepingTables: table && table !== "knex_migrations" ? [table, `${table}_lock`] : [],
    };
  },

  migrationName: (path) => (MIGRATION.test(path) ? path : undefined),
  applied: (db) => readHistory(db, "knex_migrations", "name"),
  // If knex is killed, its lock stays taken.
  wasInterrupted: (db) => hasRowWhere(db, "knex_migrations_lock", "is_locked", "is_locked"),
};
