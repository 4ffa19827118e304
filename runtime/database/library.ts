// Which SQLite this process has. On Linux it is built into Bun; on macOS it is the system's, and older.
import { Database } from "bun:sqlite";
import { selectColumn } from "./sql.ts";

let version: string | undefined;

function readVersion(): string {
  using db = new Database(":memory:");
  return String(selectColumn(db, "SELECT sqlite_version()")[0]);
}

export function isSqliteOlderThan(wanted: string): boolean {
  version ??= readVersion();
  return Bun.semver.order(version, wanted) < 0;
}
