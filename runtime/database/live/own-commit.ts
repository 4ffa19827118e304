// The exact state that our own transaction leaves, though the app may write again the moment that it commits.

import { ftruncateSync } from "node:fs";
import type { DatabaseSync } from "node:sqlite";
import { writeAt } from "../../files/write-at.ts";
import { withFile } from "../copy.ts";
import { closeRaw, openRaw } from "../descriptors.ts";
import { openDatabase } from "../open.ts";
import { beginRead, endOfLog, readNextCommit } from "../wal.ts";
import { peekHeader, updateCopies } from "./page-copy.ts";

/**
 * Commits a transaction that has changed at least one page. `copy` holds the state that the transaction began with,
 * and gets its result. The caller closes `db` at once, which may still hold the lock.
 */
export function commitAndCopy(db: DatabaseSync, path: string, copy: string): void {
  if (!peekHeader(path)?.wal) {
    // In this mode a commit keeps the lock.
    db.exec("PRAGMA main.locking_mode = EXCLUSIVE; COMMIT");
    updateCopies(path, [copy], { isLocked: true });
    return;
  }
  // Our pages are the next ones in the WAL. An open reader keeps SQLite from reusing the WAL until they are read.
  using files = new DisposableStack();
  beginRead(files.adopt(openDatabase(path, "read"), (reader) => reader.close(true)));
  const log = files.adopt(openRaw(`${path}-wal`), closeRaw);
  const end = endOfLog(files.adopt(openRaw(`${path}-shm`), closeRaw));
  db.exec("COMMIT");
  withFile(copy, (file) => {
    const bytes = readNextCommit(log, end, (page, position) => writeAt(file, page, position));
    ftruncateSync(file, bytes);
  });
}
