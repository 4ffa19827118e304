import { chmodSync, existsSync, fsyncSync, linkSync, mkdirSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { errorMessage, TasukuError } from "../protocol/errors.ts";
import { checkReading } from "./check.ts";
import type { Connection } from "./connection.ts";
import { withFile } from "./copy.ts";
import { closeParked, copyRaw } from "./descriptors.ts";
import { databaseError } from "./errors.ts";
import { realDatabasePath } from "./fingerprint.ts";
import { fileUri } from "./open.ts";
import { readImmutable } from "./read.ts";
import { readObjects, readTable, type SchemaObject } from "./schema.ts";
import { sidecarsOf } from "./sidecars.ts";
import { literal, quote, selectColumn } from "./sql.ts";
import { asFileError, openUnguarded } from "./unguarded.ts";

export interface RestoreOptions {
  busyTimeoutMs: number;
  /** Runs once the write lock is held, before any change. It may read the target, and may throw to refuse. */
  guard?: (() => void) | undefined;
}

/** What turns an emptied database into the snapshot, attached as `snapshot`. */
interface Plan {
  /** Settings that only a file of no bytes can take. */
  format: string[];
  statements: string[];
  wal: boolean;
}

/**
 * Makes the target equal to the snapshot in one transaction, so other processes may keep it open.
 * An existing target keeps its own page size and journal mode.
 */
export function restoreDatabase(snapshotPath: string, targetPath: string, options: RestoreOptions): void {
  const plan = readImmutable(snapshotPath, (reading) => {
    checkReading(reading, snapshotPath);
    return planRestore(reading.db, reading.wal);
  });
  const target = realDatabasePath(targetPath);
  if (!existsSync(target)) {
    options.guard?.();
    if (attempt(target, () => createFrom(snapshotPath, target))) return;
  }
  using _descriptors = { [Symbol.dispose]: closeParked };
  using db = attempt(target, () => connect(target, options.busyTimeoutMs));
  const isNew = statSync(target).size === 0;
  attempt(target, () => {
    if (isNew) for (const setting of plan.format) db.exec(setting);
    db.prepare("ATTACH ? AS snapshot").run(fileUri(snapshotPath, true));
    db.exec("BEGIN IMMEDIATE");
  });
  options.guard?.();
  attempt(target, () => {
    dropEverything(db);
    for (const statement of plan.statements) db.prepare(statement).run();
    db.exec("COMMIT");
    if (isNew && plan.wal) db.exec("PRAGMA main.journal_mode = WAL");
  });
}

function connect(path: string, timeout: number): DatabaseSync {
  const db = openUnguarded(path, timeout);
  db.exec("PRAGMA trusted_schema = OFF; PRAGMA ignore_check_constraints = ON");
  return db;
}

function attempt<T>(target: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    const fileError = asFileError(error);
    if (fileError || !(error instanceof Error && "errcode" in error)) throw databaseError(fileError ?? error, target);
    const hint = "Stop the programs that use it, move it aside with its -wal and -shm, and restore again.";
    const message = `${target} could not be restored in place, and is unchanged: ${errorMessage(error)}.`;
    throw new TasukuError("restore_failed", message, { hint, cause: error });
  }
}

/** A link, unlike a rename, can't replace a file that has appeared meanwhile. False if none was made. */
function createFrom(snapshotPath: string, target: string): boolean {
  const temporary = `${target}.${crypto.randomUUID()}.tmp`;
  mkdirSync(dirname(target), { recursive: true });
  try {
    copyRaw(snapshotPath, temporary);
    chmodSync(temporary, (statSync(snapshotPath).mode & 0o666) | 0o600);
    withFile(temporary, fsyncSync);
    if (existsSync(target)) return false;
    // SQLite would apply the deleted file's log to this one.
    for (const path of sidecarsOf(target)) rmSync(path, { force: true });
    try {
      linkSync(temporary, target);
      return true;
    } catch {
      return false;
    }
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** A virtual table is only a row of the schema beside ordinary tables, so neither step needs its module. */
function dropEverything(db: DatabaseSync): void {
  db.exec("PRAGMA writable_schema = ON");
  db.exec("DELETE FROM main.sqlite_master WHERE type <> 'index' AND coalesce(rootpage, 0) = 0");
  db.exec("PRAGMA writable_schema = RESET; PRAGMA writable_schema = ON");
  for (const { name } of db.prepare("SELECT name FROM main.sqlite_master WHERE type = 'table'").all()) {
    db.exec(`${name === "sqlite_sequence" ? "DELETE FROM" : "DROP TABLE"} main.${quote(String(name))}`);
  }
}

function planRestore(db: Connection, wal: boolean): Plan {
  const setting = (name: string): string =>
    `PRAGMA main.${name} = ${literal(String(selectColumn(db, `PRAGMA ${name}`)[0]))}`;
  const objects = readObjects(db);
  const tables = objects.filter(({ type, rootPage }) => type === "table" && rootPage);
  const sequence = tables.find(({ name }) => name === "sqlite_sequence");
  // An AUTOINCREMENT table is the only way to make sqlite_sequence. Dropping it also changes the schema's version,
  // by which other connections learn of the rows that are written to the schema directly.
  const scratch = `main.${quote(crypto.randomUUID())}`;
  const statements = [
    `CREATE TABLE ${scratch} (id INTEGER PRIMARY KEY ${sequence ? "AUTOINCREMENT" : ""})`,
    `DROP TABLE ${scratch}`,
    ...tables.filter((table) => table !== sequence).flatMap((table) => [table.sql, copyRows(db, table)]),
    ...(sequence ? ["DELETE FROM main.sqlite_sequence", copyRows(db, sequence)] : []),
    ...objects.filter(({ type }) => type === "index").map(({ sql }) => sql),
    `INSERT INTO main.sqlite_master SELECT * FROM snapshot.sqlite_master
     WHERE type <> 'index' AND coalesce(rootpage, 0) = 0 ORDER BY rowid`,
    ...["user_version", "application_id"].map(setting),
  ];
  return { format: ["page_size", "auto_vacuum", "encoding"].map(setting), statements, wal };
}

function copyRows(db: Connection, object: SchemaObject): string {
  const table = readTable(db, object);
  const stored = table.columns.filter(({ generated }) => !generated).map(({ name }) => quote(name));
  const columns = (table.rowid && !table.keyIsRowid ? [table.rowid, ...stored] : stored).join(", ");
  return `INSERT INTO ${table.ref} (${columns}) SELECT ${columns} FROM snapshot.${quote(table.name)}`;
}
