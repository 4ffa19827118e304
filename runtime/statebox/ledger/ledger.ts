// The ledger, .statebox/ledger.db, records sandboxes, snapshots and the journal of promotes. Opening it
// migrates an older format. Apart from that, reading it writes nothing.

import { Database, type SQLQueryBindings } from "bun:sqlite";
import { databaseError } from "../../database/errors.ts";
import { runOne, selectAll } from "../../database/sql.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Checkpoint } from "./checkpoints.ts";
import { migrateLedger } from "./migrate.ts";
import { MIGRATIONS } from "./migrations/index.ts";
import type { AppliedMigration, PackedBaseline, Promotion, Sandbox, Snapshot } from "./records.ts";
import type { Turn } from "./turns.ts";

/** Columns, of any table, that hold JSON text. */
const JSON_COLUMNS = new Set([
  "env",
  "excluded",
  "command",
  "data",
  "allowed",
  "databases",
  "names",
  "conflicts",
  "rescued",
  "changes",
  "packed_forks",
  "agent",
]);

export interface Records<T> {
  /** Oldest first. */
  all(match?: Partial<T>): T[];
  insert(record: T): void;
  update(match: Partial<T>, change: Partial<T>): void;
  remove(match: Partial<T>): void;
}

export interface Ledger extends Disposable {
  sandboxes: Records<Sandbox>;
  snapshots: Records<Snapshot>;
  packedBaselines: Records<PackedBaseline>;
  promotions: Records<Promotion>;
  appliedMigrations: Records<AppliedMigration>;
  checkpoints: Records<Checkpoint>;
  turns: Records<Turn>;
  transaction(work: () => void): void;
  /**
   * Skips the fsync, which would also wait for every file that was just written. Use it only for a
   * record that is worthless if a power cut loses those files.
   */
  withoutSync<T>(work: () => T): T;
}

export function openLedger(path: string): Ledger {
  try {
    using onFailure = new DisposableStack();
    const db = onFailure.adopt(new Database(path, { create: true }), (opened) => opened.close());
    db.run("PRAGMA busy_timeout = 60000");
    migrateLedger(db, MIGRATIONS);
    db.run("PRAGMA foreign_keys = ON");
    onFailure.move();
    return {
      sandboxes: records(db, "sandboxes"),
      snapshots: records(db, "snapshots"),
      packedBaselines: records(db, "packed_baselines"),
      promotions: records(db, "promotions"),
      appliedMigrations: records(db, "applied_migrations"),
      checkpoints: records(db, "checkpoints"),
      turns: records(db, "turns"),
      transaction: (work) => db.transaction(work).immediate(),
      [Symbol.dispose]: () => db.close(),
      withoutSync(work) {
        db.run("PRAGMA synchronous = OFF");
        try {
          return work();
        } finally {
          db.run("PRAGMA synchronous = FULL");
        }
      },
    };
  } catch (error) {
    throw ledgerError(error, path);
  }
}

function ledgerError(error: unknown, path: string): TasukuError {
  const known = databaseError(error, path);
  if (known.code !== "not_a_database" && known.code !== "database_corrupt") return known;
  const hint =
    "Move it aside. Your database is not affected, and statebox status then names each worktree that is left.";
  return new TasukuError("ledger_damaged", `The ledger ${known.message}`, { hint, cause: error });
}

function records<T extends object>(db: Database, table: string): Records<T> {
  const values = (record: object): SQLQueryBindings[] =>
    Object.entries(record).map(([name, value]) => (JSON_COLUMNS.has(name) && value ? JSON.stringify(value) : value));
  const each = (record: object, term: string): string[] => Object.keys(record).map((name) => `${name} ${term}`);
  const where = (match: object): string => `WHERE ${["1", ...each(match, "IS ?")].join(" AND ")}`;
  const decode = (row: Record<string, unknown>): T => {
    for (const name of JSON_COLUMNS) if (typeof row[name] === "string") row[name] = JSON.parse(row[name]);
    return row as T;
  };
  return {
    all: (match = {}) =>
      selectAll<Record<string, unknown>>(
        db,
        `SELECT * FROM ${table} ${where(match)} ORDER BY rowid`,
        ...values(match),
      ).map(decode),
    insert(record) {
      const names = Object.keys(record);
      runOne(db, `INSERT INTO ${table} (${names}) VALUES (${names.map(() => "?")})`, ...values(record));
    },
    update(match, change) {
      runOne(db, `UPDATE ${table} SET ${each(change, "= ?")} ${where(match)}`, ...values(change), ...values(match));
    },
    remove(match) {
      runOne(db, `DELETE FROM ${table} ${where(match)}`, ...values(match));
    },
  };
}
