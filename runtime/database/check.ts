import { fstatSync } from "node:fs";
import { errorCode, errorMessage, TasukuError } from "../protocol/errors.ts";
import { isUnsupported, notADatabase } from "./errors.ts";
import { type Reading, readDatabase } from "./read.ts";
import { selectNumber } from "./sql.ts";

const BUSY_TIMEOUT_MS = 200;

/** A quick look at header, size and schema; not an integrity check. A file of no bytes is an empty database. */
export function checkDatabase(path: string): void {
  try {
    readDatabase(path, (reading) => checkReading(reading, path), BUSY_TIMEOUT_MS);
  } catch (error) {
    // A file that SQLite reports as locked is in use as a database, so it passes the check.
    if (errorCode(error) === "database_locked") return;
    const cause = error instanceof TasukuError ? error.cause : undefined;
    if (errorCode(error) !== "database_corrupt" && !isUnsupported(cause)) throw error;
    throw notADatabase(path, `it is cut short or damaged (${errorMessage(cause)})`, cause);
  }
}

export function checkReading({ db, raw }: Reading, path: string): void {
  selectNumber(db, "SELECT count(*) FROM sqlite_master");
  if (!raw || raw.wal) return;
  // SQLite notices missing pages, but pads a last page that is only partly there.
  const expected = selectNumber(db, "PRAGMA page_count") * selectNumber(db, "PRAGMA page_size");
  const { size } = fstatSync(raw.descriptor);
  if (size < expected) throw notADatabase(path, `it is cut short, at ${size} of ${expected} bytes`);
}
