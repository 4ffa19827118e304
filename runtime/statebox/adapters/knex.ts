import type { Adapter } from "./adapter.ts";
import { hasRowWhere, readHistory } from "./history.ts";
import { findSettings, readScript } from "./tool-config.ts";

/** The endings that knex loads by default, and .mjs, which projects commonly add. */
const MIGRATION = /^[^./][^/]*(?<!\.d)\.([cm]?js|ts|co|coffee|eg|iced|litcoffee|ls)$/;

export const knex: Adapter = {
  title: "knex",
  command: "npx knex migrate:latest",
  migrationsDir: "migrations",
  urlFormat: "path",
  bookkeepingTables: ["knex_migrations", "knex_migrations_lock"],

  detect(root) {
    const script = readScript(root, "knexfile");
    return script === undefined ? undefined : findSettings(script, "migrations[\"']?\\s*[:=]\\s*\\{[^}]*?\\bdirectory");
  },

  migrationName: (path) => (MIGRATION.test(path) ? path : undefined),
  applied: (db) => readHistory(db, "knex_migrations", "name"),
  // If knex is killed, its lock stays taken.
  wasInterrupted: (db) => hasRowWhere(db, "knex_migrations_lock", "is_locked", "is_locked"),
};
