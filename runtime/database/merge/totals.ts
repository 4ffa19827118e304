// A total that triggers keep is not added up here: that would be right only if no side had set it by hand, which
// nothing records. If both sides changed one, that is a conflict.
import type { Warning } from "../../protocol/schema.ts";
import { cellOf } from "../rows/pair.ts";
import { allOf, fold } from "../sql.ts";
import type { ConflictList } from "./conflicts.ts";
import type { TableMerge } from "./plan.ts";
import { exists, hasUnkeyedRows } from "./sides.ts";

export const TOTAL_MESSAGE =
  "Both sides changed a total that a trigger keeps, so neither value counts the other's changes";

function hasConflict({ db, keyed, temp }: TableMerge): boolean {
  return keyed && exists(db, `temp.${temp}_plan WHERE conflict <> 'total'`);
}

export function hasWrites(table: TableMerge): boolean {
  const { db, keyed, temp } = table;
  if (keyed && exists(db, `temp.${temp}_plan WHERE op IS NOT NULL`)) return true;
  return hasUnkeyedRows(table) && exists(db, `temp.${temp}_add WHERE copies <> 0`);
}

function sourcesOf({ triggerColumns }: TableMerge, all: TableMerge[]): TableMerge[] {
  return all.filter(({ name }) => triggerColumns.sources.has(fold(name)));
}

/** Whether ours lacks a change of theirs to the rows that the totals are worked out from. */
function hasNewInput(table: TableMerge, all: TableMerge[]): boolean {
  return sourcesOf(table, all).some((source) => hasWrites(source) || hasConflict(source));
}

/** If ours already has all the changes behind theirs' totals, equal totals are right. */
export function acceptEqualTotals(all: TableMerge[]): void {
  for (const table of all) {
    if (!table.keyed || table.triggerColumns.totals.size === 0 || hasNewInput(table, all)) continue;
    table.db.run(`UPDATE temp.${table.temp}_plan SET conflict = NULL WHERE conflict = 'total'`);
  }
}

/** Without a key, a row that both sides changed shows as one that both have lost. */
export function reportUnkeyedTotals(table: TableMerge, all: TableMerge[], conflicts: ConflictList): void {
  const { base, columns, changes, temp } = table;
  if (table.keyed || !hasNewInput(table, all)) return;
  const same = allOf(columns.map((column, at) => `p.v${at} IS +${cellOf("b", column)}`));
  const lostByBoth = `temp.${temp}_ours AS o JOIN temp.${temp}_add AS p ON p.rowid = o.id WHERE o.gained < 0 AND ${same}`;
  const from = `${base.ref} AS b WHERE EXISTS (SELECT 1 FROM ${lostByBoth})`;
  if (!exists(table.db, `${changes.tables}_delta WHERE copies < 0`)) return;
  conflicts.addAll({ table: base, side: "base", alias: "b", from }, "cell", TOTAL_MESSAGE);
}

/** For a merge whose conflicts `onConflict` settles. */
export function warnOfTotals(all: TableMerge[]): Warning[] {
  const wasSettled = ({ db, keyed, temp }: TableMerge): boolean =>
    keyed && exists(db, `temp.${temp}_plan WHERE conflict IS NOT NULL`);
  return all
    .filter((table) => table.triggerColumns.totals.size > 0 && [table, ...sourcesOf(table, all)].some(wasSettled))
    .map(({ name, triggerColumns }) => ({
      code: "total_not_recomputed",
      message: `Triggers keep totals in ${name} (${[...triggerColumns.totals].join(", ")}). Settling a conflict does not work them out again: check them.`,
    }));
}
