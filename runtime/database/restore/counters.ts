// AUTOINCREMENT promises that no id is used twice, so an undo must not turn back a counter that the app has moved.
import type { Connection } from "../connection.ts";
import { runOne, selectAll, selectNumber } from "../sql.ts";

/** As text, since a counter can be past 2^53. */
export type Counters = Map<string, string>;

export function readCounters(db: Connection): Counters {
  if (selectNumber(db, "SELECT count(*) FROM main.sqlite_master WHERE name = 'sqlite_sequence'") === 0)
    return new Map();
  const query = "SELECT name, CAST(seq AS TEXT) AS seq FROM main.sqlite_sequence";
  return new Map(selectAll<{ name: string; seq: string }>(db, query).map(({ name, seq }) => [name, seq]));
}

/** Sets the counter of each of these tables that has one. */
export function writeCounters(db: Connection, counters: Counters): void {
  const hasCounter =
    "SELECT count(*) FROM main.sqlite_master WHERE type = 'table' AND name = ? AND sql LIKE '%AUTOINCREMENT%'";
  const present = readCounters(db);
  for (const [name, seq] of counters) {
    if (present.get(name) === seq || selectNumber(db, hasCounter, name) === 0) continue;
    runOne(db, "DELETE FROM main.sqlite_sequence WHERE name = ?", name);
    runOne(db, "INSERT INTO main.sqlite_sequence VALUES (?, CAST(? AS INTEGER))", name, seq);
  }
}
