// Two runs of the migrations show which cells are random, but not whether the sandbox edited one afterwards. A copy
// of the sandbox's database from right after its migrations does. Without that, only some edits can be recognised.
import type { Warning } from "../../protocol/schema.ts";
import { cellOf } from "../rows/pair.ts";
import type { Column } from "../schema.ts";
import { allOf, anyOf } from "../sql.ts";
import { isEstablished, isRandomCell, joinMigration } from "./migrated.ts";
import { exists, joinOnPlan, rowAsText, type Sides, sameCell, sameKeyAs } from "./sides.ts";

/** All that differs between numbers, times and hexadecimal ids of one form. */
const VARYING = "'0123456789abcdefABCDEF-+.'";

/** SQL for: the random cell of theirs' row `alias` is known not to be the migration's. Needs `b` and `s`. */
export function isEditedRandomCell(sides: Sides, column: Column, alias: string): string {
  const { recorded } = sides;
  if (recorded) {
    const same = allOf([sameKeyAs(sides, recorded, "r", alias), sameCell("r", alias, { name: column.name })]);
    return `(NOT EXISTS (SELECT 1 FROM ${recorded.ref} AS r WHERE ${same}))`;
  }
  const [value, first, second] = [cellOf(alias, column), cellOf("b", column), cellOf("s", column)];
  const fits = (one: string, other: string): string => `trim(${one}, ${other} || ${VARYING}) = ''`;
  const haveOneForm = `${fits(first, second)} AND ${fits(second, first)}`;
  return `(typeof(${first}) = typeof(${second}) AND (typeof(${value}) != typeof(${first})
    OR (typeof(${value}) = 'text' AND ${haveOneForm} AND NOT ${fits(value, first)})))`;
}

/** Whether a row that can't be followed by its key may have been edited in a random cell. */
export function mayHideRowEdits({ db, recorded, theirs, columns }: Sides): boolean {
  if (!recorded) return true;
  const rows = (ref: string): string => `SELECT ${rowAsText(columns, "x")} FROM ${ref} AS x`;
  return exists(db, `(${rows(recorded.ref)} EXCEPT ${rows(theirs.ref)})`);
}

/** The columns in which ours keeps a random value, and nothing shows that theirs is not an edit. */
export function columnsKeptUnsure(sides: Sides, changed: string, random: boolean[]): string[] {
  const { db, base, theirs, ours, recorded, columns } = sides;
  if (recorded) return [];
  const joins = [joinOnPlan(sides, base, "b"), joinOnPlan(sides, theirs, "t"), joinOnPlan(sides, ours, "o")];
  const isKept = (column: Column): boolean => {
    const isSettled = anyOf([sameCell("t", "o", column), isEditedRandomCell(sides, column, "t")]);
    const kept = allOf([isRandomCell(sides, column), isEstablished(sides, column), `NOT (${isSettled})`]);
    return exists(db, `${changed} AS p ${joins.join(" ")} ${joinMigration(sides)} WHERE ${kept}`);
  };
  return columns.filter((column, at) => random[at] && isKept(column)).map(({ name }) => name);
}

export function warnOfKeptValues(places: string[]): Warning[] {
  if (places.length === 0) return [];
  const message = `The real database keeps its own random values or times in ${places.join(", ")}. Nothing records what the migrations wrote there in the sandbox, so if you edited one of those by hand, make that edit again.`;
  return [{ code: "rows_not_merged", message }];
}
