// Building and running SQL text. Every name that a user chose goes through `quote`.
import type { SQLQueryBindings } from "bun:sqlite";
import type { Connection } from "./connection.ts";

export function quote(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** SQLite ignores the case of ASCII letters in names, and of no others. */
export function fold(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** Joins as a balanced tree: a flat chain over a wide table would pass SQLite's limit on expression depth. */
export function joinTerms(terms: string[], operator: string, whenEmpty: string): string {
  if (terms.length <= 1) return `(${terms[0] ?? whenEmpty})`;
  const middle = terms.length >> 1;
  const halves = [terms.slice(0, middle), terms.slice(middle)].map((half) => joinTerms(half, operator, whenEmpty));
  return `(${halves.join(` ${operator} `)})`;
}

export const allOf = (terms: string[]): string => joinTerms(terms, "AND", "1");
export const anyOf = (terms: string[]): string => joinTerms(terms, "OR", "0");

/** Leaves no prepared statement behind, which would keep the connection and its locks open. */
export function selectAll<Row>(db: Connection, sql: string, ...values: SQLQueryBindings[]): Row[] {
  using statement = db.prepare<Row>(sql);
  return statement.all(...values);
}

/** Like `selectAll`, but holds one row at a time. */
export function* selectEach<Row>(db: Connection, sql: string): Generator<Row, void> {
  using statement = db.prepare<Row>(sql);
  yield* statement.iterate();
}

/** The first column of each row. */
export function selectColumn<Value>(db: Connection, sql: string, ...values: SQLQueryBindings[]): Value[] {
  using statement = db.prepare(sql);
  return statement.values(...values).map((row) => row[0] as Value);
}

export function selectNumber(db: Connection, sql: string, ...values: SQLQueryBindings[]): number {
  return Number(selectColumn(db, sql, ...values)[0] ?? 0);
}

/** Runs the first statement only, so that text from a schema can't bring a second one. Returns the rows changed. */
export function runOne(db: Connection, sql: string, ...values: SQLQueryBindings[]): number {
  using statement = db.prepare(sql);
  return statement.run(...values).changes;
}

const TOKEN =
  /--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*(?:''[^']*)*'|"[^"]*(?:""[^"]*)*"|`[^`]*(?:``[^`]*)*`|\[[^\]]*\]|[\w$\u0080-\uffff]+|\S/g;

/** Splits SQL into words, quoted names, strings and punctuation, and drops the comments. */
export function tokenize(sql: string): string[] {
  return (sql.match(TOKEN) ?? []).filter((token) => !token.startsWith("--") && !token.startsWith("/*"));
}

export function unquote(token: string): string {
  const mark = token.charAt(0);
  if (mark === "[") return token.slice(1, -1);
  return /['"`]/.test(mark) ? token.slice(1, -1).replaceAll(mark + mark, mark) : token;
}
