// The migrations ran once on each side, and their results can differ without anyone having edited them: in a random
// value or a timestamp, or in the id that SQLite gave to a new row. This builds the SQL that recognises both.
import { cellOf } from "../rows/pair.ts";
import { sameValue } from "../rows/values.ts";
import { type Column, findColumn, pragmaRows, type Table } from "../schema.ts";
import { allOf, anyOf, fold } from "../sql.ts";
import { exists, joinOnPlan, present, type Sides, sameCell, sameKeyAs, valueColumns } from "./sides.ts";

/** Joins `s`, `ob` and `oo` to the plan. SQLite leaves out those that a statement does not use. */
export function joinMigration(sides: Sides): string {
  const { second, unmigrated } = sides;
  const tables = [
    [second, "s"],
    [unmigrated?.base, "ob"],
    [unmigrated?.ours, "oo"],
  ] as const;
  return tables.map(([table, alias]) => joinOnPlan(sides, table, alias)).join(" ");
}

/** SQL for: this cell differs between two runs of the migrations on the same input. */
export function isRandomCell({ second }: Sides, column: Column): string {
  return second ? `(${present(second, "s")} AND NOT ${sameCell("b", "s", column)})` : "0";
}

/**
 * SQL for: the app left alone the columns of this row that the migrations then removed. A random cell may be all that
 * is left of them, as in `slug = name || random()`. A renamed column is not removed: its values are in a new one.
 */
export function removedColumnsUnedited({ base, unmigrated }: Sides): string {
  const { base: oldBase, ours: oldOurs } = unmigrated ?? {};
  if (!oldBase || !oldOurs) return "1";
  const kept = new Set(base.columns.map(({ name }) => fold(name)));
  const removed = oldBase.columns.filter(({ name }) => !kept.has(fold(name)) && findColumn(oldOurs, name));
  const added = base.columns.filter(({ name }) => !findColumn(oldBase, name));
  const isRenamed = (from: Column, to: Column): string =>
    allOf([sameValue(cellOf("ob", from), cellOf("b", to)), sameValue(cellOf("oo", from), cellOf("o", to))]);
  return allOf(removed.map((from) => anyOf([sameCell("ob", "oo", from), ...added.map((to) => isRenamed(from, to))])));
}

/**
 * SQL for: ours had this random cell before this promote, from a migration that the sandbox got by a sync. The app may
 * have used or changed the value since, so it stays.
 */
export function isEstablished({ unmigrated }: Sides, { name }: Column): string {
  if (!unmigrated) return "1";
  const has = (table: Table | undefined, alias: string): string =>
    table && findColumn(table, name) ? present(table, alias) : "0";
  return `(${has(unmigrated.ours, "oo")} AND NOT ${has(unmigrated.base, "ob")})`;
}

/** SQL for: ours has this random cell from the migration, and no edit of the app's survives in it. */
export function isMigrationsValue({ unmigrated }: Sides, { name }: Column): string {
  const column = { name };
  const tables = [unmigrated?.base, unmigrated?.ours];
  if (!tables.every((table) => table && findColumn(table, name))) return "1";
  const isTime = (alias: string): string =>
    `typeof(${cellOf(alias, column)}) = 'text' AND julianday(${cellOf(alias, column)}) IS NOT NULL`;
  const overwrittenByClock = allOf([`NOT ${sameCell("o", "oo", column)}`, isTime("o"), isTime("b")]);
  return `(${sameCell("ob", "oo", column)} OR ${overwrittenByClock})`;
}

/** SQL for: the migrations inserted the base's row. */
export function isSeeded({ base, unmigrated }: Sides): string {
  return unmigrated ? `(${present(base, "b")} AND NOT ${present(unmigrated.base, "ob")})` : "0";
}

/** SQL for: the row of ours is a copy of the base's seeded row, alike in all but its random cells. */
export function isSameSeed(sides: Sides): string {
  const values = valueColumns(sides, sides.columns);
  const alike = values.map((column) => `(${sameCell("o", "b", column)} OR ${isRandomCell(sides, column)})`);
  // If all the seeded row's values are random, any row would match it, so ours must then be new.
  const isNew = `NOT ${present(sides.unmigrated?.ours, "oo")}`;
  const hasKnownValue = values.map(
    (column) => `(${cellOf("b", column)} IS NOT NULL AND NOT ${isRandomCell(sides, column)})`,
  );
  return allOf([...alike, anyOf([isNew, ...hasKnownValue])]);
}

/** Whether the key refers to another table. A migration then chooses it, and SQLite does not. */
function keyIsReference({ db, name, ours }: Sides): boolean {
  const references = pragmaRows<{ from: string }>(db, "main", "foreign_key_list", name);
  return ours.key.every((part) => references.some(({ from }) => fold(from) === fold(part.name)));
}

/** SQL for: the migrations inserted the base's row, and in ours its key does not belong to their copy of it. */
export function isDisplaced(sides: Sides): string {
  const { db, base, second, ours, unmigrated } = sides;
  // Other keys shift only if they are random, which a second run would show.
  if (!unmigrated || (second && !ours.keyIsRowid) || keyIsReference(sides)) return "0";
  const holdsOtherRow = ours.keyIsRowid ? `NOT ${isSameSeed(sides)}` : "0";
  const absent = [base, unmigrated.ours].flatMap((table) =>
    table ? `NOT EXISTS (SELECT 1 FROM ${table.ref} AS x WHERE ${sameKeyAs(sides, table, "x", "o")})` : [],
  );
  const seededElsewhere = exists(db, `${ours.ref} AS o WHERE ${allOf(absent)}`);
  return `(${isSeeded(sides)} AND iif(${present(ours, "o")}, ${holdsOtherRow}, ${Number(seededElsewhere)}))`;
}
