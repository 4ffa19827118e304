// Taking a database's write lock while an app competes for it.
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { databaseError, isSqliteError } from "../errors.ts";
import { DEFAULT_BUSY_TIMEOUT_MS } from "../open.ts";
import { sidecarsOf } from "../sidecars.ts";
import { asSqliteError, openUnguarded } from "../unguarded.ts";

/**
 * SQLite's own wait soon tries only ten times a second, and then misses the short gaps that a busy app leaves. So
 * most attempts are brief. Now and then a long one lets the readers of a database without a WAL finish.
 */
const waitOfAttempt = (attempt: number): number => (attempt % 100 === 0 ? 500 : 2);

/**
 * Returns a connection in a write transaction, which closing it rolls back. An exclusive lock
 * keeps readers from making the commit fail.
 */
export async function takeWriteLock(
  path: string,
  signal?: AbortSignal,
  kind: "EXCLUSIVE" | "IMMEDIATE" = "EXCLUSIVE",
): Promise<DatabaseSync> {
  const deadline = Date.now() + DEFAULT_BUSY_TIMEOUT_MS;
  let db: DatabaseSync | undefined;
  try {
    db = openUnguarded(path);
    for (let attempt = 1; ; attempt++) {
      signal?.throwIfAborted();
      try {
        db.exec(`PRAGMA busy_timeout = ${waitOfAttempt(attempt)}; BEGIN ${kind}`);
        db.exec(`PRAGMA busy_timeout = ${DEFAULT_BUSY_TIMEOUT_MS}`);
        return db;
      } catch (error) {
        if (!isSqliteError(asSqliteError(error), "BUSY") || Date.now() > deadline) throw error;
      }
      await Bun.sleep(1);
    }
  } catch (error) {
    db?.close();
    signal?.throwIfAborted();
    throw databaseError(asSqliteError(error), path);
  }
}

/**
 * Creates an empty database, since a missing file can't be locked. Disposing removes it again if it
 * is still empty.
 */
export function createIfMissing(path: string, mode = 0o644): Disposable {
  if (existsSync(path)) return { [Symbol.dispose](): void {} };
  mkdirSync(dirname(path), { recursive: true });
  // SQLite would apply the log of a deleted file to the new one.
  for (const sidecar of sidecarsOf(path)) rmSync(sidecar, { force: true });
  writeFileSync(path, "", { flag: "a", mode });
  return {
    [Symbol.dispose](): void {
      if (statSync(path, { throwIfNoEntry: false })?.size === 0) rmSync(path);
    },
  };
}
