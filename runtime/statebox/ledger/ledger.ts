// .statebox/ledger.db: sandboxes, snapshots and the journal of promotes. Reading it writes nothing.
import { Database, type SQLQueryBindings } from "bun:sqlite";
import { databaseError } from "../../database/errors.ts";
import { runOne, selectAll, selectNumber } from "../../database/sql.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { requireFormatVersion } from "../../protocol/format-version.ts";
import type { Promotion, Sandbox, Snapshot } from "./records.ts";

export const LEDGER_VERSION = 1;

const SCHEMA = [
  `CREATE TABLE sandboxes (
    id TEXT PRIMARY KEY COLLATE NOCASE, state TEXT NOT NULL, origin TEXT NOT NULL, profile TEXT,
    base_branch TEXT, base_commit TEXT NOT NULL, syncing_commit TEXT, baseline_sha256 TEXT,
    database_name TEXT NOT NULL, env TEXT NOT NULL, excluded TEXT NOT NULL, command TEXT, exit_code INTEGER,
    created_at TEXT NOT NULL, finished_at TEXT, head_commit TEXT, final_tree TEXT, final_fingerprint TEXT,
    purged_at TEXT)`,
  "CREATE TABLE snapshots (name TEXT UNIQUE, sha256 TEXT NOT NULL, bytes INTEGER NOT NULL, created_at TEXT NOT NULL)",
  `CREATE TABLE promotions (
    number INTEGER PRIMARY KEY,
    sandbox_id TEXT NOT NULL REFERENCES sandboxes ON UPDATE CASCADE ON DELETE CASCADE,
    step TEXT NOT NULL, undo_step TEXT, branch TEXT NOT NULL, onto_commit TEXT NOT NULL, merge_commit TEXT,
    snapshot_name TEXT NOT NULL, before_sha256 TEXT NOT NULL, after_sha256 TEXT, rehearsed TEXT,
    command_pid INTEGER, updated_at TEXT NOT NULL, migrations TEXT, data TEXT)`,
  `PRAGMA user_version = ${LEDGER_VERSION}`,
];
const JSON_COLUMNS = new Set(["env", "excluded", "command", "rehearsed", "data"]);

export interface Records<T> {
  /** Oldest first. */
  all(match?: Partial<T>): T[];
  insert(record: T): void;
  update(match: Partial<T>, change: Partial<T>): void;
  remove(match: Partial<T>): void;
}

export interface Ledger {
  sandboxes: Records<Sandbox>;
  snapshots: Records<Snapshot>;
  promotions: Records<Promotion>;
  transaction(work: () => void): void;
  /** For a write that need be no more durable than files just written. A sync would wait for the disk to take those. */
  withoutSync<T>(work: () => T): T;
}

export function openLedger(path: string): Ledger {
  try {
    const db = new Database(path, { create: true });
    db.run("PRAGMA busy_timeout = 60000; PRAGMA foreign_keys = ON");
    const transaction = (work: () => void): void => db.transaction(work).immediate();
    const version = (): number => selectNumber(db, "PRAGMA user_version");
    if (version() === 0) {
      transaction(() => {
        if (version() === 0) for (const statement of SCHEMA) db.run(statement);
      });
    }
    requireFormatVersion(version(), LEDGER_VERSION, path);
    return {
      sandboxes: records(db, "sandboxes"),
      snapshots: records(db, "snapshots"),
      promotions: records(db, "promotions"),
      transaction,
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
