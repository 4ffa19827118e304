// Runs migration files as `sqlite3 -bail DATABASE < FILE` would, one after the other.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { errorMessage, TasukuError } from "../../protocol/errors.ts";
import { databaseError } from "../errors.ts";
import { asFileError, openUnguarded } from "../unguarded.ts";
import { readStatements } from "./read.ts";
import type { Statement } from "./split.ts";

interface Script {
  file: string;
  statements: Statement[];
}

/** What behaves differently inside a transaction, or on a connection that other files have used. */
const NEEDS_OWN_CONNECTION = /^(BEGIN|COMMIT|END|ROLLBACK|SAVEPOINT|RELEASE|PRAGMA|VACUUM|ATTACH|DETACH|CREATE TEMP)/;

/** Files with none of those statements run in one transaction, so that a failure or a kill leaves nothing of them. */
export function runSqlFiles(database: string, folder: string, files: string[]): void {
  const scripts = files.map((file) => ({ file, statements: readStatements(folder, file) }));
  if (scripts.length === 0) return;
  const isPlain = scripts.every(({ statements }) =>
    statements.every(({ words }) => !NEEDS_OWN_CONNECTION.test(words.join(" "))),
  );
  mkdirSync(dirname(database), { recursive: true });
  // ATTACH and VACUUM INTO take relative paths, which must not lead into the user's checkout.
  const origin = process.cwd();
  process.chdir(folder);
  try {
    if (isPlain) runOnConnection(database, scripts, true);
    else for (const script of scripts) runOnConnection(database, [script], false);
  } catch (error) {
    throw databaseError(asFileError(error) ?? error, database);
  } finally {
    process.chdir(origin);
  }
}

function runOnConnection(database: string, scripts: Script[], inTransaction: boolean): void {
  const db = openUnguarded(database);
  try {
    db.exec("PRAGMA trusted_schema = ON; PRAGMA legacy_alter_table = OFF; PRAGMA temp_store = FILE");
    if (inTransaction) db.exec("BEGIN IMMEDIATE");
    for (const script of scripts) runScript(db, script);
    if (inTransaction) db.exec("COMMIT");
    else if (db.isTransaction) {
      throw new TasukuError("migration_failed", `${scripts[0]?.file} begins a transaction and does not commit it.`);
    }
  } finally {
    db.close();
  }
}

function runScript(db: DatabaseSync, { file, statements }: Script): void {
  for (const { sql, line } of statements) {
    try {
      db.exec(sql);
    } catch (error) {
      // SQLite takes these for letters, and its message then shows words that look right.
      const pasted = /[\u00a0\u2018\u2019\u201c\u201d]/.exec(errorMessage(error))?.[0];
      const cause = pasted ? ` It holds ${pasted === "\u00a0" ? "a no-break space" : "a curly quote"}.` : "";
      const message = `${file}, line ${line}: ${errorMessage(error)}.${cause}`;
      throw asFileError(error) ?? new TasukuError("migration_failed", message, { cause: error });
    }
  }
}
