// Which tables a merge looks at, and what it has to leave out.

import { TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Connection } from "../connection.ts";
import { findColumn } from "../schema.ts";
import { fold } from "../sql.ts";
import { type Catalog, findTable, readSides, type Sides } from "./sides.ts";
import type { MergeOptions } from "./types.ts";
import type { Unit } from "./units.ts";

export function tableFilter(
  catalog: Catalog,
  { tables, isBookkeeping }: Pick<MergeOptions, "tables" | "isBookkeeping">,
  units: Unit[],
): (name: string) => boolean {
  for (const name of tables ?? []) {
    if (catalog.get("theirs")?.get(fold(name))?.role === "user") continue;
    const hint = "The sandbox's diff lists the tables that changed.";
    throw new TasukuError("unknown_table", `The sandbox's database has no table named ${name}.`, {
      hint,
      kind: "usage",
    });
  }
  const only = tables?.map(fold);
  for (const unit of units) {
    const names = [unit.name, ...unit.tables].map(fold);
    if (only?.some((name) => names.includes(name))) only.push(...names);
  }
  return (name) => !isBookkeeping(name) && (only?.includes(fold(name)) ?? true);
}

export const notMerged = (subject: string, reason: string): Warning => ({
  code: "rows_not_merged",
  message: `${subject} was not merged: ${reason}.`,
});

/** Undefined, perhaps with a warning, for a table whose rows are not merged one by one. */
export function selectSides(
  db: Connection,
  catalog: Catalog,
  name: string,
  number: number,
  warnings: Warning[],
): Sides | undefined {
  const theirs = findTable(db, catalog, "theirs", name);
  if (!theirs || theirs.virtual?.content) return undefined;
  const skip = (reason: string): undefined => void warnings.push(notMerged(`The table ${name}`, reason));
  const ours = findTable(db, catalog, "main", name);
  if (!ours) return skip("the real database does not have it");
  if (ours.virtual?.content !== undefined) return skip("it keeps no text to merge, and no trigger fills it");
  const sides = readSides(db, catalog, theirs, ours, `merge_${number}`);
  if (sides.columns.length === 0 || (!sides.keyed && !ours.rowid))
    return skip("its key or columns differ between the sides");
  const shared = new Set(sides.columns.map((column) => fold(column.name)));
  for (const column of theirs.columns) {
    if (column.generated || shared.has(fold(column.name))) continue;
    const reason = findColumn(ours, column.name) ? "no migration made it" : "the real database does not have it";
    warnings.push(notMerged(`The column ${name}.${column.name}`, reason));
  }
  return sides;
}
