// Tells whether a command opened a database, even if it had nothing to migrate and so changed nothing.
//
// Before SQLite reads a database, it looks beside it for a journal that a crashed writer left, rolls that
// back and deletes it. A journal with no valid header has nothing to roll back, and is only deleted. So we
// leave one beside each copy, and see which are gone. This works with any driver, on any system, and also
// in a container. https://sqlite.org/lockingv3.html#hot_journals
import { rmSync, writeFileSync } from "node:fs";
import { stampDatabase } from "../../database/fingerprint.ts";

export interface Probe {
  /** Whether SQLite has opened the database since the probe was set, or anything has changed it. */
  wasReached(): boolean;
  /** Takes the journal away, since a read-only connection fails on it. A later change still counts. */
  withdraw(): void;
}

/** Nothing may have the database open. */
export function setProbe(database: string): Probe {
  const journal = `${database}-journal`;
  writeFileSync(journal, "not a journal");
  let stamp = stampDatabase(database).text;
  const wasReached = (): boolean => stampDatabase(database).text !== stamp;
  return {
    wasReached,
    withdraw(): void {
      if (wasReached()) return;
      rmSync(journal);
      stamp = stampDatabase(database).text;
    },
  };
}
