// Which tables a merge looks at, and what it has to leave out.

import { TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Connection } from "../connection.ts";
import { findColumn } from "../schema.ts";
import { fold } from "../sql.ts";
import { type Catalog, findTable, readSides, type Sides } from "./sides.ts";
import type { MergeOptions } from "./types.ts";

export function tableFilter(
  catalog: Catalog,
  { tables, isBookkeeping }: Pick<MergeOptions, "tables" | "isBookkeeping">,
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
  const sides = readSides(db, catalog, theirs, ours, number);
  if (sides.columns.length === 0 || (!sides.keyed && !ours.rowid))
    return skip("its key or columns differ between the sides");
  for (const column of theirs.columns) {
    const own = findColumn(ours, column.name);
    if (column.generated || (own && sides.columns.includes(own))) continue;
    warnings.push(
      notMerged(
        `The column ${name}.${column.name}`,
        own ? "no migration made it" : "the real database does not have it",
      ),
    );
  }
  return sides;
}
