// bun:sqlite refuses all writes to the schema table and to the tables behind a full-text index. node:sqlite, on the
// same library, has an option for them.
import type { DatabaseSync } from "node:sqlite";
import { DEFAULT_BUSY_TIMEOUT_MS } from "./open.ts";

const RESULT_CODES: Record<number, string> = { 5: "BUSY", 11: "CORRUPT", 13: "FULL", 26: "NOTADB" };

/** With the settings of the sqlite3 shell. Creates the file if it is missing. */
export function openUnguarded(path: string, timeout = DEFAULT_BUSY_TIMEOUT_MS): DatabaseSync {
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
  const settings = { defensive: false, enableForeignKeyConstraints: false, enableDoubleQuotedStringLiterals: true };
  return new DatabaseSync(path, { ...settings, timeout });
}

/** Gives an error of such a connection the code that bun:sqlite would, if the cause is the file and not the SQL. */
export function asFileError(error: unknown): Error | undefined {
  const name = error instanceof Error && "errcode" in error && RESULT_CODES[Number(error.errcode) & 0xff];
  return name ? Object.assign(new Error(error.message), { code: `SQLITE_${name}` }) : undefined;
}
