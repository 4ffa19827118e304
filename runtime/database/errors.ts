import { errorCode, errorMessage, TasukuError, toTasukuError } from "../protocol/errors.ts";

/** Whether SQLite's code is `family` or one of its extended codes. */
export function isSqliteError(error: unknown, family: string): boolean {
  return errorCode(error)?.startsWith(`SQLITE_${family}`) ?? false;
}

/**
 * Whether a statement failed because this SQLite lacks something, such as a module, function or
 * collation, and not because the file is damaged.
 */
export function isUnsupported(error: unknown): boolean {
  if (!(error instanceof Error) || error.name !== "SQLiteError") return false;
  return errorCode(error) === undefined || isSqliteError(error, "ERROR") || isSqliteError(error, "TOOBIG");
}

export function notADatabase(path: string, reason: string, cause?: unknown): TasukuError {
  const hint = "Give the path of a whole, unencrypted SQLite file.";
  return new TasukuError("not_a_database", `${path} is not a SQLite database: ${reason}.`, { hint, cause });
}

export function databaseLocked(path: string, cause?: unknown): TasukuError {
  const hint = "Let the program that is writing to it finish, or stop it, and try again.";
  return new TasukuError("database_locked", `${path} is locked by another connection.`, { hint, cause });
}

/** Converts an error from SQLite or the file system about `path` into one of our error codes. */
export function databaseError(error: unknown, path: string): TasukuError {
  if (error instanceof TasukuError) return error;
  const reason = errorMessage(error);
  if (isSqliteError(error, "NOTADB")) return notADatabase(path, "its header is not valid", error);
  if (isSqliteError(error, "BUSY") || isSqliteError(error, "PROTOCOL")) return databaseLocked(path, error);
  if (isSqliteError(error, "CORRUPT")) {
    const hint = "PRAGMA integrity_check shows the damage.";
    return new TasukuError("database_corrupt", `${path} is corrupt: ${reason}.`, { hint, cause: error });
  }
  const known = toTasukuError(error);
  if (known.code === "disk_full") return known;
  return new TasukuError("database_failed", `${path} could not be used: ${reason}.`, { cause: error });
}
