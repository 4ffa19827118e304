import type { Migration } from "../migrate.ts";

export const appliedMigrations: Migration = [
  "ALTER TABLE sandboxes ADD COLUMN baseline_commit TEXT",
  `CREATE TABLE applied_migrations (
    sandbox_id TEXT NOT NULL COLLATE NOCASE REFERENCES sandboxes ON UPDATE CASCADE ON DELETE CASCADE,
    database TEXT NOT NULL, file TEXT NOT NULL, digest TEXT NOT NULL, stamp INTEGER NOT NULL, state TEXT NOT NULL,
    UNIQUE (sandbox_id, database, file))`,
];
