import type { Migration } from "../migrate.ts";

export const migrationResults: Migration = ["ALTER TABLE applied_migrations ADD COLUMN result TEXT"];
