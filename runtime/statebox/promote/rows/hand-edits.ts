// Rows that were changed in the sandbox by something other than its migrations. Only --data carries them.

import { existsSync } from "node:fs";
import { countHandEdits } from "../../../database/merge/hand-edits.ts";
import { readDatabase } from "../../../database/read.ts";
import { readObjects } from "../../../database/schema.ts";
import { fold } from "../../../database/sql.ts";
import type { TableChange } from "../../../protocol/diff.ts";
import { errorCode, errorMessage } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { ignoresFiles } from "../../adapters/migrations.ts";
import { fileOf } from "../../databases.ts";
import type { RowChoice, Sandbox, TableCounts } from "../../ledger/records.ts";
import { resolveClaims } from "../../migrate/claims.ts";
import { type MigrationFile, onlyAddsSchema } from "../../migrate/files.ts";
import { describeDoubts } from "../../migrate/progress.ts";
import { mainFork } from "../../migrate/record.ts";
import type { Project } from "../../project.ts";
import { forkFiles } from "../../sandboxes/forks.ts";
import { distinctWarnings } from "../../warnings.ts";
import { chosenTables, countsIn } from "../table-names.ts";
import {
  compareWithBaseline,
  isChangedByAttach,
  readSandboxDatabases,
  type SandboxDatabase,
  type SandboxSources,
  trialMigrations,
} from "./sandbox-progress.ts";

export interface HandEdits {
  tables: TableCounts[];
  /** If not, a warning says why. */
  exact: boolean;
  warnings: Warning[];
}

export interface HandEditSources extends SandboxSources {
  /** What --data merges. Only the other tables are counted. */
  choice?: RowChoice | undefined;
}

/** These stop the count, and never a promote without --data. */
const COUNT_PROBLEMS = ["migration_failed", "invalid_encoding", "baseline_missing"];

/** `changes` are the sandbox's databases against their baselines. */
export async function findHandEdits(
  project: Project,
  sandbox: Sandbox,
  changes: { name: string; tables: TableChange[] }[],
  sources: HandEditSources,
): Promise<HandEdits> {
  const { trial, choice, claims = {} } = sources;
  const forks = forkFiles(project, sandbox);
  const hasClaims = Object.values(claims).some((files) => files?.length);
  // Rows that are as in the baseline were changed by hand too, if a migration is known to have changed them.
  const isAnyKnownRun = hasClaims || project.ledger.appliedMigrations.all(mainFork(sandbox.id)).length > 0;
  const candidates = changes.filter(
    ({ name, tables }) => (tables.length > 0 || isAnyKnownRun) && existsSync(forks[name] ?? ""),
  );
  const mergesAll = choice !== undefined && choice.tables === null;
  if (mergesAll || candidates.length === 0) return { tables: [], exact: true, warnings: [] };

  const isMerged = (database: string, table: string): boolean =>
    (choice && chosenTables(project, choice, database))?.map(fold).includes(fold(table)) ?? false;
  const leftBehind = (database: string, tables: TableCounts[]): TableCounts[] => {
    return countsIn(
      database,
      tables.filter(({ name }) => !isMerged(database, name)),
    );
  };
  const allChanges = candidates.flatMap(({ name, tables }) =>
    leftBehind(name, appTables(project, fileOf(forks, name), tables)),
  );
  try {
    const files = await trialMigrations(project, sandbox, trial);
    resolveClaims(claims, files);
    if (!hasClaims && !mayWriteRows(project, files, sources)) return { tables: allChanges, exact: true, warnings: [] };
    if (trial.plan.command !== null && !mayRunToolAgain(project, sources)) {
      return inexact(allChanges, "it includes those that the migration command changed.");
    }
    if (candidates.some(({ name }) => isChangedByAttach(sources, name))) {
      return inexact(allChanges, "it includes those that the migrations changed.");
    }
    const copies = await trial.newCopies("hand-edits");
    const found: HandEdits = { tables: [], exact: true, warnings: [] };
    for (const database of await readSandboxDatabases(project, sandbox, sources, (name) => fileOf(copies, name))) {
      if (!candidates.some(({ name }) => name === database.name)) continue;
      const { tables, exact, warnings } = await countEdits(database, (table) => !isMerged(database.name, table));
      found.tables.push(...leftBehind(database.name, tables));
      found.exact &&= exact;
      found.warnings = distinctWarnings([...found.warnings, ...warnings]);
    }
    return found;
  } catch (error) {
    if (!COUNT_PROBLEMS.includes(errorCode(error) ?? "")) throw error;
    return inexact(allChanges, `it includes those that the migrations changed. ${errorMessage(error)}`);
  }
}

/** Without a tool's own tables, and external-content full-text ones, which show another table's rows once more. */
function appTables({ isBookkeeping }: Project, fork: string, changed: TableChange[]): TableCounts[] {
  if (changed.length === 0) return [];
  const mirrors = readDatabase(fork, ({ db }) =>
    readObjects(db).flatMap(({ name, virtual }) => (virtual?.content ? name : [])),
  );
  return changed
    .filter(({ name }) => !isBookkeeping(name) && !mirrors.includes(name))
    .map(({ name, inserted, updated, deleted }) => ({ name, inserted, updated, deleted }));
}

function mayWriteRows(project: Project, files: MigrationFile[], { trial, rehearsals }: HandEditSources): boolean {
  if (trial.plan.command === null) return !files.every(onlyAddsSchema);
  const wroteRows =
    rehearsals.length === 0 ||
    rehearsals.flatMap(({ tables }) => tables).some(({ name }) => !project.isBookkeeping(name));
  return wroteRows || files.some(({ synced }) => synced);
}

/** Not after --no-rehearse, and not if it would ask the user its questions again. */
function mayRunToolAgain(project: Project, { rehearsals }: HandEditSources): boolean {
  return rehearsals.length > 0 && !(project.reporter.interactive && ignoresFiles(project));
}

async function countEdits(database: SandboxDatabase, isLeft: (table: string) => boolean): Promise<HandEdits> {
  const { doubts, asItIs } = await compareWithBaseline(database);
  const { base, theirs, recorded, warnings } = await asItIs();
  const unsure: string[] = [];
  const { baseline, isBookkeeping } = database;
  const count = (secondBasePath?: string): TableCounts[] =>
    countHandEdits({
      basePath: base.path,
      secondBasePath,
      recordedPath: recorded,
      onUnsure: (table) => void (isLeft(table) && unsure.push(table)),
      unmigratedBasePath: baseline,
      theirsPath: theirs,
      isBookkeeping,
    });
  const differences = count();
  const second = differences.length > 0 ? await base.secondRun() : undefined;
  const tables = second ? count(second) : differences;
  if (doubts.length + unsure.length === 0) return { tables, exact: true, warnings };
  const reason =
    doubts.length > 0
      ? `it is not certain whether the sandbox's database has had:${describeDoubts(doubts)}\n--ran FILE or --not-ran FILE settles that.`
      : `the migrations wrote random values or times to ${unsure.join(", ")}, and an edit to one of those may be missing from it.`;
  const edits = inexact(tables, reason);
  return { ...edits, warnings: [...warnings, ...edits.warnings] };
}

function inexact(tables: TableCounts[], reason: string): HandEdits {
  const message = `The count of rows that were changed by hand is not exact: ${reason}`;
  return { tables, exact: false, warnings: [{ code: "row_count_inexact", message }] };
}
