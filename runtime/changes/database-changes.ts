// The database part of a sandbox's diff. A database that can't be compared gives a warning and not
// an error, so that the changes to files are still saved.
import { lstatSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename } from "node:path";
import { bookkeepingTest } from "../database/bookkeeping.ts";
import { type DatabaseDiff, type DiffOptions, diffDatabases } from "../database/diff.ts";
import { withSidecars } from "../database/sidecars.ts";
import { execProgram } from "../process/exec.ts";
import { selfCommand } from "../process/self.ts";
import { toTasukuError } from "../protocol/errors.ts";
import type { Warning } from "../protocol/schema.ts";
import type { DatabaseSite } from "./database-sites.ts";

export interface Comparison extends DatabaseSite {
  samples: number;
  listing?: DiffOptions["listing"];
  /** Tables that hold no data of the app's, besides those of the known migration tools. */
  bookkeepingTables?: string[] | undefined;
}

export interface DatabaseChanges extends DatabaseDiff {
  /**
   * False if the sandbox has no database, or has one that could not be read; a warning then says
   * why.
   */
  databaseCompared: boolean;
}

export const NOT_COMPARED: Readonly<DatabaseChanges> = {
  schema: [],
  tables: [],
  warnings: [],
  schemaText: { before: "", after: "" },
  databaseCompared: false,
};

const OUT_OF_REACH: Warning = {
  code: "database_not_a_file",
  message: "The database's folder is gone or is now a link, so the database was not read.",
};

/** A smaller database is compared in less time than a process takes to start. */
const HELPER_FROM_BYTES = 128 * 1024 * 1024;

/** Blocks the thread. */
export function compareDatabase(comparison: Comparison): DatabaseChanges {
  const { baseline, fork, samples, listing, isOutOfReach, bookkeepingTables } = comparison;
  try {
    const problem = isOutOfReach ? OUT_OF_REACH : databaseFileProblem(fork);
    if (problem) return notCompared(problem);
    const judge = { isBookkeeping: bookkeepingTest(bookkeepingTables) };
    return { ...diffDatabases(baseline, fork, { samples, listing, judge }), databaseCompared: true };
  } catch (thrown) {
    return failedComparison(thrown);
  }
}

export const notCompared = (reason: Warning): DatabaseChanges => ({
  ...NOT_COMPARED,
  compared: false,
  warnings: [reason],
});

export function failedComparison(thrown: unknown): DatabaseChanges {
  const { code, message } = toTasukuError(thrown, "database_unreadable");
  return notCompared({ code, message: `The database could not be compared: ${message}` });
}

/**
 * Starts comparing a large database in a helper process. The result is undefined if the database is
 * small or the helper failed.
 */
export function compareInHelper(comparison: Comparison): Promise<DatabaseChanges | undefined> | undefined {
  if (comparison.isOutOfReach || Bun.file(comparison.fork).size < HELPER_FROM_BYTES) return undefined;
  const options = { env: { TMPDIR: tmpdir() }, stdin: JSON.stringify(comparison) };
  return execProgram(selfCommand("compare"), options).then(
    ({ code, stdout }) => (code === 0 ? JSON.parse(stdout.toString()) : undefined),
    () => undefined,
  );
}

export function databaseFileProblem(fork: string): Warning | undefined {
  if (!lstatSync(fork, { throwIfNoEntry: false })) {
    return { code: "database_missing", message: "The database was deleted, so it could not be compared." };
  }
  for (const path of withSidecars(fork)) {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats && !stats.isFile()) {
      const message = `${basename(path)} is a link or another special file, so the database was not read.`;
      return { code: "database_not_a_file", message };
    }
  }
}
