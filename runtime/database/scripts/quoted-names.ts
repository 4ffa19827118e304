// SQLite takes a double-quoted name that is no column for text, so a misspelt "nmae" fills a column with that word.
// A name in backticks has no such fallback. So each statement is compiled once more with backticks, on an empty copy of
// the schema that follows the scripts from one statement to the next.
import { errorMessage } from "../../protocol/errors.ts";
import type { Connection } from "../connection.ts";
import { pragmaRows, type SchemaObject } from "../schema.ts";
import { fold, quote, runOne, selectAll, tokenize, unquote } from "../sql.ts";
import { asConnection, openUnguarded } from "../unguarded.ts";
import type { Statement } from "./split.ts";

export interface QuotedText {
  file: string;
  /** Where its statement begins. */
  line: number;
  name: string;
}

const CHANGES_SCHEMA = /^(CREATE|ALTER|DROP|PRAGMA LEGACY_ALTER_TABLE)\b/;
const USES_COLUMNS = /^(CREATE|ALTER|INSERT|REPLACE|UPDATE|DELETE|WITH)\b/;
/**
 * Comments, strings and other quoted names are matched too, so that a double quote inside them is
 * skipped.
 */
const QUOTED = /--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*'|`[^`]*`|\[[^\]]*\]|"[^"]*(?:""[^"]*)*"/g;

/** `schema` is the database's before the scripts. Reads no rows, and touches no file. */
export function findQuotedText(
  schema: SchemaObject[],
  scripts: { file: string; statements: Statement[] }[],
): QuotedText[] {
  if (!scripts.some(({ statements }) => statements.some(({ sql }) => sql.includes('"')))) return [];
  using memory = openUnguarded(":memory:");
  const db = asConnection(memory);
  // What needs the app's own extensions is left out, and statements that use it go unchecked.
  for (const { sql, role } of schema) if (role === "user") failureOf(() => runOne(db, sql));
  const found: QuotedText[] = [];
  for (const { file, statements } of scripts) {
    for (const { sql, line, words } of statements) {
      const start = words.join(" ");
      if (USES_COLUMNS.test(start)) found.push(...textsIn(db, sql, start).map((name) => ({ file, line, name })));
      const failure = CHANGES_SCHEMA.test(start) ? failureOf(() => runOne(db, sql)) : undefined;
      // After a failed ALTER, the copy's columns may be wrong, so stop checking.
      if (failure && start.startsWith("ALTER")) return found;
    }
  }
  return found;
}

function failureOf(work: () => unknown): string | undefined {
  try {
    work();
    return undefined;
  } catch (error) {
    return errorMessage(error);
  }
}

/** SQLite names one unknown column at a time. Each gets its double quotes back, until the statement compiles. */
function textsIn(db: Connection, sql: string, start: string): string[] {
  const quoted = new Set(
    tokenize(sql)
      .filter((token) => token.startsWith('"'))
      .map(unquote),
  );
  const texts: string[] = [];
  while (quoted.size > 0) {
    const strict = sql.replace(QUOTED, (token) =>
      token.startsWith('"') && quoted.has(unquote(token)) ? `\`${unquote(token).replaceAll("`", "``")}\`` : token,
    );
    const failure = failureOf(() => (CHANGES_SCHEMA.test(start) ? tryOut(db, strict) : compile(db, strict)));
    const name = /no such column: (.*)$/s.exec(failure ?? "")?.[1];
    if (name === undefined || !quoted.delete(name)) break;
    texts.push(name);
  }
  return texts;
}

function compile(db: Connection, sql: string): void {
  using _ = db.prepare(sql);
}

/** The names in a view or trigger are looked up only when it is used. */
function tryOut(db: Connection, sql: string): void {
  db.run("SAVEPOINT trial");
  try {
    const newest = "SELECT type, tbl_name AS target FROM sqlite_master ORDER BY rowid DESC LIMIT 1";
    runOne(db, sql);
    const [{ type = "", target = "" } = {}] = selectAll<{ type: string; target: string }>(db, newest);
    if (type !== fold(tokenize(sql)[1] ?? "")) return;
    if (type === "view") compile(db, `SELECT * FROM ${quote(target)}`);
    if (type === "trigger") compileWrites(db, target);
  } finally {
    db.run("ROLLBACK TO trial; RELEASE trial");
  }
}

function compileWrites(db: Connection, table: string): void {
  const columns = pragmaRows<{ name: string }>(db, "main", "table_info", table).map(
    ({ name }) => `${quote(name)} = NULL`,
  );
  const target = quote(table);
  for (const sql of [
    `INSERT INTO ${target} DEFAULT VALUES`,
    `UPDATE ${target} SET ${columns}`,
    `DELETE FROM ${target}`,
  ]) {
    // A view takes only the writes that it has a trigger for.
    const failure = failureOf(() => compile(db, sql));
    if (failure?.includes("no such column")) throw new Error(failure);
  }
}
