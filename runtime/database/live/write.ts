// One change to a database that an app is using. Other writers are locked out from before its first read to its
// commit, and it leaves exact copies of the database before and after. Until the commit, nothing has changed.
import type { DatabaseSync } from "node:sqlite";
import { closeParked } from "../descriptors.ts";
import { databaseError } from "../errors.ts";
import { realDatabasePath } from "../fingerprint.ts";
import { asConnection, asSqliteError, openUnguarded } from "../unguarded.ts";
import { type CommitMark, markReplacement, markTransaction, schemaCookie } from "./commit-mark.ts";
import { commitAndCopy } from "./own-commit.ts";
import { copyLiveDatabase, peekHeader, type Seed } from "./page-copy.ts";
import { lockForReplace, requireSamePageSize } from "./replace.ts";
import { createIfMissing, takeWriteLock } from "./write-lock.ts";

export interface WriteFiles {
  /** Gets the database as it is under the lock. It is on the disk before `lock` returns. */
  before: string;
  /** Has the result once `commit` returns. */
  after: string;
}

/**
 * `in_place` is an ordinary transaction. `on_copy` takes any change to the file `after`, even several transactions,
 * and commits by replacing the whole database with it. That holds the lock longer.
 */
export type WriteMethod = "in_place" | "on_copy";

export interface OpenWrite extends WriteFiles, AsyncDisposable {
  /** The connection whose `main` is the result so far, in a write transaction. */
  connection(): DatabaseSync;
  /** Ends the changes. Record the mark before the commit: `wasCommitted` needs it after a kill. */
  seal(): CommitMark;
  /** Releases the lock. */
  commit(): Promise<void>;
}

export interface WriteOptions {
  seed?: Seed | undefined;
  /** Makes no file `after`. Only for `in_place`. */
  skipsAfter?: boolean | undefined;
}

/** Does the copying. Calling the result takes the lock, so several databases can be copied before any is locked. */
export function prepareWrite(
  database: string,
  files: WriteFiles,
  { seed, skipsAfter }: WriteOptions = {},
): (method: WriteMethod, signal?: AbortSignal) => Promise<OpenWrite> {
  const path = realDatabasePath(database);
  const copy = copyLiveDatabase(path, skipsAfter ? [files.before] : [files.before, files.after], seed);
  copy.sync();
  return async (method, signal) => {
    await using cleanup = new AsyncDisposableStack();
    cleanup.defer(closeParked);
    cleanup.use(createIfMissing(path));
    const write = cleanup.use(
      await (method === "in_place" ? lockInPlace(path, files, { signal, skipsAfter }) : lockOnCopy(path, files)),
    );
    if (copy.refresh(true)) copy.sync();
    const held = cleanup.move();
    const commit = async (): Promise<void> => {
      try {
        await write.commit();
      } catch (error) {
        throw databaseError(asSqliteError(error), database);
      } finally {
        await held.disposeAsync();
      }
    };
    return { ...write, commit, [Symbol.asyncDispose]: () => held.disposeAsync() };
  };
}

async function lockInPlace(
  path: string,
  files: WriteFiles,
  { signal, skipsAfter }: WriteOptions & { signal: AbortSignal | undefined },
): Promise<OpenWrite> {
  const db = await takeWriteLock(path, signal);
  const cookie = schemaCookie(asConnection(db));
  return {
    ...files,
    connection: () => db,
    seal: () => markTransaction(asConnection(db), cookie),
    commit: async () => (skipsAfter ? db.exec("COMMIT") : commitAndCopy(db, path, files.after)),
    [Symbol.asyncDispose]: async () => db.close(),
  };
}

async function lockOnCopy(path: string, files: WriteFiles): Promise<OpenWrite> {
  const lock = await lockForReplace(path, `${files.after}.source`);
  let db: DatabaseSync | undefined;
  const disconnect = (): void => {
    db?.close();
    db = undefined;
  };
  return {
    ...files,
    connection(): DatabaseSync {
      db ??= openUnguarded(files.after);
      if (!db.isTransaction) db.exec("PRAGMA synchronous = OFF; BEGIN IMMEDIATE");
      return db;
    },
    seal(): CommitMark {
      if (db?.isTransaction) db.exec("COMMIT");
      disconnect();
      requireSamePageSize(files.after, path);
      return markReplacement(files.before, files.after);
    },
    commit: () => lock.replaceWith(files.after, { wal: peekHeader(files.after)?.wal ?? false }),
    async [Symbol.asyncDispose](): Promise<void> {
      disconnect();
      await lock[Symbol.asyncDispose]();
    },
  };
}
