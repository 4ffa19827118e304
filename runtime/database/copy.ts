// The two ways to write what a read transaction sees into a new file.
import { chmodSync, closeSync, ftruncateSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { copyRaw } from "./descriptors.ts";
import { databaseLocked } from "./errors.ts";
import { WAL_FLAG } from "./header.ts";
import type { RawView, Reading } from "./read.ts";
import { runOne, selectNumber } from "./sql.ts";

/** A compact copy, with renumbered pages. Ends the read transaction, as VACUUM needs its own. */
export function vacuumInto({ db, wal }: Reading, destination: string): void {
  rmSync(destination, { force: true });
  db.run("COMMIT; PRAGMA synchronous = OFF");
  runOne(db, "VACUUM INTO ?", destination);
  // VACUUM INTO always writes a database in rollback mode.
  if (wal) withFile(destination, (file) => writeSync(file, WAL_FLAG.bytes, 0, 2, WAL_FLAG.offset));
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
      for (let done = 0; done < pageSize; ) {
        done += writeSync(file, page, done, pageSize - done, (number - 1) * pageSize + done);
      }
    }
    ftruncateSync(file, pageCount * pageSize);
  });
}

export function withFile(path: string, use: (descriptor: number) => void): void {
  const descriptor = openSync(path, "r+");
  try {
    use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
