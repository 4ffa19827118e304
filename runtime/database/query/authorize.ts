// What a user's query may do. A read-only connection is not enough: VACUUM INTO still writes a file, ATTACH
// opens any other database, and some pragmas act on the file or on the process.
import { constants } from "node:sqlite";
import { TasukuError } from "../../protocol/errors.ts";
import { fold } from "../sql.ts";

/** Their argument names what to describe or check, and sets nothing. */
const INSPECTING_PRAGMAS = new Set([
  ...["table_info", "table_xinfo", "table_list", "index_info", "index_xinfo", "index_list"],
  ...["foreign_key_list", "foreign_key_check", "integrity_check", "quick_check"],
]);
/** These only change how this connection reads. */
const CONNECTION_PRAGMAS = new Set(["foreign_keys", "case_sensitive_like", "reverse_unordered_selects"]);
/** These write even without an argument. */
const WRITING_PRAGMAS = new Set(["wal_checkpoint", "incremental_vacuum", "optimize"]);
/** These make SQLite create files in another folder. */
const FOLDER_PRAGMAS = new Set(["temp_store_directory", "data_store_directory", "lock_proxy_file"]);
/** A plain VACUUM attaches the first, which is a temporary file. */
const PRIVATE_DATABASES = ["", ":memory:"];

export function needsWrite(what: string): TasukuError {
  const hint = "Pass --write to change the database.";
  return new TasukuError("sql_read_only", `The query is read-only, and ${what} would write.`, {
    hint,
    kind: "refused",
  });
}

function reachesOut(what: string): TasukuError {
  const hint = "Choose another database of the sandbox with --db. For other files, use sqlite3.";
  return new TasukuError("sql_not_allowed", `${what} would reach beyond this database.`, { hint, kind: "refused" });
}

/** Takes the arguments of SQLite's authorizer. Returns why the action is refused, if it is. */
export function refusalOf(
  mayWrite: boolean,
  action: number,
  first: string | null,
  second: string | null,
): TasukuError | undefined {
  if (action === constants.SQLITE_ATTACH) {
    // The name is null if it is computed, and could then be any file.
    return first !== null && PRIVATE_DATABASES.includes(first) ? undefined : reachesOut("ATTACH or VACUUM INTO");
  }
  if (action !== constants.SQLITE_PRAGMA) return undefined;
  const name = fold(first ?? "");
  if (FOLDER_PRAGMAS.has(name) && second !== null) return reachesOut(`PRAGMA ${name}`);
  if (mayWrite || INSPECTING_PRAGMAS.has(name) || CONNECTION_PRAGMAS.has(name)) return undefined;
  return second !== null || WRITING_PRAGMAS.has(name) ? needsWrite(`PRAGMA ${name}`) : undefined;
}
