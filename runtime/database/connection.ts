// The part of a SQLite connection that our queries use. Most connections are bun:sqlite's. One that runs a user's
// migrations is node:sqlite's (see unguarded.ts), and the same checks and merges must run inside its transaction.
import type { SQLQueryBindings } from "bun:sqlite";

export interface Statement<Row = unknown> extends Disposable {
  all(...values: SQLQueryBindings[]): Row[];
  values(...values: SQLQueryBindings[]): SQLQueryBindings[][];
  iterate(...values: SQLQueryBindings[]): Iterable<Row>;
  run(...values: SQLQueryBindings[]): { changes: number };
}

export interface Connection {
  run(sql: string): unknown;
  /** Only the first statement of `sql`. */
  prepare<Row>(sql: string): Statement<Row>;
  readonly inTransaction: boolean;
}

/** Makes the statement give every integer as a bigint, so that none past 2^53 is rounded. */
export function withBigIntegers<Row>(statement: Statement<Row>): Statement<Row> {
  // Bun's types leave the method out.
  (statement as Statement<Row> & { safeIntegers(on: boolean): void }).safeIntegers(true);
  return statement;
}
