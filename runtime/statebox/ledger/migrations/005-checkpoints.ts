import type { Migration } from "../migrate.ts";

export const checkpoints: Migration = [
  `CREATE TABLE checkpoints (
    sandbox_id TEXT NOT NULL COLLATE NOCASE REFERENCES sandboxes ON UPDATE CASCADE ON DELETE CASCADE,
    number INTEGER NOT NULL, names TEXT NOT NULL, message TEXT, created_at TEXT NOT NULL,
    head_commit TEXT NOT NULL, tree TEXT NOT NULL, base_commit TEXT NOT NULL, baseline_commit TEXT NOT NULL,
    conflicts TEXT NOT NULL, databases TEXT NOT NULL, changes TEXT NOT NULL,
    UNIQUE (sandbox_id, number))`,
];
