// What a checkpoint changed from the one before. It is worked out once, when the checkpoint is made,
// so that `log` reads no database.

import { combineComparisons } from "../../changes/changes.ts";
import type { DatabaseChanges } from "../../changes/database-changes.ts";
import { reviewDatabase, reviewedSummary } from "../../changes/review.ts";
import { touchedPaths } from "../../git/changes.ts";
import type { FileChange } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Step, StepTable } from "../ledger/checkpoints.ts";

export const NO_STEP: Step = describeStep([], new Map(), []);

/** `comparisons` has the databases that changed, by name. */
export function describeStep(
  files: FileChange[],
  comparisons: Map<string, DatabaseChanges>,
  fileWarnings: Warning[],
): Step {
  const databases = combineComparisons(comparisons);
  const losses = [...comparisons].flatMap(
    ([database, one]) => one.losses?.map((loss) => ({ database, ...loss })) ?? [],
  );
  const renames = [...comparisons].flatMap(
    ([database, one]) => one.renames?.map((rename) => ({ database, ...rename })) ?? [],
  );
  return {
    summary: reviewedSummary({ ...databases, files }),
    files: touchedPaths(files),
    tables: [...comparisons].flatMap(([database, changes]) => changedTables(database, changes)),
    ...(losses.length > 0 && { losses }),
    ...(renames.length > 0 && { renames }),
    incomplete: databases.warnings.length > 0,
    warnings: [...fileWarnings, ...databases.warnings],
  };
}

function changedTables(database: string, changes: DatabaseChanges): StepTable[] {
  const { schema, tables } = reviewDatabase(changes);
  const definitions = schema.filter(({ type }) => type === "table");
  const names = new Set([...tables, ...definitions].map(({ name }) => name));
  return [...names].map((name) => {
    const { inserted = 0, updated = 0, deleted = 0 } = tables.find((table) => table.name === name) ?? {};
    const { change = null, old_name, lost_values } = definitions.find((table) => table.name === name) ?? {};
    const notes = { ...(old_name !== undefined && { old_name }), ...(lost_values && { lost_values }) };
    return { database, name, inserted, updated, deleted, schema: change, ...notes };
  });
}
