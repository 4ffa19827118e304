// A trigger that logs changes can write equal rows for different events, as when each side edits another cell of one
// row. Such rows are not "the same change on both sides", and merging them into one would lose an event.
import { fold, selectNumber } from "../sql.ts";
import { valueNames } from "./changes.ts";
import type { ConflictList } from "./conflicts.ts";
import type { TableMerge } from "./plan.ts";
import { hasUnkeyedRows } from "./sides.ts";
import type { Survey } from "./survey.ts";
import { hasWrites } from "./totals.ts";
import { writtenTable } from "./triggers.ts";

/** An INSERT that adds a row each time, unlike INSERT OR IGNORE or an upsert. */
function isPlainInsert(statement: string[]): boolean {
  const words = statement.map(fold);
  return words[0] === "insert" && words[1] === "into" && !words.includes("conflict") && !words.includes("exists");
}

/** How many of theirs' changes ours has made too. */
function countSharedChanges(table: TableMerge): number {
  const { db, keyed, temp } = table;
  const byKey = `SELECT count(*) FROM temp.${temp}_plan WHERE op IS NULL AND conflict IS NULL AND by_hand`;
  const byValue = `SELECT sum(abs(in_theirs - copies)) FROM temp.${temp}_add`;
  return (keyed ? selectNumber(db, byKey) : 0) + (hasUnkeyedRows(table) ? selectNumber(db, byValue) : 0);
}

/**
 * Looks at the equal rows that both sides have logged. If shared changes to the triggers' tables can account for them,
 * they land once. If there are no such changes, they are different events. Anything between is a conflict.
 */
export function separateLoggedEvents(log: TableMerge, { merged, triggers }: Survey, conflicts: ConflictList): void {
  const { db, name, keyed, ours, temp } = log;
  const logs = (statement: string[]): boolean => writtenTable(statement) === fold(name) && isPlainInsert(statement);
  const watched = triggers.filter(({ oursOnly, statements }) => !oursOnly && statements.some(logs));
  const sources = merged.filter(
    (table) => table !== log && watched.some((trigger) => fold(trigger.table) === fold(table.name)),
  );
  if (ours.virtual || (keyed && !ours.keyIsRowid) || !sources.some(hasWrites)) return;

  const shared = sources.reduce((sum, source) => sum + countSharedChanges(source), 0);
  if (keyed) {
    const isEqual = "op IS NULL AND conflict IS NULL AND by_hand AND cells <> ''";
    if (selectNumber(db, `SELECT count(*) FROM temp.${temp}_plan WHERE ${isEqual}`) <= shared) return;
    db.run(`UPDATE temp.${temp}_plan SET conflict = 'logged' WHERE ${isEqual}`);
    return;
  }
  const isEqual = "in_theirs > 0 AND copies < in_theirs";
  if (selectNumber(db, `SELECT sum(in_theirs - copies) FROM temp.${temp}_add WHERE ${isEqual}`) <= shared) return;
  if (shared === 0) db.run(`UPDATE temp.${temp}_add SET copies = in_theirs WHERE ${isEqual}`);
  else {
    const rows = `SELECT ${valueNames(log)} FROM temp.${temp}_add WHERE ${isEqual}`;
    const message = "A trigger logged this row on both sides, and it is not known whether for one change or for two";
    conflicts.addSelected({ ...ours, key: [], columns: log.columns }, "theirs", rows, "cell", message);
  }
}
