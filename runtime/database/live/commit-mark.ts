// After a kill, did our transaction commit? Rows can't say, since the app may have written them since. So each
// transaction of ours moves the schema cookie in the database's header, which no insert, update or delete touches,
// and the journal records the move beforehand. Raising the cookie only makes other connections read the schema again.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import type { Connection } from "../connection.ts";
import { readDatabase, readImmutable } from "../read.ts";
import { readObjects } from "../schema.ts";
import { selectNumber } from "../sql.ts";

/** The cookie before and after a transaction. */
export interface CommitMark {
  from: number;
  to: number;
  /** A digest of the schema that it leaves, if the move is so small that another program could have made it. */
  schema?: string;
}

/** Each schema change or VACUUM of the app's adds one, and must not be taken for our commit. */
const JUMP = 4096;

export const schemaCookie = (db: Connection): number => selectNumber(db, "PRAGMA main.schema_version");

/** `from` is the cookie that the open transaction began with. The cookie is a 32-bit integer that wraps around. */
export function markTransaction(db: Connection, from: number): CommitMark {
  const to = (schemaCookie(db) + JUMP) | 0;
  db.run(`PRAGMA main.schema_version = ${to}`);
  return { from, to };
}

/** For replacing the state `before` with `after`. SQLite's backup raises the cookie by one, whatever its source has. */
export function markReplacement(before: string, after: string): CommitMark {
  const from = readImmutable(before, ({ db }) => schemaCookie(db));
  return { from, to: (from + 1) | 0, schema: readImmutable(after, ({ db }) => schemaDigest(db)) };
}

function schemaDigest(db: Connection): string {
  const entries = readObjects(db).map(({ sql, rootPage }) => [sql, rootPage]);
  return createHash("sha256").update(JSON.stringify(entries)).digest("hex");
}

/** Undefined if the cookie is near neither end of the mark, as when the file was replaced. */
export function wasCommitted(path: string, { from, to, schema }: CommitMark): boolean | undefined {
  const { cookie, fits } = existsSync(path)
    ? readDatabase(path, ({ db }) => ({ cookie: schemaCookie(db), fits: !schema || schema === schemaDigest(db) }))
    : { cookie: 0, fits: true };
  const [moved, jump] = [(cookie - from) >>> 0, (to - from) >>> 0];
  return moved < 2 * jump ? moved >= jump && fits : undefined;
}
