// What the sandbox changed in one table. This does not depend on the rows of the real database, so it is worked out
// once, before the write lock is taken.
import type { TableChange } from "../../protocol/diff.ts";
import { type Alias, cellOf, type Scope, wholeTable } from "../rows/pair.ts";
import { exactType } from "../rows/values.ts";
import { selectColumn } from "../sql.ts";
import { isEditedRandomCell } from "./random-edits.ts";
import { findRandomRows, isRandomRow } from "./random-rows.ts";
import { concat, hasUnkeyedRows, present, type Sides, sameCell, sameKeyAs, selectKey, wholeKey } from "./sides.ts";

/** Theirs' rows as `a` and the base's as `b`. Those left out are the same in both. */
export type Sources = Pick<Scope, Alias>;

export function wholeTables({ base, theirs }: Sides): Sources {
  return { a: wholeTable(theirs, "a"), b: wholeTable(base, "b") };
}

export interface SandboxChanges {
  /**
   * The start of the qualified names of the tables that hold the changes: `_changed (k0…, edits, by_hand)` for rows
   * with a key, and `_delta (v0…, types, copies)` for the others.
   */
  tables: string;
  /** For each of `Sides.columns`: whether theirs changed it in a row that the base has too. */
  edited: boolean[];
  /** Likewise, whether it differs between the two runs of the migrations in a row that both have. */
  random: boolean[];
  /** If the migrations insert rows with random keys or without any: whether both runs agree on each column of those. */
  stable: boolean[] | undefined;
}

const UNCHANGED = "0";
const EDITED = "1";
const RANDOM = "2";

/** `noise` is how the table differs between the two runs of the migrations. */
export function findChanges(
  sides: Sides,
  tables: string,
  sourcesOf: (sides: Sides) => Sources,
  noise: TableChange | undefined,
): SandboxChanges {
  const none = sides.columns.map(() => false);
  const stable = noise?.deleted ? findRandomRows(sides, tables) : undefined;
  // The diff has no key for a full-text table, so it shows updates there as deletes and inserts.
  const random = noise && sides.keyed ? findRandomColumns(sides) : none;
  const changes = { tables, edited: none, random, stable };
  // Random rows count as absent from the base, even on a page that theirs happens to share with it.
  const sources = stable ? wholeTables(sides) : sourcesOf(sides);
  if (hasUnkeyedRows(sides)) findChangedValues(sides, changes, sources);
  return sides.keyed ? { ...changes, edited: findChangedKeys(sides, changes, sources) } : changes;
}

/** `query` returns strings with one digit per column. A column is true if any has it as changed. */
function columnsWithDigit({ db, columns }: Sides, query: string): boolean[] {
  const texts = selectColumn<string>(db, query);
  return columns.map((_, at) => texts.some((digits) => digits[at] !== UNCHANGED));
}

function findRandomColumns(sides: Sides): boolean[] {
  const { base, second = base, columns } = sides;
  const differs = concat(columns.map((column) => `(NOT ${sameCell("b", "s", column)})`));
  const pairs = `${base.ref} AS b CROSS JOIN ${second.ref} AS s ON ${sameKeyAs(sides, second, "s", "b")}`;
  return columnsWithDigit(sides, `SELECT DISTINCT ${differs} FROM ${pairs}`);
}

/** Returns which columns were changed. `by_hand` is false for a row that differs only in random cells. */
function findChangedKeys(sides: Sides, changes: SandboxChanges, sources: Sources): boolean[] {
  const { db, base, second, theirs, columns } = sides;
  const changed = `${changes.tables}_changed`;
  const digits = columns.map((column, at) => {
    const isRandom = `${present(second, "s")} AND NOT ${sameCell("b", "s", column)}
      AND NOT ${isEditedRandomCell(sides, column, "a")}`;
    const change = changes.random[at] ? `iif(${isRandom}, '${RANDOM}', '${EDITED}')` : `'${EDITED}'`;
    return `iif(${sameCell("a", "b", column)}, '${UNCHANGED}', ${change})`;
  });
  const inBase = `NOT ${isRandomRow(sides, changes, "b")}`;
  const joinSecond = second ? `LEFT JOIN ${second.ref} AS s ON ${sameKeyAs(sides, second, "s", "a")}` : "";
  // LIMIT stops SQLite from flattening the subquery, which would recompute `edits` at each use.
  db.run(
    `CREATE TABLE ${changed} AS
     SELECT *, edits IS NULL OR instr(edits, '${EDITED}') > 0 AS by_hand FROM (
       SELECT ${selectKey(sides, "a")}, iif(${present(base, "b")}, ${concat(digits)}, NULL) AS edits
       FROM ${sources.a.from} LEFT JOIN ${base.ref} AS b ON ${sameKeyAs(sides, base, "b", "a")} AND ${inBase}
       ${joinSecond} WHERE ${wholeKey(sides, "a")} LIMIT -1 OFFSET 0)
     WHERE edits IS NOT '${UNCHANGED.repeat(columns.length)}';
     INSERT INTO ${changed} SELECT ${selectKey(sides, "b")}, NULL, 1 FROM ${sources.b.from}
     WHERE ${wholeKey(sides, "b")} AND ${inBase}
       AND NOT EXISTS (SELECT 1 FROM ${theirs.ref} AS t WHERE ${sameKeyAs(sides, theirs, "t", "b")})`,
  );
  return columnsWithDigit(sides, `SELECT DISTINCT edits FROM ${changed} WHERE edits IS NOT NULL`);
}

/** SQL for a text that tells apart rows whose values compare as equal, such as 1 and 1.0. */
export function typesOf({ columns }: Sides, alias: string): string {
  return `${concat(columns.map((column) => `substr(${exactType(cellOf(alias, column))}, 1, 1)`))} COLLATE BINARY`;
}

export const valueNames = ({ columns }: Sides): string[] => columns.map((_, at) => `v${at}`);

/** `copies` is how many such rows theirs gained, or lost if it is negative. */
function findChangedValues(sides: Sides, changes: SandboxChanges, sources: Sources): void {
  const { db, theirs, columns } = sides;
  const rowsOf = (alias: Alias, weight: number, place: string): string =>
    `SELECT ${columns.map((column, at) => `+${cellOf(alias, column)} COLLATE BINARY AS v${at}`)},
       ${typesOf(sides, alias)} AS types, ${weight} AS weight, ${place} AS place
     FROM ${sources[alias].from} WHERE NOT ${wholeKey(sides, alias)}`;
  const lost = `${rowsOf("b", -1, "NULL")} AND NOT ${isRandomRow(sides, changes, "b")}`;
  const gained = rowsOf("a", 1, theirs.rowid ? `a.${theirs.rowid}` : "NULL");
  db.run(
    `CREATE TABLE ${changes.tables}_delta AS SELECT ${valueNames(sides)}, types, sum(weight) AS copies
     FROM (${lost} UNION ALL ${gained})
     GROUP BY ${valueNames(sides)}, types HAVING copies <> 0 ORDER BY min(place)`,
  );
}
