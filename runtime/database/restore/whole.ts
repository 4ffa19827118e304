// Putting a whole snapshot back in one transaction, while other programs keep the database open.
import { statSync } from "node:fs";
import { join } from "node:path";
import { checkReading } from "../check.ts";
import { closeParked } from "../descriptors.ts";
import { databaseError } from "../errors.ts";
import { realDatabasePath } from "../fingerprint.ts";
import { forkDatabase } from "../fork.ts";
import { copyLiveDatabase, peekHeader } from "../live/page-copy.ts";
import { lockForReplace } from "../live/replace.ts";
import { createIfMissing } from "../live/write-lock.ts";
import { openDatabase } from "../open.ts";
import { readImmutable } from "../read.ts";
import { runOne } from "../sql.ts";

/** Holds the target's write lock. Disposing of it without a commit leaves the target as it was. */
export interface OpenRestore extends AsyncDisposable {
  /** An exact copy of what the commit will replace. */
  present: string;
  commit(): Promise<void>;
}

/** An existing target keeps its journal mode. `folder` is for working copies, and the caller removes it. */
export async function beginRestore(snapshot: string, database: string, folder: string): Promise<OpenRestore> {
  readImmutable(snapshot, (reading) => checkReading(reading, snapshot));
  const target = realDatabasePath(database);
  const present = join(folder, "present.sqlite");
  const copy = copyLiveDatabase(target, [present]);
  const [wanted, existing] = [peekHeader(snapshot), peekHeader(present)];
  const needsResizing = wanted && existing?.wal && existing.pageSize !== wanted.pageSize;
  const source = needsResizing ? await withPageSize(snapshot, existing.pageSize, folder) : snapshot;

  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(closeParked);
  cleanup.use(createIfMissing(target, (statSync(snapshot).mode & 0o666) | 0o600));
  const lock = cleanup.use(await lockForReplace(target, join(folder, "source.sqlite")));
  copy.refresh(true);
  const held = cleanup.move();
  return {
    present,
    async commit(): Promise<void> {
      await using _ = held;
      await lock.replaceWith(source, { wal: (existing ?? wanted)?.wal ?? false });
    },
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}

/** A database with a WAL can't change its page size, so a copy of the snapshot does. */
async function withPageSize(snapshot: string, pageSize: number, folder: string): Promise<string> {
  const [copy, resized] = [join(folder, "snapshot.sqlite"), join(folder, "resized.sqlite")];
  await forkDatabase(snapshot, copy);
  try {
    using db = openDatabase(copy, "write");
    db.run(`PRAGMA page_size = ${pageSize}`);
    // A plain VACUUM would renumber the rowids.
    runOne(db, "VACUUM INTO ?", resized);
  } catch (error) {
    throw databaseError(error, snapshot);
  }
  return resized;
}
