// Every version of the ledger's format, oldest first. A migration's place in the list is the version
// that it leads to, and the number in its file's name. Users' ledgers have already run the released
// ones, so never edit or reorder those: add a new one at the end.

import type { Migration } from "../migrate.ts";
import { firstTables } from "./001-first-tables.ts";
import { appliedMigrations } from "./002-applied-migrations.ts";
import { journalByDatabase } from "./003-journal-by-database.ts";
import { severalDatabases } from "./004-several-databases.ts";
import { checkpoints } from "./005-checkpoints.ts";
import { migrationResults } from "./006-migration-results.ts";
import { checkpointIndex } from "./007-checkpoint-index.ts";
import { turns } from "./008-turns.ts";
import { compactStorage } from "./009-compact-storage.ts";

export const MIGRATIONS: Migration[] = [
  firstTables,
  appliedMigrations,
  journalByDatabase,
  severalDatabases,
  checkpoints,
  migrationResults,
  checkpointIndex,
  turns,
  compactStorage,
];
