import type { Migration } from "../migrate.ts";

export const severalDatabases: Migration = [
  "ALTER TABLE sandboxes ADD COLUMN databases TEXT NOT NULL DEFAULT '[]'",
  "ALTER TABLE sandboxes ADD COLUMN settings TEXT",
  "ALTER TABLE snapshots ADD COLUMN databases TEXT NOT NULL DEFAULT '{}'",
];
