// Without AUTOINCREMENT, SQLite gives the id of a deleted last row to the next new one, which then looks like an edit.
// Nothing records that, so a row is taken for replaced only if all the signs agree:
//
// - It kept none of its values, apart from NULLs and defaults, and neither did any row after it.
// - No row that referred to it in the base is left as it was.
// - More than one of its values changed, or it had references and all of them are gone.
import { prepareDefault } from "../rows/defaults.ts";
import { cellOf } from "../rows/pair.ts";
import { findColumn, type Table } from "../schema.ts";
import { anyOf, fold, joinTerms } from "../sql.ts";
import { hasSameRow, type Reference } from "./foreign-keys.ts";
import { isRandomCell, isSeeded } from "./migrated.ts";
import { type Catalog, exists, findTable, type Sides, sameCell, sameCells, sameKeyAs, valueColumns } from "./sides.ts";
import { readTriggerColumns } from "./trigger-columns.ts";
import type { Trigger } from "./triggers.ts";

interface Subject {
  catalog: Catalog;
  triggers: Trigger[];
  reference: Reference;
  parent: Sides;
}

type Side = "ours" | "theirs";

/** The name of a temporary table of the parent's ids that `side` has used again, if there are any. */
export function findReusedIds(subject: Subject, side: Side): string | undefined {
  const { catalog, reference, parent } = subject;
  const { db, ours, [side]: table } = parent;
  if (!ours.keyIsRowid || /\bAUTOINCREMENT\b/i.test(table.sql)) return undefined;
  const name = `${parent.temp}_reused_by_${side}`;
  db.run(`CREATE TABLE temp.${name}_last AS ${rewrittenLastRows(subject, side, name)}`);
  if (!exists(db, `temp.${name}_last`)) return undefined;

  const column = { name: reference.from[0] ?? "" };
  const old = findTable(db, catalog, "base", reference.child.name);
  const now = findTable(db, catalog, side === "ours" ? "main" : "theirs", reference.child.name);
  let isReused = "edits > 1";
  if (old && now && findColumn(old, column.name)) {
    const referredBy = (condition: string): string =>
      `(id IN (SELECT ${cellOf("c", column)} FROM ${old.ref} AS c
        WHERE ${cellOf("c", column)} IS NOT NULL AND ${condition}))`;
    const unchanged = hasSameRow(
      old,
      now,
      old.columns.map((own) => own.name).filter((own) => findColumn(now, own)),
    );
    const stillRefers = hasSameRow(old, now, reference.from);
    isReused = `iif(edits > 1, NOT ${referredBy(unchanged)}, ${referredBy("1")} AND NOT ${referredBy(stillRefers)})`;
  }
  db.run(`CREATE TABLE temp.${name} AS SELECT id FROM temp.${name}_last WHERE ${isReused}`);
  return exists(db, `temp.${name}`) ? `temp.${name}` : undefined;
}

/** A query for `(id, edits)` of the last rows that kept no value, and that differ from the other side's. */
function rewrittenLastRows({ parent, triggers }: Subject, side: Side, temp: string): string {
  const { db, base, second, theirs, ours, unmigrated } = parent;
  const values = valueColumns(parent, parent.columns);
  const kept = values.map((column, at) => {
    const cell = cellOf("b", column);
    const isDefault = column.defaultSql === null ? "0" : prepareDefault(db, column, `${temp}_${at}`)(cell);
    return `(${sameCell("n", "b", column)} AND ${cell} IS NOT NULL AND NOT ${isDefault})`;
  });
  const { stamps, totals } = readTriggerColumns(parent, triggers);
  const edits = values
    .filter(({ name }) => !stamps.has(fold(name)) && !totals.has(fold(name)))
    .map((column) => `(NOT ${sameCell("n", "b", column)} AND NOT ${isRandomCell(parent, column)})`);
  const editCount = joinTerms(edits, "+", "0");

  const join = (how: string, table: Table | undefined, alias: string): string =>
    table ? `${how} JOIN ${table.ref} AS ${alias} ON ${sameKeyAs(parent, table, alias, "b")}` : "";
  const pairs = `${base.ref} AS b ${join("CROSS", parent[side], "n")} ${join("LEFT", second, "s")}`;
  const id = cellOf("b", ours.key[0] ?? { name: "" });
  const lastSurvivor = `SELECT ${id} FROM ${pairs} WHERE ${anyOf(kept)} OR ${editCount} = 0
    ORDER BY ${id} DESC LIMIT 1`;
  // In ours, a row that a migration inserted can differ for another reason, which `isDisplaced` finds.
  const isExplained = side === "ours" ? isSeeded(parent) : "0";
  return `SELECT ${id} AS id, ${editCount} AS edits
    FROM ${pairs} ${join("CROSS", side === "ours" ? theirs : ours, "m")} ${join("LEFT", unmigrated?.base, "ob")}
    WHERE ${id} > ifnull((${lastSurvivor}), -9e999) AND NOT ${sameCells(values, "n", "m")} AND NOT ${isExplained}`;
}
