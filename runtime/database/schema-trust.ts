// A database file holds SQL of its own: views, triggers, checks and generated columns. A run may
// have written it, so three things limit what it can call.
//
// 1. SQLite never lets a schema use what reaches beyond the database, such as `load_extension`.
// 2. No connection of ours loads an extension or defines a function.
// 3. `trusted_schema = OFF` refuses whatever else SQLite has not marked as harmless.
//
// On macOS Bun uses the system's SQLite, which may predate the marks on JSON functions and full-text
// tables. There the third would refuse ordinary databases, so the first two stand alone. They also
// do for migrations, merged rows and a user's queries, which must run triggers and views as the app
// does: no SQLite has marked MATCH or `highlight` as harmless.
import { isSqliteOlderThan } from "./library.ts";

/** The first SQLite that takes an ordinary database without trusting it. */
const FIRST_VERSION = {
  /** Before it, a schema with `CHECK (json_valid(x))`, as Django writes, counts as malformed. */
  read: "3.42.0",
  /** Before it, a trigger may not write to a full-text table or an R-tree. */
  write: "3.44.0",
};

/** For a connection that will `read` or `write` the tables of a file that anyone may have made. */
export function schemaTrustPragma(use: keyof typeof FIRST_VERSION): string {
  return `PRAGMA trusted_schema = ${isSqliteOlderThan(FIRST_VERSION[use]) ? "ON" : "OFF"}`;
}
