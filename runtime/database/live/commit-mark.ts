// After a kill, did our transaction commit? Rows can't say, since the app may have written them since. So each
// transaction of ours moves the schema cookie in the database's header, which no insert, update or delete touches,
// and the journal records the move beforehand. Raising the cookie only makes other connections read the schema again.
import { existsSync } from "node:fs";
import type { Connection } from "../connection.ts";
import { readDatabase } from "../read.ts";
import { selectNumber } from "../sql.ts";

/** The cookie before and after a transaction. */
export interface CommitMark {
  from: number;
  to: number;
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

/** Undefined if the cookie is near neither end of the mark, as when the file was replaced. */
export function wasCommitted(path: string, { from, to }: CommitMark): boolean | undefined {
  const cookie = existsSync(path) ? readDatabase(path, ({ db }) => schemaCookie(db)) : 0;
  const [moved, jump] = [(cookie - from) >>> 0, (to - from) >>> 0];
  return moved < 2 * jump ? moved >= jump : undefined;
}
