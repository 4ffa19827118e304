import { chmodSync, renameSync, rmSync, statSync } from "node:fs";
import { checkReading } from "./check.ts";
import { copyPages, vacuumInto } from "./copy.ts";
import { databaseError } from "./errors.ts";
import { readDatabase } from "./read.ts";
import { sidecarsOf } from "./sidecars.ts";

/** Writes one committed state of a database, WAL included, as a single file. Nothing may have `destination` open. */
export function exportDatabase(livePath: string, destination: string): void {
  const temporary = `${destination}.${crypto.randomUUID()}.tmp`;
  try {
    readDatabase(livePath, (reading) => {
      checkReading(reading, livePath);
      if (reading.raw) copyPages(reading, reading.raw, temporary);
      else vacuumInto(reading, temporary);
    });
    chmodSync(temporary, (statSync(livePath).mode & 0o666) | 0o600);
    // A WAL or journal left by a previous file of this name would be applied to the new one.
    for (const path of sidecarsOf(destination)) rmSync(path, { force: true });
    renameSync(temporary, destination);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw databaseError(error, destination);
  }
}
