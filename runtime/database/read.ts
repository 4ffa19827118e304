// Reads one consistent state of a database, whether an app has it open, has closed it or has crashed.
// The file, its WAL and its folder are left as they were, so the method depends on which files exist.
import type { Database } from "bun:sqlite";
import { chmodSync, constants, existsSync, fstatSync, statSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../files/temporary.ts";
import { errorCode } from "../protocol/errors.ts";
import { closeRaw, copyRaw, openRaw } from "./descriptors.ts";
import { databaseError, databaseLocked, isSqliteError, notADatabase } from "./errors.ts";
import { realDatabasePath } from "./fingerprint.ts";
import { readHeader } from "./header.ts";
import { DEFAULT_BUSY_TIMEOUT_MS, type OpenMode, openDatabase } from "./open.ts";
import { sidecarsOf } from "./sidecars.ts";
import { selectNumber } from "./sql.ts";
import { beginRead, beginWalRead, type WalView } from "./wal.ts";
import { prepareWriteCheck } from "./write-check.ts";

/**
 * Where a transaction's pages are stored: in the WAL if `wal` lists them, otherwise in the file.
 */
export interface RawView {
  path: string;
  descriptor: number;
  wal?: WalView | undefined;
}

export interface Reading {
  /** In a read transaction. Temporary tables may be made. */
  db: Database;
  /** Undefined if it is not certain which bytes the transaction sees. */
  raw: RawView | undefined;
  /** Whether the database is in WAL mode. */
  wal: boolean;
}

type Reader<T> = (reading: Reading) => T;

/** Returned when the file changed during a read, which must then be repeated. */
const CHANGED = Symbol("changed");
const UNLOCKED_ATTEMPTS = 2;

/** Calls `read` on one committed state. Calls it again if the file turns out to have changed meanwhile. */
export function readDatabase<T>(path: string, read: Reader<T>, busyTimeoutMs = DEFAULT_BUSY_TIMEOUT_MS): T {
  try {
    const real = realDatabasePath(path);
    const deadline = Date.now() + busyTimeoutMs;
    for (let attempt = 0; ; attempt++) {
      const result = readOnce(real, read, busyTimeoutMs, attempt >= UNLOCKED_ATTEMPTS);
      if (result !== CHANGED) return result;
      if (attempt >= UNLOCKED_ATTEMPTS && Date.now() > deadline) throw databaseLocked(path);
    }
  } catch (error) {
    throw databaseError(error, path);
  }
}

/** Reads a file that nothing writes to, such as a baseline. Any WAL or journal is ignored. */
export function readImmutable<T>(path: string, read: Reader<T>): T {
  try {
    return readWithoutLocks(path, read);
  } catch (error) {
    throw databaseError(error, path);
  }
}

function readWithoutLocks<T>(path: string, read: Reader<T>): T {
  using files = new DisposableStack();
  const descriptor = files.adopt(openRaw(path), closeRaw);
  const wal = readHeader(descriptor, path)?.wal ?? false;
  const db = files.adopt(openDatabase(path, "immutable"), (opened) => opened.close(true));
  return read({ db: begun(db), raw: { path, descriptor }, wal });
}

function sidecarSize(path: string): number | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) throw notADatabase(path, "it is not a regular file");
  return stats?.size;
}

function readOnce<T>(path: string, read: Reader<T>, busyTimeoutMs: number, insist: boolean): T | typeof CHANGED {
  const writeCheck = prepareWriteCheck(path, []);
  using files = new DisposableStack();
  const descriptor = files.adopt(openRaw(path), closeRaw);
  const [wal, shm, journal] = sidecarsOf(path).map(sidecarSize);
  const connect = (mode: OpenMode): Database =>
    files.adopt(openDatabase(path, mode, busyTimeoutMs), (db) => db.close(true));

  // A first transaction that is under way, or was killed, may have left any bytes in the header.
  const empty = fstatSync(descriptor).size === 0;
  const walFlag = journal && !empty ? hasWalFlag(descriptor, path) : (readHeader(descriptor, path)?.wal ?? false);

  if (!empty && wal !== undefined && shm !== undefined) {
    const log = openSidecar(files, `${path}-wal`, constants.O_RDONLY);
    // If SQLite can't write to the -shm it uses a private index, and the -shm does not show what it sees.
    const index = openSidecar(files, `${path}-shm`, constants.O_RDWR);
    if (log === undefined && !existsSync(`${path}-wal`)) return CHANGED;
    const db = connect("read");
    if (log === undefined || index === undefined) return read({ db: begun(db), raw: undefined, wal: true });
    const view = beginWalRead(db, log, index);
    const current = view && [log, index].every((file) => fstatSync(file).nlink > 0);
    return read({ db, raw: current ? { path, descriptor, wal: view } : undefined, wal: true });
  }
  // To read a log without its index, or to roll a journal back, SQLite would have to write.
  if (!empty && (wal || (walFlag && journal))) return readRecoveredCopy(path, read);

  if (empty || walFlag) {
    // No process has it open. Taking a lock would create a -wal and a -shm, so read without one,
    // and check afterwards that nothing was written.
    if (insist && !empty) return read({ db: begun(connect("write")), raw: undefined, wal: true });
    const changed = writeCheck.begin();
    try {
      const result = read({ db: begun(connect("immutable")), raw: { path, descriptor }, wal: walFlag });
      return changed() ? CHANGED : result;
    } catch (error) {
      if (changed()) return CHANGED;
      throw error;
    }
  }

  const db = connect("read");
  try {
    beginRead(db);
  } catch (error) {
    if (journal && isSqliteError(error, "READONLY")) return readRecoveredCopy(path, read);
    throw error;
  }
  return readHeader(descriptor, path)?.wal ? CHANGED : read({ db, raw: { path, descriptor }, wal: false });
}

function hasWalFlag(descriptor: number, path: string): boolean {
  try {
    return readHeader(descriptor, path)?.wal ?? false;
  } catch {
    return false;
  }
}

function begun(db: Database): Database {
  beginRead(db);
  return db;
}

function openSidecar(files: DisposableStack, path: string, flags: number): number | undefined {
  try {
    return files.adopt(openRaw(path, flags | constants.O_NOFOLLOW), closeRaw);
  } catch {
    return undefined;
  }
}

function readRecoveredCopy<T>(path: string, read: Reader<T>): T | typeof CHANGED {
  using temporary = temporaryFolder("recover");
  const folder = temporary.path;
  const copy = join(folder, "copy.sqlite");
  const changed = prepareWriteCheck(path, ["-wal", "-journal"]).begin();
  for (const suffix of ["", "-wal", "-journal"]) {
    try {
      copyRaw(path + suffix, copy + suffix);
      chmodSync(copy + suffix, 0o600);
    } catch (error) {
      if (errorCode(error) !== "ENOENT") throw error;
    }
  }
  if (changed()) return CHANGED;
  {
    using recovery = openDatabase(copy, "write");
    selectNumber(recovery, "PRAGMA schema_version");
    recovery.run("PRAGMA wal_checkpoint(TRUNCATE)");
  }
  return readWithoutLocks(copy, read);
}
