// Rows that were changed in the sandbox by something other than its migrations. Only --data carries them.

import { existsSync } from "node:fs";
import { exportDatabase } from "../../../database/export.ts";
import { countHandEdits } from "../../../database/merge/hand-edits.ts";
import { readDatabase } from "../../../database/read.ts";
import { readObjects } from "../../../database/schema.ts";
import { fold } from "../../../database/sql.ts";
import type { TableChange } from "../../../protocol/diff.ts";
import { errorCode, errorMessage } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { ignoresFiles } from "../../adapters/migrations.ts";
import type { RowChoice, Sandbox, TableCounts } from "../../ledger/records.ts";
import { type Claims, resolveClaims } from "../../migrate/claims.ts";
import { type MigrationFile, onlyAddsSchema } from "../../migrate/files.ts";
import { describeDoubts } from "../../migrate/progress.ts";
import { mainFork } from "../../migrate/record.ts";
import type { Project } from "../../project.ts";
import { sandboxPaths } from "../../sandboxes/lookup.ts";
import type { Rehearsal } from "../checks/rehearse.ts";
import type { Trial } from "../trial.ts";
import { compareWithBaseline, mainDatabase, type SandboxDatabase, trialMigrations } from "./sandbox-progress.ts";

export interface HandEdits {
  tables: TableCounts[];
  /** If not, a warning says why. */
  exact: boolean;
  warnings: Warning[];
}

export interface HandEditSources {
  trial: Trial;
  rehearsal: Rehearsal | undefined;
  /** What --data merges. Only the other tables are counted. */
  choice?: RowChoice | undefined;
  claims?: Claims | undefined;
}

/** These stop the count, and never a promote without --data. */
const COUNT_PROBLEMS = ["migration_failed", "invalid_encoding", "baseline_missing"];

/** `changed` is the sandbox against its baseline. */
export async function findHandEdits(
  project: Project,
  sandbox: Sandbox,
  changed: TableChange[],
  sources: HandEditSources,
): Promise<HandEdits> {
  const { trial, choice, claims = {} } = sources;
  const { fork } = sandboxPaths(project, sandbox);
  const hasClaims = Object.values(claims).some((files) => files?.length);
  // Rows that are as in the baseline were changed by hand too, if a migration is known to have changed them.
  const isAnyKnownRun = hasClaims || project.ledger.appliedMigrations.all(mainFork(sandbox.id)).length > 0;
  const mayHaveEdits = changed.length > 0 || (isAnyKnownRun && existsSync(fork));
  const mergesAll = choice !== undefined && choice.tables === null;
  if (mergesAll || !mayHaveEdits) return { tables: [], exact: true, warnings: [] };

  const merged = choice?.tables?.map(fold) ?? [];
  const isLeftBehind = ({ name }: TableCounts): boolean => !merged.includes(fold(name));
  const mirrors = changed.length > 0 ? mirrorTables(fork) : [];
  const allChanges = changed
    .filter((table) => isLeftBehind(table) && !project.isBookkeeping(table.name) && !mirrors.includes(table.name))
    .map(({ name, inserted, updated, deleted }) => ({ name, inserted, updated, deleted }));
  try {
    const files = await trialMigrations(project, sandbox, trial);
    resolveClaims(claims, files);
    if (!hasClaims && !mayWriteRows(project, files, sources)) return { tables: allChanges, exact: true, warnings: [] };
    if (trial.plan.command !== null && !mayRunToolAgain(project, sources)) {
      return inexact(allChanges, "it includes those that the migration command changed.");
    }
    const copy = trial.copyPath("hand-edits");
    exportDatabase(fork, copy);
    const edits = await countEdits(mainDatabase(project, sandbox, sources, { fork: copy, files, claims }));
    return { ...edits, tables: edits.tables.filter(isLeftBehind) };
  } catch (error) {
    if (!COUNT_PROBLEMS.includes(errorCode(error) ?? "")) throw error;
    return inexact(allChanges, `it includes those that the migrations changed. ${errorMessage(error)}`);
  }
}

/** An external-content full-text table shows another table's rows, which would then be counted twice. */
function mirrorTables(path: string): string[] {
  return readDatabase(path, ({ db }) => readObjects(db).flatMap(({ name, virtual }) => (virtual?.content ? name : [])));
}

function mayWriteRows(project: Project, files: MigrationFile[], { trial, rehearsal }: HandEditSources): boolean {
  if (trial.plan.command === null) return !files.every(onlyAddsSchema);
  const wroteRows = rehearsal?.tables.some(({ name }) => !project.isBookkeeping(name)) ?? true;
  return wroteRows || files.some(({ synced }) => synced);
}

/** Not after --no-rehearse, and not if it would ask the user its questions again. */
function mayRunToolAgain(project: Project, { rehearsal }: HandEditSources): boolean {
  return rehearsal !== undefined && !(project.reporter.interactive && ignoresFiles(project));
}

async function countEdits(database: SandboxDatabase): Promise<HandEdits> {
  const { doubts, asItIs } = await compareWithBaseline(database);
  const { base, theirs, warnings } = await asItIs();
  const { baseline, isBookkeeping } = database;
  const count = (secondBasePath?: string): TableCounts[] =>
    countHandEdits({
      basePath: base.path,
      secondBasePath,
      unmigratedBasePath: baseline,
      theirsPath: theirs,
      isBookkeeping,
    });
  const differences = count();
  const second = differences.length > 0 ? await base.secondRun() : undefined;
  const tables = second ? count(second) : differences;
  if (doubts.length === 0) return { tables, exact: true, warnings };
  const reason = `it is not certain whether the sandbox's database has had:${describeDoubts(doubts)}`;
  const edits = inexact(tables, `${reason}\n--ran FILE or --not-ran FILE settles that.`);
  return { ...edits, warnings: [...warnings, ...edits.warnings] };
}

function inexact(tables: TableCounts[], reason: string): HandEdits {
  const message = `The count of rows that were changed by hand is not exact: ${reason}`;
  return { tables, exact: false, warnings: [{ code: "row_count_inexact", message }] };
}
