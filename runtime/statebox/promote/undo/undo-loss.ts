// Telling a promote's changes to the real database from those made since, which a restore would take away.
import { listPaths } from "../../../git/merge.ts";
import type { TableChange } from "../../../protocol/diff.ts";
import { isBookkeeping } from "../../adapters/adapters.ts";
import type { Promotion, RowCounts } from "../../ledger/records.ts";
import { type Project, refusal } from "../../project.ts";
import { existingSnapshotPath } from "../../sandboxes/snapshots.ts";
import { compareFiles, snapshotBefore } from "../landing/real-database.ts";
import { describeCounts, OPERATIONS } from "../rows/hand-edits.ts";

/** What the rehearsal changed, as far as the promote got. */
function expectedChanges({ step, data, rehearsed }: Promotion): Record<string, RowCounts> | null {
  return data && ["commit", "record", "done"].includes(step) ? data.rehearsed : rehearsed;
}

/** Until the rows are recorded, `after_sha256` is the database without them. */
function promotedPath(project: Project, { step, after_sha256 }: Promotion): string | undefined {
  if (after_sha256 === null || step === "commit" || step === "record") return undefined;
  return existingSnapshotPath(project, after_sha256, "the promoted database");
}

/** For an undo that was cut off at its restore, which is one transaction: whether that ended. */
export function isRestored(project: Project, promotion: Promotion, present: string): boolean {
  const before = snapshotBefore(project, promotion);
  const { schema, tables } = compareFiles(before, present);
  if (schema.length > 0) return false;
  const expected = expectedChanges(promotion);
  if (!tables.some(({ name }) => expected === null || Object.hasOwn(expected, name))) return true;
  const promoted = promotedPath(project, promotion);
  return promoted !== undefined && compareFiles(before, promoted).schema.length > 0;
}

export function refuseLoss(project: Project, promotion: Promotion, present: string): void {
  const sinceBefore = compareFiles(snapshotBefore(project, promotion), present);
  if (sinceBefore.schema.length + sinceBefore.tables.length === 0) return;
  const rehearsed = expectedChanges(promotion);
  const promoted = promotedPath(project, promotion);
  const isHalfDone = promotion.step === "migrate" || promotion.step === "verify";
  const schemaChange = (table: string): string | undefined =>
    sinceBefore.schema.find(({ name }) => name === table)?.change;
  // What was written while the promote was under way is in its result too, and shows only as more than was rehearsed.
  const surplus = (table: TableChange): TableChange[] => {
    const expected = rehearsed && Object.hasOwn(rehearsed, table.name) ? rehearsed[table.name] : undefined;
    // A rebuild may have stopped with its new table made, or its old one dropped.
    const isMidRebuild =
      schemaChange(table.name) === "dropped" || (!expected && schemaChange(table.name) === "created");
    if (isBookkeeping(table.name) || (promoted ? rehearsed === null : isHalfDone && isMidRebuild)) return [];
    const rest = { ...table };
    for (const operation of OPERATIONS) rest[operation] = Math.max(0, table[operation] - (expected?.[operation] ?? 0));
    return OPERATIONS.some((operation) => rest[operation] > 0) ? [rest] : [];
  };
  const sinceAfter = promoted ? compareFiles(promoted, present) : { schema: [], tables: [] };
  const tables = [...sinceAfter.tables, ...sinceBefore.tables.flatMap(surplus)];
  const lines = [
    ...tables.filter((table, at) => tables.findIndex(({ name }) => name === table.name) === at).map(describeCounts),
    ...sinceAfter.schema.map(({ type, name, change }) => `${type} ${name}: ${change}`),
  ];
  if (lines.length === 0) return;
  const hint = "Pass --allow-data-loss to undo all the same. The present database is kept as a snapshot.";
  const message = `The database has changed since the promote began, and an undo would lose that:${listPaths(lines)}`;
  throw refusal("data_loss", message, hint);
}
