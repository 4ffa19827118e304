// Connections for work that rewrites a schema: migrations and restores. bun:sqlite refuses all writes to the schema
// table and to the tables behind a full-text index. node:sqlite, on the same library, has an option for them.
import type { SQLQueryBindings } from "bun:sqlite";
import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { errorCode } from "../protocol/errors.ts";
import type { Connection, Statement } from "./connection.ts";
import { DEFAULT_BUSY_TIMEOUT_MS } from "./open.ts";

/** https://sqlite.org/rescode.html. The plain SQLITE_ERROR has no code in bun:sqlite either. */
const RESULT_CODES: Record<number, string> = {
  5: "BUSY",
  6: "LOCKED",
  7: "NOMEM",
  8: "READONLY",
  10: "IOERR",
  11: "CORRUPT",
  13: "FULL",
  14: "CANTOPEN",
  15: "PROTOCOL",
  18: "TOOBIG",
  19: "CONSTRAINT",
  20: "MISMATCH",
  26: "NOTADB",
  275: "CONSTRAINT_CHECK",
  787: "CONSTRAINT_FOREIGNKEY",
  1299: "CONSTRAINT_NOTNULL",
  1555: "CONSTRAINT_PRIMARYKEY",
  1811: "CONSTRAINT_TRIGGER",
  2067: "CONSTRAINT_UNIQUE",
};

/** Opens a connection with the sqlite3 shell's settings. Creates the file if it is missing. */
export function openUnguarded(path: string, timeout = DEFAULT_BUSY_TIMEOUT_MS): DatabaseSync {
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
  const settings = { defensive: false, enableForeignKeyConstraints: false, enableDoubleQuotedStringLiterals: true };
  return new DatabaseSync(path, { ...settings, timeout });
}

/** Gives an error of such a connection the name and code that bun:sqlite would. */
export function asSqliteError(error: unknown): unknown {
  if (!(error instanceof Error && "errcode" in error)) return error;
  const name = RESULT_CODES[Number(error.errcode)] ?? RESULT_CODES[Number(error.errcode) & 0xff];
  return Object.assign(new Error(error.message), { name: "SQLiteError", code: name && `SQLITE_${name}` });
}

/** Converts an error only if the file caused it, and not the SQL. */
export function asFileError(error: unknown): Error | undefined {
  const known = asSqliteError(error);
  const isAboutFile =
    known instanceof Error && /^SQLITE_(BUSY|CORRUPT|FULL|IOERR|NOTADB|READONLY)/.test(errorCode(known) ?? "");
  return isAboutFile ? known : undefined;
}

function translated<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw asSqliteError(error);
  }
}

/** Lets our queries run on such a connection, with the values and errors that bun:sqlite would give them. */
export function asConnection(db: DatabaseSync): Connection {
  return {
    run: (sql) => translated(() => db.exec(sql)),
    prepare: (sql) => asStatement(translated(() => db.prepare(sql))),
    get inTransaction(): boolean {
      return db.isTransaction;
    },
  };
}

function asStatement<Row>(statement: StatementSync): Statement<Row> & { safeIntegers(on: boolean): void } {
  // node:sqlite throws on an integer past 2^53 unless it reads bigints, and binds every number as a real.
  statement.setReadBigInts(true);
  let keepsBigIntegers = false;
  const bound = (values: unknown[]): SQLInputValue[] =>
    values.map((value) => (Number.isSafeInteger(value) ? BigInt(value as number) : value)) as SQLInputValue[];
  function* read<T extends object>(values: unknown[], asArrays: boolean): Generator<T> {
    statement.setReturnArrays(asArrays);
    try {
      for (const row of statement.iterate(...bound(values)) as Iterable<Record<string, unknown>>) {
        for (const name in row) if (typeof row[name] === "bigint" && !keepsBigIntegers) row[name] = Number(row[name]);
        yield (asArrays ? row : { ...row }) as T;
      }
    } catch (error) {
      throw asSqliteError(error);
    }
  }
  return {
    all: (...values) => [...read<Row & object>(values, false)],
    values: (...values) => [...read<SQLQueryBindings[]>(values, true)],
    iterate: (...values) => read<Row & object>(values, false),
    run: (...values) => ({ changes: Number(translated(() => statement.run(...bound(values))).changes) }),
    safeIntegers(on): void {
      keepsBigIntegers = on;
    },
    [Symbol.dispose]: (): void => (statement as StatementSync & { close(): void }).close(),
  };
}
