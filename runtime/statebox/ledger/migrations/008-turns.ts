import type { Migration } from "../migrate.ts";

export const turns: Migration = [
  `CREATE TABLE turns (
    sandbox_id TEXT NOT NULL COLLATE NOCASE REFERENCES sandboxes ON UPDATE CASCADE ON DELETE CASCADE,
    number INTEGER NOT NULL, host TEXT, prompt TEXT, started_at TEXT NOT NULL, duration_ms INTEGER NOT NULL,
    outcome TEXT NOT NULL, exit_code INTEGER NOT NULL, agent TEXT, checkpoint INTEGER,
    UNIQUE (sandbox_id, number))`,
];
