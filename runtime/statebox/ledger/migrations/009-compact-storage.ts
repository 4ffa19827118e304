import type { Migration } from "../migrate.ts";

export const compactStorage: Migration = [
  "ALTER TABLE snapshots ADD COLUMN method TEXT NOT NULL DEFAULT 'vacuum'",
  "ALTER TABLE sandboxes ADD COLUMN packed_forks TEXT",
  "CREATE TABLE packed_baselines (sha256 TEXT PRIMARY KEY, database TEXT NOT NULL, baseline TEXT NOT NULL, root TEXT)",
];
