// Running migration files inside one transaction of ours, with the result that the sqlite3 shell would give. Most
// files can: their own BEGIN and COMMIT become a savepoint, and `PRAGMA foreign_keys = OFF` is how we run anyway.
import type { DatabaseSync } from "node:sqlite";
import { errorMessage, TasukuError } from "../../protocol/errors.ts";
import { fold, quote, tokenize, unquote } from "../sql.ts";
import { asFileError } from "../unguarded.ts";
import type { Statement } from "./split.ts";

export interface Script {
  file: string;
  statements: Statement[];
}

/** Pragmas that do the same inside a transaction, and leave nothing on the connection that `SHELL_SETTINGS` misses. */
const TRANSACTIONAL_PRAGMAS = new Set([
  ...["application_id", "user_version", "foreign_keys", "defer_foreign_keys", "legacy_alter_table"],
  ...["foreign_key_check", "integrity_check", "quick_check", "table_info", "optimize"],
]);
/** Statements that do the same whether foreign keys are on or off. */
const IGNORES_FOREIGN_KEYS = new Set(["CREATE", "SELECT", "ANALYZE", "REINDEX"]);
const NEEDS_OWN_CONNECTION = new Set(["VACUUM", "ATTACH", "DETACH", "SAVEPOINT", "RELEASE"]);

export const SHELL_SETTINGS =
  "PRAGMA trusted_schema = ON; PRAGMA legacy_alter_table = OFF; PRAGMA defer_foreign_keys = OFF";

function readPragma(sql: string): { name: string; value: string | undefined } {
  const words = tokenize(sql).map((token) => fold(unquote(token)));
  const [name = "", sign, value] = words.slice(words[2] === "." ? 3 : 1);
  return { name, value: sign === "=" || sign === "(" ? value : undefined };
}

/** Whether the files give the same result inside one transaction as they do one by one. */
export function fitsOneTransaction(scripts: Script[]): boolean {
  return scripts.every(({ statements }) => {
    let [isInTransaction, hasForeignKeys] = [false, false];
    return statements.every(({ sql, words }) => {
      const [verb = ""] = words;
      if (verb === "BEGIN" || verb === "COMMIT" || verb === "END" || verb === "ROLLBACK") {
        const isOutOfPlace = isInTransaction === (verb === "BEGIN") || words.includes("TO");
        isInTransaction = !isInTransaction;
        return !isOutOfPlace;
      }
      if (verb !== "PRAGMA")
        return !NEEDS_OWN_CONNECTION.has(verb) && (!hasForeignKeys || IGNORES_FOREIGN_KEYS.has(verb));
      const { name, value } = readPragma(sql);
      // SQLite ignores this pragma inside a transaction.
      if (name === "foreign_keys" && value !== undefined && !isInTransaction) {
        hasForeignKeys = !["off", "0", "no", "false"].includes(value);
      }
      return TRANSACTIONAL_PRAGMAS.has(name);
    });
  });
}

const AS_SAVEPOINT: Record<string, string> = {
  BEGIN: "SAVEPOINT script",
  COMMIT: "RELEASE script",
  END: "RELEASE script",
  ROLLBACK: "ROLLBACK TO script; RELEASE script",
};

/**
 * `db` is in a write transaction with foreign keys off, and the scripts fit one transaction. Returns the folded names
 * of the tables whose rows they may have changed, by triggers too.
 */
export function runInTransaction(db: DatabaseSync, scripts: Script[]): Set<string> {
  using writes = watchWrites(db);
  for (const { file, statements } of scripts) {
    db.exec(SHELL_SETTINGS);
    let isInTransaction = false;
    for (const statement of statements) {
      const savepoint = AS_SAVEPOINT[statement.words[0] ?? ""];
      if (savepoint) isInTransaction = !isInTransaction;
      writes.isAddingColumn = isAddingColumn(statement);
      runStatement(db, file, savepoint ? { ...statement, sql: savepoint } : statement);
    }
    if (isInTransaction) throw uncommitted(file);
    dropTemporaryObjects(db);
    forgetLastInsert(db);
  }
  db.exec(SHELL_SETTINGS);
  return writes.tables;
}

function isAddingColumn({ sql, words }: Statement): boolean {
  if (words[0] !== "ALTER") return false;
  const tokens = tokenize(sql);
  return fold(tokens[tokens[3] === "." ? 5 : 3] ?? "") === "add";
}

/** The shell gives each file a connection of its own, so its temporary tables end with it. */
function dropTemporaryObjects(db: DatabaseSync): void {
  const query = "SELECT type, name FROM temp.sqlite_master WHERE type <> 'index' AND name NOT GLOB 'sqlite_*'";
  for (const { type, name } of db.prepare(query).all()) db.exec(`DROP ${type} IF EXISTS temp.${quote(String(name))}`);
}

/**
 * Resets `last_insert_rowid()` and `changes()` to 0, as on the new connection that the shell would
 * give the next file.
 */
function forgetLastInsert(db: DatabaseSync): void {
  db.exec(`CREATE TEMP TABLE forgetting (nothing_kept); INSERT INTO temp.forgetting (rowid) VALUES (0);
    DELETE FROM temp.forgetting WHERE 0; DROP TABLE temp.forgetting`);
}

/** https://sqlite.org/c3ref/c_alter_table.html: create, delete, drop, insert, update, and the two for virtual tables. */
const WRITING_ACTIONS = new Set([2, 9, 11, 18, 23, 29, 30]);
const ALTER_TABLE = 26;

/** Notes each table of `main` that a statement prepared on `db` can write to. */
export function watchWrites(db: DatabaseSync): Disposable & { tables: Set<string>; isAddingColumn: boolean } {
  const watch = { tables: new Set<string>(), isAddingColumn: false, [Symbol.dispose]: () => db.setAuthorizer(null) };
  db.setAuthorizer((action, first, second, schema) => {
    if (WRITING_ACTIONS.has(action) && schema === "main") watch.tables.add(fold(first ?? ""));
    if (action === ALTER_TABLE && !watch.isAddingColumn) watch.tables.add(fold(second ?? ""));
    return 0;
  });
  return watch;
}

export function uncommitted(file: string): TasukuError {
  return new TasukuError("migration_failed", `${file} begins a transaction and does not commit it.`);
}

export function runStatement(db: DatabaseSync, file: string, { sql, line }: Statement): void {
  try {
    db.exec(sql);
  } catch (error) {
    const message = `${file}, line ${line}: ${errorMessage(error)}.${pastedCharacter(errorMessage(error))}`;
    throw asFileError(error) ?? new TasukuError("migration_failed", message, { cause: error });
  }
}

/** SQLite treats these characters as part of a name, so its error message looks like valid SQL. */
function pastedCharacter(message: string): string {
  if (message.includes("\u00a0")) return " It holds a no-break space.";
  return /[\u2018\u2019\u201c\u201d]/.test(message) ? " It holds a curly quote." : "";
}
