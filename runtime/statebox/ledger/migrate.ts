// Brings a ledger up to this release's format. SQLite's `user_version` counts the migrations that it
// has had. All the missing ones run in one transaction, so a failure or a kill leaves the ledger as
// the earlier release can still read it.
import type { Database } from "bun:sqlite";
import { selectAll, selectNumber } from "../../database/sql.ts";
import { requireFormatVersion } from "../../protocol/format-version.ts";

/** SQL statements, one in each string. */
export type Migration = string[];

/** Writes nothing to a ledger that is up to date, and refuses one from a later release. */
export function migrateLedger(db: Database, migrations: Migration[]): void {
  const currentVersion = (): number => {
    const version = selectNumber(db, "PRAGMA user_version");
    if (version !== 0) requireFormatVersion(version, migrations.length, db.filename);
    return version;
  };
  if (currentVersion() === migrations.length) return;

  // With foreign keys on, a migration that rebuilds a table would delete the rows that refer to it.
  db.run("PRAGMA foreign_keys = OFF");
  const migrate = db.transaction(() => {
    // Read again under the write lock: another process may have migrated it meanwhile.
    const missing = migrations.slice(currentVersion());
    const brokenBefore = countBrokenReferences(db);
    for (const statement of missing.flat()) db.run(statement);
    if (countBrokenReferences(db) > brokenBefore) {
      throw new Error("A migration of the ledger broke a foreign key, and was rolled back.");
    }
    db.run(`PRAGMA user_version = ${migrations.length}`);
  });
  migrate.immediate();
}

function countBrokenReferences(db: Database): number {
  return selectAll(db, "PRAGMA foreign_key_check").length;
}
