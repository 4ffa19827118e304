// The two ways to write what a read transaction sees into a new file.

import {
  chmodSync,
  closeSync,
  ftruncateSync,
  mkdtempSync,
  openSync,
  readSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { writeAt } from "../files/write-at.ts";
import { copyRaw } from "./descriptors.ts";
import { databaseLocked } from "./errors.ts";
import { WAL_FLAG } from "./header.ts";
import { isSqliteOlderThan } from "./library.ts";
import { openDatabase } from "./open.ts";
import type { RawView, Reading } from "./read.ts";
import { runOne, selectNumber } from "./sql.ts";

/** A compact copy, with renumbered pages. Ends the read transaction, as VACUUM needs its own. */
export function vacuumInto(reading: Reading, destination: string): void {
  const { db, wal } = reading;
  rmSync(destination, { force: true });
  if (needsWritableSource(reading)) vacuumByWritableCopy(reading, destination);
  else {
    db.run("COMMIT; PRAGMA synchronous = OFF");
    runOne(db, "VACUUM INTO ?", destination);
  }
  // VACUUM INTO always writes a database in rollback mode.
  if (wal) withFile(destination, (file) => writeSync(file, WAL_FLAG.bytes, 0, 2, WAL_FLAG.offset));
}

/**
 * On a read-only connection, an older SQLite's VACUUM can't copy a table with a CHECK record by record.
 * It inserts the rows anew, which changes their rowids, or fails if the table has a generated column.
 */
function needsWritableSource({ db }: Reading): boolean {
  const tablesWithCheck = "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND sql LIKE '%check%'";
  return isSqliteOlderThan("3.45.3") && selectNumber(db, tablesWithCheck) > 0;
}

function vacuumByWritableCopy(reading: Reading, destination: string): void {
  const folder = mkdtempSync(`${destination}.pages-`);
  try {
    const copy = join(folder, "copy.sqlite");
    if (reading.raw) copyPages(reading, reading.raw, copy);
    else writeFileSync(copy, reading.db.serialize());
    reading.db.run("COMMIT");
    using db = openDatabase(copy, "write");
    db.run("PRAGMA synchronous = OFF");
    runOne(db, "VACUUM INTO ?", destination);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Page for page, so that a page-level diff against the copy is as quick as against the original. */
export function copyPages({ db }: Reading, raw: RawView, destination: string): void {
  const pageSize = selectNumber(db, "PRAGMA page_size");
  const pageCount = selectNumber(db, "PRAGMA page_count");
  rmSync(destination, { force: true });
  // This may drop our lock on the file, but only once it is copied. The log is held by a lock on the -shm.
  copyRaw(raw.path, destination, 1);
  chmodSync(destination, 0o600);
  withFile(destination, (file) => {
    const page = Buffer.alloc(pageSize);
    for (const [number, offset] of raw.wal?.offsets ?? []) {
      if (!raw.wal || number > pageCount) continue;
      if (readSync(raw.wal.descriptor, page, 0, pageSize, offset) < pageSize) throw databaseLocked(raw.path);
      writeAt(file, page, (number - 1) * pageSize);
    }
    ftruncateSync(file, pageCount * pageSize);
  });
}

export function withFile(path: string, use: (descriptor: number) => void, flags = "r+"): void {
  const descriptor = openSync(path, flags);
  try {
    use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
