// Decides what happens to each row that theirs changed, in temporary tables. Nothing is written to ours here.
import { prepareDefault } from "../rows/defaults.ts";
import { type Alias, cellOf, type Scope } from "../rows/pair.ts";
import { exactType } from "../rows/values.ts";
import { type Column, findColumn, type Table } from "../schema.ts";
import { allOf, joinTerms } from "../sql.ts";
import { traceMigration } from "./migrated.ts";
import { joinOnPlan, present, type Sides, sameCell, sameCells, sameKeyAs, wholeKey } from "./sides.ts";

/** Theirs' rows as `a` and the base's as `b`. Those left out are the same in both. */
export type Sources = Pick<Scope, Alias>;

/**
 * Makes `<temp>_plan (k0…, op, conflict, writes, clashes)`. The last two have a digit for each column: whether an
 * update writes it, and whether it is in conflict. A conflict's `op` is that of the winning side.
 */
export function planByKey(sides: Sides, scope: Sources, theirsWins: boolean): void {
  const { db, base, theirs, ours, columns, temp } = sides;
  const keyOf = (alias: string): string[] => ours.key.map((part, at) => `+${cellOf(alias, part)} AS k${at}`);
  const [b, t, o] = [present(sides, "b"), present(sides, "t"), present(sides, "o")];
  db.run(
    `CREATE TABLE temp.${temp}_changed AS
     SELECT ${keyOf("a")} FROM ${scope.a.from} LEFT JOIN ${base.ref} AS b ON ${sameKeyAs(base, "b", "a")}
     WHERE ${wholeKey(sides, "a")} AND NOT (${b} AND ${sameCells(sides, "a", "b")})
     UNION ALL SELECT ${keyOf("b")} FROM ${scope.b.from}
     WHERE ${wholeKey(sides, "b")} AND NOT EXISTS (SELECT 1 FROM ${theirs.ref} AS t WHERE ${sameKeyAs(theirs, "t", "b")})`,
  );

  const migration = traceMigration(sides);
  const wins = Number(theirsWins);
  const collides = `(NOT ${b} OR ${migration.tookUsedKey})`;
  const oursKept = (column: Column): string => `(${sameCell("o", "b", column)} OR ${migration.wrote(column)})`;
  const wanted = (column: Column): string =>
    `(NOT ${sameCell("t", "o", column)} AND (${collides} OR NOT ${sameCell("t", "b", column)}))`;
  const clashes = (column: Column): string => `(${wanted(column)} AND (${collides} OR NOT ${oursKept(column)}))`;
  const digits = (test: (column: Column) => string): string =>
    `CASE WHEN ${t} AND ${o} THEN '' || ${joinTerms(columns.map(test), "||", "''")} ELSE '' END`;
  // A value that ours put in a column of its own is an edit too, and would be lost with the row.
  const ownUnset = ours.columns
    .filter(({ name, generated }) => !generated && !findColumn(base, name))
    .map((column, at) => prepareDefault(db, column, `${temp}_default_${at}`)(cellOf("o", column)));
  const untouched = allOf([`NOT ${collides}`, ...columns.map(oursKept), ...ownUnset]);

  const keys = ours.key.map((_, at) => `k${at}`);
  db.run(
    `CREATE TABLE temp.${temp}_plan AS
     WITH rows AS MATERIALIZED (
       SELECT p.*, ${b} AS b, ${t} AS t, ${o} AS o, ${collides} AS collides, ${untouched} AS untouched,
         ${digits((column) => `(${wanted(column)} AND (${wins} OR NOT ${clashes(column)}))`)} AS writes,
         ${digits(clashes)} AS clashes
       FROM temp.${temp}_changed AS p
       ${joinOnPlan(sides, base, "b")} ${joinOnPlan(sides, theirs, "t")} ${joinOnPlan(sides, ours, "o")} ${migration.joins})
     SELECT ${keys},
       CASE WHEN t AND o THEN iif(instr(writes, '1'), 'update', NULL)
         WHEN t THEN iif(NOT b OR ${wins}, 'insert', NULL)
         WHEN o THEN iif(untouched OR ${wins}, 'delete', NULL) END AS op,
       CASE WHEN t AND o THEN iif(instr(clashes, '1'), iif(collides, 'key_collision', 'cell'), NULL)
         WHEN (t AND b) OR (o AND NOT untouched) THEN 'update_delete' END AS conflict,
       writes, clashes
     FROM rows;
     DROP TABLE temp.${temp}_changed`,
  );
}

/**
 * For rows with no key, or a NULL in it, makes `<temp>_add (v0…, copies)` and `<temp>_remove (id)`. As much of a
 * change as ours has made too is not made again.
 */
export function planByValue(sides: Sides, scope: Sources): void {
  const { db, base, theirs, ours, columns, temp } = sides;
  const types = (alias: string): string =>
    `${joinTerms(
      columns.map((column) => `substr(${exactType(cellOf(alias, column))}, 1, 1)`),
      "||",
      "''",
    )} COLLATE BINARY`;
  const values = columns.map((_, at) => `v${at}`);
  const rowsOf = (alias: Alias, weight: number, place: string): string =>
    `SELECT ${columns.map((column, at) => `+${cellOf(alias, column)} COLLATE BINARY AS v${at}`)},
       ${types(alias)} AS types, ${weight} AS weight, ${place} AS place
     FROM ${scope[alias].from} WHERE NOT ${wholeKey(sides, alias)}`;
  const matches = allOf(columns.map((column, at) => `p.v${at} IS +${cellOf("x", column)} COLLATE BINARY`));
  const copiesIn = ({ ref }: Table): string =>
    `FROM ${ref} AS x CROSS JOIN temp.${temp}_add AS p ON ${matches} AND p.types = ${types("x")}
     WHERE NOT ${wholeKey(sides, "x")}`;
  db.run(
    `CREATE TABLE temp.${temp}_add AS SELECT ${values}, types, sum(weight) AS copies
     FROM (${rowsOf("b", -1, "NULL")} UNION ALL ${rowsOf("a", 1, theirs.rowid ? `a.${theirs.rowid}` : "NULL")})
     GROUP BY ${values}, types HAVING copies <> 0 ORDER BY min(place);
     CREATE INDEX temp.${temp}_add_index ON ${temp}_add (${values});
     CREATE TABLE temp.${temp}_ours AS SELECT id, sum(weight) AS gained
     FROM (SELECT p.rowid AS id, 1 AS weight ${copiesIn(ours)} UNION ALL SELECT p.rowid, -1 ${copiesIn(base)})
     GROUP BY id HAVING gained <> 0;
     UPDATE temp.${temp}_add AS p
     SET copies = iif(copies > 0, max(copies - max(gained, 0), 0), min(copies - min(gained, 0), 0))
     FROM temp.${temp}_ours AS o WHERE p.rowid = o.id;
     CREATE TABLE temp.${temp}_remove AS SELECT id FROM (
       SELECT x.${ours.rowid} AS id, p.copies, row_number() OVER (PARTITION BY p.rowid ORDER BY x.${ours.rowid}) AS copy
       ${copiesIn(ours)} AND p.copies < 0)
     WHERE copy <= -copies`,
  );
}
