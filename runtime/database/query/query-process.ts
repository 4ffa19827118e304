// The helper process behind `queryDatabase`. It takes a request on stdin, and prints a reply.
import { writeFileSync } from "node:fs";
import { constants, DatabaseSync, type SQLOutputValue } from "node:sqlite";
import { pathToFileURL } from "node:url";
import type { CellValue } from "../../protocol/diff.ts";
import { errorMessage, TasukuError, usageError } from "../../protocol/errors.ts";
import { databaseError, isSqliteError } from "../errors.ts";
import { DEFAULT_BUSY_TIMEOUT_MS } from "../open.ts";
import { type Statement, splitStatements } from "../scripts/split.ts";
import { fold, tokenize } from "../sql.ts";
import { asFileError, asSqliteError } from "../unguarded.ts";
import { needsWrite, refusalOf } from "./authorize.ts";
import { type QueryReply, type QueryRequest, ROWS_DESCRIPTOR, type StatementSummary } from "./messages.ts";

const BATCH_CHARACTERS = 64 * 1024;
const DEFAULT_MAX_BYTES = 2e9;
/** SQL with one of these would fail, or act differently, inside a transaction of ours. */
const OWN_TRANSACTIONS = /^(BEGIN|COMMIT|END|ROLLBACK|SAVEPOINT|RELEASE|VACUUM|PRAGMA|ATTACH|DETACH)$/;

const request: QueryRequest = await Bun.stdin.json();
const { maxRows = Number.POSITIVE_INFINITY, maxBytes = DEFAULT_MAX_BYTES } = request;
const mayWrite = request.access === "write";
let bytesWritten = 0;
/** SQLite's own message says only "not authorized". */
let refusal: TasukuError | undefined;

function toCell(value: SQLOutputValue): CellValue {
  if (value === null || typeof value === "string") return value;
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : { integer: `${value}` };
  if (typeof value !== "number") return { blob: Buffer.from(value).toString("hex"), bytes: value.length };
  if (Object.is(value, -0)) return { real: "-0.0" };
  if (!Number.isFinite(value)) return { real: `${value}` };
  // As a JSON number, a whole real would read as an integer.
  return /^-?\d+$/.test(`${value}`) ? { real: `${value}.0` } : value;
}

function writeBatch(rows: string[]): StatementSummary["batches"][number] {
  const bytes = Buffer.from(`[${rows.join(",")}]`);
  const position = bytesWritten;
  bytesWritten += bytes.length;
  if (bytesWritten > maxBytes) throw new Error(`the result is larger than ${maxBytes / 1e6} MB. Add a LIMIT`);
  writeFileSync(ROWS_DESCRIPTOR, bytes);
  return { position, length: bytes.length };
}

function runStatement(db: DatabaseSync, sql: string): Omit<StatementSummary, "changes"> {
  const statement = db.prepare(sql);
  statement.setReadBigInts(true);
  statement.setReturnArrays(true);
  const batches: StatementSummary["batches"] = [];
  let [batch, characters, rowCount, truncated] = [[] as string[], 0, 0, false];
  for (const row of statement.iterate() as Iterable<unknown>) {
    // A statement with RETURNING has made all its changes before its first row.
    truncated = rowCount >= maxRows;
    if (truncated) break;
    rowCount++;
    const text = JSON.stringify((row as SQLOutputValue[]).map(toCell));
    batch.push(text);
    characters += text.length;
    if (characters < BATCH_CHARACTERS) continue;
    batches.push(writeBatch(batch));
    [batch, characters] = [[], 0];
  }
  if (batch.length > 0) batches.push(writeBatch(batch));
  return { columns: statement.columns().map(({ name }) => name), rowCount, truncated, batches };
}

function open(): DatabaseSync {
  const url = pathToFileURL(request.path);
  url.search = mayWrite ? "mode=rwc" : "mode=ro";
  const shellSettings = { enableForeignKeyConstraints: false, enableDoubleQuotedStringLiterals: true };
  const db = new DatabaseSync(url, { ...shellSettings, readOnly: !mayWrite, timeout: DEFAULT_BUSY_TIMEOUT_MS });
  // A large sort then goes to disk.
  db.exec("PRAGMA temp_store = FILE");
  db.setAuthorizer((action, first, second) => {
    const refused = refusalOf(mayWrite, action, first, second);
    refusal ??= refused;
    return refused ? constants.SQLITE_DENY : constants.SQLITE_OK;
  });
  return db;
}

function explain(error: unknown, { line, words }: Statement): TasukuError {
  if (refusal) return refusal;
  if (!mayWrite && isSqliteError(asSqliteError(error), "READONLY")) return needsWrite(words[0] ?? "it");
  const aboutFile = asFileError(error);
  if (aboutFile) return databaseError(aboutFile, request.path);
  return new TasukuError("sql_failed", `The SQL, line ${line}: ${errorMessage(error)}.`);
}

function readStatements(): Statement[] {
  try {
    const statements = splitStatements(request.sql, "The SQL");
    if (statements.length > 0) return statements;
    throw new Error("There is no SQL statement to run.");
  } catch (error) {
    const hint = "To list the tables: SELECT name FROM sqlite_schema WHERE type = 'table'";
    throw usageError(errorMessage(error), hint);
  }
}

/** After any other statement, SQLite's `changes()` still has the count of an earlier one. */
function changesRows({ sql, words: [verb = ""] }: Statement, columns: string[]): boolean {
  if (verb !== "WITH") return /^(INSERT|UPDATE|DELETE|REPLACE)$/.test(verb);
  // WITH starts a query or a change, and a change has columns only if it says RETURNING.
  return columns.length === 0 || tokenize(sql).some((token) => fold(token) === "returning");
}

function runAll(): StatementSummary[] {
  const statements = readStatements();
  // Closing it rolls back whatever is not committed.
  using db = open();
  const isAtomic = !statements.some(({ words }) => OWN_TRANSACTIONS.test(words[0] ?? ""));
  if (isAtomic) db.exec(mayWrite ? "BEGIN IMMEDIATE" : "BEGIN");
  const counter = db.prepare("SELECT changes() AS changes");
  const summaries = statements.map((statement, index) => {
    try {
      const summary = runStatement(db, statement.sql);
      return { ...summary, changes: changesRows(statement, summary.columns) ? Number(counter.get()?.changes) : 0 };
    } catch (error) {
      const { code, message, hint, kind } = explain(error, statement);
      if (!mayWrite || index === 0) throw new TasukuError(code, message, { hint, kind });
      if (isAtomic) throw new TasukuError(code, `${message} Nothing was changed.`, { hint, kind });
      throw new TasukuError(code, `${message} What was committed before line ${statement.line} stays.`, { hint });
    }
  });
  if (isAtomic) db.exec("COMMIT");
  if (mayWrite && db.isTransaction) {
    throw new TasukuError("sql_failed", "The SQL begins a transaction and does not commit it, so it was rolled back.");
  }
  return summaries;
}

function reply(): QueryReply {
  try {
    return { statements: runAll() };
  } catch (error) {
    const { code, message, hint, kind } = databaseError(asSqliteError(error), request.path);
    return { error: { code, message, hint, kind } };
  }
}

await Bun.write(Bun.stdout, JSON.stringify(reply()));
