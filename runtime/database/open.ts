import { constants, Database } from "bun:sqlite";
import { resolve } from "node:path";
import { errorMessage, TasukuError } from "../protocol/errors.ts";
import type { Connection } from "./connection.ts";
import { schemaTrustPragma } from "./schema-trust.ts";
import { quote, runOne } from "./sql.ts";

export const DEFAULT_BUSY_TIMEOUT_MS = 5000;

/** `immutable` takes no lock, ignores any WAL and creates no file: it is for a file that nothing writes to. */
export type OpenMode = "immutable" | "read" | "write" | "create";

const FLAGS: Record<OpenMode, number> = {
  immutable: constants.SQLITE_OPEN_READONLY,
  read: constants.SQLITE_OPEN_READONLY,
  write: constants.SQLITE_OPEN_READWRITE,
  create: constants.SQLITE_OPEN_READWRITE | constants.SQLITE_OPEN_CREATE,
};

export function fileUri(path: string, immutable: boolean): string {
  return `file:${resolve(path).split("/").map(encodeURIComponent).join("/")}${immutable ? "?immutable=1" : ""}`;
}

/** Opens a connection that does not trust the schema (see schema-trust.ts). Close it with `close(true)`. */
export function openDatabase(path: string, mode: OpenMode, busyTimeoutMs = DEFAULT_BUSY_TIMEOUT_MS): Database {
  const flags = FLAGS[mode] | constants.SQLITE_OPEN_URI | constants.SQLITE_OPEN_NOMUTEX;
  const db = new Database(fileUri(path, mode === "immutable"), flags);
  const trust = schemaTrustPragma(mode === "write" || mode === "create" ? "write" : "read");
  db.run(`PRAGMA busy_timeout = ${Math.ceil(busyTimeoutMs)}; ${trust}; PRAGMA temp_store = FILE`);
  return db;
}

/** Attaches a file that nothing writes to, creating nothing beside it. */
export function attachImmutable(db: Connection, path: string, schema: string): void {
  attach(db, path, schema, fileUri(path, true));
}

/** Attaches a file with its WAL, and can write to neither, whatever `db` itself may do. */
export function attachReadOnly(db: Connection, path: string, schema: string): void {
  attach(db, path, schema, `${fileUri(path, false)}?mode=ro`);
}

function attach(db: Connection, path: string, schema: string, uri: string): void {
  try {
    runOne(db, `ATTACH ? AS ${quote(schema)}`, uri);
  } catch (error) {
    // SQLite has no code of its own for this.
    if (!errorMessage(error).includes("same text encoding")) throw error;
    const message = `${path} and the database that it is used with have different text encodings (UTF-8, UTF-16).`;
    throw new TasukuError("database_encoding_differs", message, { cause: error });
  }
}
