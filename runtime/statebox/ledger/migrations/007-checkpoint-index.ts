import type { Migration } from "../migrate.ts";

export const checkpointIndex: Migration = [
  "ALTER TABLE checkpoints ADD COLUMN base_before_sync TEXT",
  "ALTER TABLE checkpoints ADD COLUMN rescued TEXT NOT NULL DEFAULT '[]'",
];
