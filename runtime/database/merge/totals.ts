// A total that triggers keep is not added up here: that would be right only if no side had set it by hand, which
// nothing records. If both sides changed one, that is a conflict.
import type { Warning } from "../../protocol/schema.ts";
import { fold } from "../sql.ts";
import { valueNames } from "./changes.ts";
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

/**
 * Without a key, a row that both sides changed appears as deleted by both or, failing that, as
 * inserted by both.
 */
export function reportUnkeyedTotals(table: TableMerge, all: TableMerge[], conflicts: ConflictList): void {
  const { db, ours, columns, temp } = table;
  if (table.keyed || !hasNewInput(table, all)) return;
  const changed = `temp.${temp}_add AS p JOIN temp.${temp}_ours AS o ON p.rowid = o.id`;
  const lost = `${changed} WHERE p.in_theirs < 0 AND o.gained < 0`;
  const gained = `${changed} WHERE p.in_theirs > 0 AND o.gained > 0`;
  const [side, rows] = exists(db, lost) ? (["base", lost] as const) : (["theirs", gained] as const);
  const query = `SELECT ${valueNames(table)} FROM ${rows}`;
  conflicts.addSelected({ ...ours, key: [], columns }, side, query, "cell", TOTAL_MESSAGE);
}

/** For a merge whose conflicts `onConflict` settles. */
export function warnOfTotals(all: TableMerge[]): Warning[] {
  const wasSettled = ({ db, keyed, temp }: TableMerge): boolean =>
    keyed && exists(db, `temp.${temp}_plan WHERE conflict IS NOT NULL`);
  return all
    .filter((table) => table.triggerColumns.totals.size > 0 && [table, ...sourcesOf(table, all)].some(wasSettled))
    .map(({ name, triggerColumns }) => {
      const subject = `Triggers keep totals in ${name} (${[...triggerColumns.totals].join(", ")}).`;
      return { code: "total_not_recomputed", message: `${subject} A settled conflict may have left them wrong.` };
    });
}
