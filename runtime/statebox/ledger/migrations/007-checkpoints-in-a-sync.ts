import type { Migration } from "../migrate.ts";

export const checkpointsInASync: Migration = ["ALTER TABLE checkpoints ADD COLUMN base_before_sync TEXT"];
