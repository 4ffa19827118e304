// --data: merging the sandbox's rows, first into a copy and then into the real database.
import { existsSync, rmSync } from "node:fs";
import { forkDatabase } from "../../../database/fork.ts";
import { beginMerge, mergeRows, type OpenMerge } from "../../../database/merge/merge.ts";
import { type MergeResult, type MergeRowsOptions, SETTLED_KINDS } from "../../../database/merge/types.ts";
import type { TableChange } from "../../../protocol/diff.ts";
import { TasukuError } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { plural } from "../../../protocol/wording.ts";
import { isBookkeeping } from "../../adapters/adapters.ts";
import { hasWork } from "../../adapters/plan.ts";
import type { Promotion, RowChoice, Sandbox } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { asRefusal, snapshotPath } from "../../sandboxes/snapshots.ts";
import type { Rehearsal } from "../checks/rehearse.ts";
import { compareFiles, LOCK_WAIT_MS } from "../landing/real-database.ts";
import type { Trial } from "../trial.ts";
import { baselineOf, preparedSources, rowSourcePaths } from "./row-sources.ts";

const MAX_CONFLICTS = 1000;

export type Conflicts = Pick<MergeResult, "conflicts" | "conflictCount">;

class RowConflictError extends TasukuError {
  readonly found: Conflicts;

  constructor(message: string, hint: string, found: Conflicts) {
    super("row_conflict", message, { hint, kind: "refused" });
    this.found = found;
  }
}

/** The conflicts that an error is about, if it is about any. */
export function conflictsBehind(error: unknown): Conflicts | undefined {
  if (error instanceof RowConflictError) return error.found;
  return error instanceof TasukuError ? conflictsBehind(error.cause) : undefined;
}

export function refuseConflicts(id: string, result: MergeResult): MergeResult {
  const { conflicts, conflictCount } = result;
  if (conflictCount === 0) return result;
  const constraints = conflicts.filter(({ kind }) => !SETTLED_KINDS.includes(kind)).length;
  const ways = [
    constraints < conflicts.length && "To let one side win, pass --data --on-conflict ours (real) or theirs (sandbox).",
    constraints > 0 &&
      "A broken constraint or reference, or rows that can't be matched, need a change to the rows themselves.",
    "--tables limits the merge to the tables that it names.",
  ];
  const message = `The rows of ${id} have ${plural(conflictCount, "conflict")} with the real database. None was merged.`;
  throw new RowConflictError(message, ways.filter(Boolean).join("\n"), { conflicts, conflictCount });
}

/** What a merge needs to know of its promote. */
type Start = Pick<Promotion, "migrations" | "before_sha256">;

function mergeOptions(project: Project, sandbox: Sandbox, start: Start, choice: RowChoice): MergeRowsOptions {
  const baseline = baselineOf(project, sandbox);
  return {
    ...preparedSources(project, sandbox),
    targetPath: project.database,
    unmigrated: start.migrations
      ? { basePath: baseline, oursPath: snapshotPath(project, start.before_sha256) }
      : undefined,
    isBookkeeping,
    tables: choice.tables ?? undefined,
    onConflict: choice.on_conflict ?? undefined,
    busyTimeoutMs: LOCK_WAIT_MS,
    maxConflicts: MAX_CONFLICTS,
  };
}

export interface RehearsedRows {
  choice: RowChoice;
  result: MergeResult;
  /** By the migrations and the rows together, with the effects of triggers. */
  changed: TableChange[];
  warnings: Warning[];
}

/** Deletes by hand are what was asked for, and so no data loss. Only a table that they empty is pointed out. */
export async function rehearseRows(
  project: Project,
  sandbox: Sandbox,
  trial: Trial,
  { path, sha256 }: Rehearsal,
  choice: RowChoice,
  sourceWarnings: Warning[],
): Promise<RehearsedRows> {
  const targetPath = trial.copyPath("rows");
  await forkDatabase(path, targetPath);
  const start: Start = { migrations: hasWork(trial.plan) ? "stepwise" : null, before_sha256: sha256 };
  const result = mergeRows({ ...mergeOptions(project, sandbox, start, choice), targetPath });
  refuseConflicts(sandbox.id, result);
  const changed = compareFiles(snapshotPath(project, sha256), targetPath).tables;
  rmSync(targetPath);
  const emptied = result.tables
    .filter(({ name, deleted }) => deleted > 0 && changed.find((table) => table.name === name)?.rows_after === 0)
    .map(({ name, deleted }) => ({
      code: "table_emptied" as const,
      message: `The sandbox deleted every row of ${name}, and the merge does too (${plural(deleted, "row")}).`,
    }));
  return { choice, result, changed, warnings: [...sourceWarnings, ...result.warnings, ...emptied] };
}

/** Locks the real database, and merges without committing. Undefined if there is no database, and so no table. */
export function beginRows(project: Project, sandbox: Sandbox, start: Start, choice: RowChoice): OpenMerge | undefined {
  if (!existsSync(project.database)) return undefined;
  let merge: OpenMerge | undefined;
  try {
    merge = beginMerge(mergeOptions(project, sandbox, start, choice));
    refuseConflicts(sandbox.id, merge.result);
    return merge;
  } catch (error) {
    merge?.[Symbol.dispose]();
    throw asRefusal(error);
  }
}

/** What merging into the real database would do now. */
export function previewRows(project: Project, sandbox: Sandbox, start: Start, choice: RowChoice): MergeResult {
  try {
    return mergeRows({ ...mergeOptions(project, sandbox, start, choice), dryRun: true });
  } catch (error) {
    throw asRefusal(error);
  }
}

/**
 * For a promote that was cut off at its commit. Merging again writes nothing if that went through, and the same rows
 * if it did not. Undefined if it does neither, because those rows have been changed since.
 */
export function wereRowsCommitted(project: Project, sandbox: Sandbox, promotion: Promotion): boolean | undefined {
  const { data } = promotion;
  if (!data?.written?.length) return true;
  if (!existsSync(rowSourcePaths(project, sandbox.id).theirs)) return undefined;
  const { tables, conflictCount } = previewRows(project, sandbox, promotion, data);
  if (conflictCount > 0) return undefined;
  if (tables.length === 0) return true;
  return Bun.deepEquals(tables, data.written) ? false : undefined;
}
