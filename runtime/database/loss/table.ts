// What one table lost on the way to its new version.
import { grouped, plural } from "../../protocol/wording.ts";
import { cellOf } from "../rows/pair.ts";
import { type Column, findColumn, type Table } from "../schema.ts";
import { selectNumber } from "../sql.ts";
import { type ColumnChange, changedColumns } from "./columns.ts";
import { findEditedColumn } from "./edited-renames.ts";
import { findInOtherTables, hasOnlyNewKeys, isKey } from "./moved-rows.ts";
import { findInSameTable, isKeptElsewhere } from "./moved-values.ts";
import { joined, type Kept, type Pairing, pairRows, withoutLink } from "./pairing.ts";
import { IS_CERTAIN, type Loss, type Verdict } from "./types.ts";
import { alike, exists, type Versions } from "./versions.ts";

export interface TableVerdict extends Verdict {
  pairing: Pairing;
  /** The old columns whose values are not all in the new table, under any name. */
  changed: Column[];
  /** Those of them in which most values changed. */
  rewritten: Column[];
}

export function judgeTable(versions: Versions, old: Table, now: Table): TableVerdict {
  const { pairing, losses } = judgeRows(versions, pairRows(versions, old, now));
  const verdict: TableVerdict = { pairing, losses, renames: [], changed: [], rewritten: [] };
  const noteRename = (from: Column, to: Column): void =>
    void verdict.renames.push({ kind: "column", table: old.name, from: from.name, to: to.name });
  const hasSurvivors = versions.countRows(now) > 0 && (!pairing.link || pairing.missing < versions.countRows(old));
  if (!hasSurvivors) return { ...verdict, changed: old.columns, rewritten: old.columns };
  for (const part of pairing.link?.renamed ?? []) noteRename(part.old, part.now);

  const changes = changedColumns(versions, pairing);
  const taken = new Set<Column>();
  const takeovers: Takeover[] = [];
  for (const { column, loss, isRewritten } of changes) {
    const search = { versions, pairing, column };
    const holder = loss || (isRewritten && old.sql !== now.sql) ? findInSameTable(search, taken) : undefined;
    if (!holder) {
      verdict.changed.push(column);
      if (isRewritten) verdict.rewritten.push(column);
      if (loss && !isKeptElsewhere(search)) losses.push(loss);
      continue;
    }
    taken.add(holder);
    const [former, isStillThere] = [findColumn(old, holder.name), findColumn(now, column.name) !== undefined];
    if (former && isStillThere) losses.push(...shifted(versions, old, column, holder, changes));
    else if (former) takeovers.push({ column, holder, former });
    // A renamed column keeps its place. A later one, while the old name is still in use, is only a copy.
    else if (isRewritten && (!isStillThere || now.columns.indexOf(holder) <= old.columns.indexOf(column)))
      noteRename(column, holder);
  }
  if (losses.length === 0 && taken.size === 0) losses.push(...replacedRows(versions, pairing, changes));
  for (const takeover of takeovers) {
    const { column, holder, former } = takeover;
    const isReported = losses.some((loss) => loss.column === former.name && IS_CERTAIN[loss.kind]);
    if (verdict.renames.some(({ from }) => from === former.name)) noteRename(column, holder);
    else if (verdict.changed.includes(former) && !isReported) losses.push(...displaced(versions, pairing, takeover));
  }
  for (const column of verdict.changed.filter(({ name }) => !findColumn(now, name))) {
    const edited = findEditedColumn(versions, pairing, column, taken);
    if (!edited) continue;
    taken.add(edited.holder);
    noteRename(column, edited.holder);
    // No loss was recorded if the old values' words were all found elsewhere, so there may be none to update.
    const loss = losses.find((one) => one.kind === "column_dropped" && one.column === column.name);
    if (loss) Object.assign(loss, edited.loss);
  }
  return verdict;
}

/** The values of `column`, which is gone, are in `holder`. That has the name of the old column `former`. */
type Takeover = Record<"column" | "holder" | "former", Column>;

/** As when a column is dropped, and another is given its name. By names alone, its values would only seem changed. */
function displaced(versions: Versions, pairing: Pairing, { column, holder, former }: Takeover): Loss[] {
  if (!pairing.link) return [];
  const rows = `FROM ${joined(pairing, pairing.link)} WHERE`;
  const [was, is] = [cellOf("b", former), cellOf("a", holder)];
  // Where the holder also has values of its own, the two columns were merged.
  if (exists(versions.db, `SELECT 1 ${rows} NOT ${alike(cellOf("b", column), is)}`)) return [];
  if (isKeptElsewhere({ versions, pairing, column: former })) return [];
  const count = selectNumber(versions.db, `SELECT count(${was}) ${rows} NOT ${alike(was, is)}`);
  const table = pairing.old.name;
  const message = `column ${table}.${former.name} is replaced by ${column.name}, and loses ${plural(count, "value")}`;
  return count > 0 ? [{ kind: "column_dropped", table, column: former.name, count, message }] : [];
}

/** As when a table is emptied and filled with other rows, which get the same ids. */
function replacedRows({ countRows }: Versions, { old, kept }: Pairing, changes: ColumnChange[]): Loss[] {
  const content = kept.filter((pair) => !isKey(old, pair.old));
  const isRewritten = (pair: Kept): boolean =>
    changes.some((change) => change.column === pair.old && change.isRewritten);
  if (content.length < 2 || !content.every(isRewritten)) return [];
  const message = `table ${old.name} has other values in every column but its key`;
  return [{ kind: "values_overwritten", table: old.name, count: countRows(old), message }];
}

/** As when `INSERT INTO new SELECT *` meets columns in another order. */
function shifted(versions: Versions, table: Table, column: Column, holder: Column, changes: ColumnChange[]): Loss[] {
  if (!changes.some((change) => change.column === findColumn(table, holder.name))) return [];
  const message = `the values of column ${table.name}.${column.name} are now in its column ${holder.name}`;
  return [
    { kind: "values_shifted", table: table.name, column: column.name, count: versions.countRows(table), message },
  ];
}

/** Also gives the pairing by which to compare columns: keys that were rewritten pair no rows. */
function judgeRows(versions: Versions, pairing: Pairing): { pairing: Pairing; losses: Loss[] } {
  const { old, now, missing } = pairing;
  const [rows, left] = [versions.countRows(old), versions.countRows(now)];
  const gone = Math.max(missing, rows - left);
  if (gone <= 0) return { pairing, losses: [] };
  if (left >= rows && hasOnlyNewKeys(versions, pairing))
    return { pairing: withoutLink(pairing), losses: newKeys(pairing) };

  const moved = findInOtherTables(versions, old, pairing);
  // Rows whose keys have become equal all find the one that is left, and were not looked for.
  const merged = pairing.link ? gone - missing : 0;
  const count = moved ? Math.min(gone, moved.unmatched + merged) : gone;
  if (count > 0) return { pairing, losses: [deletedRows(old, count, rows, left)] };
  const message = `table ${old.name} is left empty: its rows are now in ${moved?.holders.join(", ")}`;
  return { pairing, losses: left > 0 ? [] : [{ kind: "rows_moved", table: old.name, count: rows, message }] };
}

export function deletedRows({ name }: Table, count: number, rows: number, left: number): Loss {
  const message = `table ${name} loses ${plural(count, "row")}: ${grouped(rows)} → ${grouped(left)}`;
  return { kind: "rows_deleted", table: name, count, message };
}

/** A rebuild that leaves out the id numbers the rows anew, and whatever refers to one then means another. */
function newKeys({ old, now, missing: count }: Pairing): Loss[] {
  const column = old.key[0]?.name;
  if (column === undefined) return [];
  const kind = old.keyIsRowid && now.keyIsRowid ? "rows_renumbered" : "values_overwritten";
  const message = `column ${old.name}.${column} loses ${plural(count, "key")}: the rows are kept, under other keys`;
  return [{ kind, table: old.name, column, count, message }];
}
