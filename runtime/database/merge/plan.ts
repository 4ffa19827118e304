// Decides what happens in ours to each row that theirs changed. The result is in temporary tables: nothing is written
// to ours here.
import { cellOf } from "../rows/pair.ts";
import type { Column, Table } from "../schema.ts";
import { allOf, fold, quote } from "../sql.ts";
import { type SandboxChanges, typesOf, valueNames } from "./changes.ts";
import {
  isDisplaced,
  isEstablished,
  isMigrationsValue,
  isRandomCell,
  isSameSeed,
  isSeeded,
  joinMigration,
  removedColumnsUnedited,
} from "./migrated.ts";
import { isEditedRandomCell } from "./random-edits.ts";
import { isListed, isRandomRow, matchRandomRows } from "./random-rows.ts";
import {
  concat,
  hasUnkeyedRows,
  joinOnPlan,
  ownColumnsUnset,
  planKeys,
  present,
  type Sides,
  sameCell,
  valueColumns,
  wholeKey,
} from "./sides.ts";
import type { TriggerColumns } from "./trigger-columns.ts";

/** A table with all that is needed to plan it. */
export interface TableMerge extends Sides {
  changes: SandboxChanges;
  triggerColumns: TriggerColumns;
  /** Whether the migrations inserted rows into it. */
  hasSeeds: boolean;
}

/** What a plan says of a cell. */
const KEEP = "'0'";
const WRITE = "'1'";
export const CLASH = "!";
/** Both sides changed a total to the same value. */
export const SAME_TOTAL = "=";

export function planTable(table: TableMerge, theirsWins: boolean): void {
  matchRandomRows(table, table.changes);
  if (hasUnkeyedRows(table)) planByValue(table);
  if (table.keyed) planByKey(table, theirsWins);
}

/** SQL for: the cell of ours is the base's, or differs from it only as another run of the migrations does. */
function isUneditedInOurs(table: TableMerge, column: Column, at: number): string {
  const same = sameCell("o", "b", column);
  if (!table.changes.random[at]) return same;
  const isFresh = [`NOT ${isEstablished(table, column)}`, isMigrationsValue(table, column), "NOT p.lost_edit"];
  return `(${same} OR ${allOf([isRandomCell(table, column), ...isFresh])})`;
}

/** SQL for the verdict on a cell of a row that all three sides have. */
function mergeCell(table: TableMerge, column: Column, at: number): string {
  if (!table.changes.edited[at]) return KEEP;
  const { stamps, totals } = table.triggerColumns;
  const [theirs, ours] = [cellOf("t", column), cellOf("o", column)];
  const isStamp = stamps.get(fold(column.name));
  const random = table.changes.random[at] ? isRandomCell(table, column) : "0";
  const agreed = totals.has(fold(column.name)) ? `iif(${random}, ${KEEP}, '${SAME_TOTAL}')` : KEEP;
  // An edit to such a cell is a conflict, since nothing shows whether the app has changed ours too.
  const staysOurs = `${random} AND ${isEstablished(table, column)} AND NOT ${isEditedRandomCell(table, column, "t")}`;
  const established = table.changes.random[at] ? `WHEN ${staysOurs} THEN ${KEEP}` : "";
  const later = isStamp
    ? `WHEN NOT ${sameCell("o", "b", column)} AND ${isStamp(theirs)} AND ${isStamp(ours)}
       THEN iif(${theirs} > ${ours}, ${WRITE}, ${KEEP})`
    : "";
  return `CASE WHEN ${sameCell("t", "b", column)} THEN ${KEEP} WHEN ${sameCell("t", "o", column)} THEN ${agreed}
    ${later} ${established} WHEN ${isUneditedInOurs(table, column, at)} THEN ${WRITE} ELSE '${CLASH}' END`;
}

/** SQL for the verdicts on two rows that were inserted under one key. */
function collideCells(table: TableMerge): string {
  const totals = new Set(
    valueColumns(table, table.columns).filter(({ name }) => table.triggerColumns.totals.has(fold(name))),
  );
  return concat(
    table.columns.map(
      (column) => `iif(${sameCell("t", "o", column)}, ${totals.has(column) ? `'${SAME_TOTAL}'` : KEEP}, '${CLASH}')`,
    ),
  );
}

/** A query for theirs' changed keys, each with what the migrations mean for it. */
function classifyKeys(table: TableMerge): string {
  const { base, theirs, ours, unmigrated, changes, hasSeeds } = table;
  const inOldOurs = present(unmigrated?.ours, "oo");
  const seeded = hasSeeds ? `(${isSeeded(table)} AND NOT ${isRandomRow(table, changes, "b")})` : "0";
  const shifted = hasSeeds ? isDisplaced(table) : "0";
  // The base lacks the key, and in ours the migrations used it.
  const takenBySeed = `(NOT ${present(base, "b")} AND ${present(ours, "o")} AND NOT ${inOldOurs})`;
  const isCopy = isListed(table, changes, "replaced", "o");
  const displaced = shifted === "0" ? "0" : `((${seeded} AND ${shifted}) OR (${takenBySeed} AND NOT ${isCopy}))`;
  const keyWasUsed = hasSeeds ? `${seeded} AND ${inOldOurs} AND NOT ${isSameSeed(table)}` : "0";
  const lostEdit = changes.random.includes(true) ? `NOT ${removedColumnsUnedited(table)}` : "0";
  const isPlain = !hasSeeds && !changes.stable && lostEdit === "0";
  const joins = [
    joinOnPlan(table, base, "b"),
    joinOnPlan(table, theirs, "t"),
    joinOnPlan(table, ours, "o"),
    joinMigration(table),
  ];
  return `SELECT ${planKeys(table).map((key) => `p.${key}`)}, p.by_hand, ${displaced} AS displaced,
      ${keyWasUsed} AS key_was_used, ${lostEdit} AS lost_edit, ${isCopy} AS is_copy
    FROM ${changes.tables}_changed AS p
    ${isPlain ? "" : `${joins.join(" ")} WHERE NOT ${isListed(table, changes, "skipped", "t")} LIMIT -1 OFFSET 0`}`;
}

/**
 * Makes `<temp>_plan (k0…, op, conflict, writes, cells, by_hand)`. `writes` and `cells` have a character for each
 * column: whether an update writes it, and the verdict on it. The `op` of a row in conflict is the winning side's.
 */
function planByKey(table: TableMerge, theirsWins: boolean): void {
  const { db, base, theirs, ours, columns, changes, temp } = table;
  const [t, o] = [present(theirs, "t"), present(ours, "o")];
  const b = `(${present(base, "b")} AND NOT ${isRandomRow(table, changes, "b")})`;
  const collides = `(NOT ${b} OR p.key_was_used OR p.displaced)`;
  const merged = concat(columns.map((column, at) => mergeCell(table, column, at)));
  const unedited = columns.map((column, at) => isUneditedInOurs(table, column, at));
  const untouched = allOf([`NOT ${collides}`, ...unedited, ownColumnsUnset(table)]);
  const keys = planKeys(table);
  // LIMIT stops SQLite from flattening the subquery, which would recompute its columns at each use.
  const compared = `SELECT p.*, ${b} AS b, ${t} AS t, ${o} AS o, ${collides} AS collides,
      iif(${t}, 0, ${untouched}) AS untouched,
      CASE WHEN NOT (${t} AND ${o}) THEN '' WHEN ${collides} THEN ${collideCells(table)} ELSE ${merged} END AS cells
    FROM (${classifyKeys(table)}) AS p
    ${joinOnPlan(table, base, "b")} ${joinOnPlan(table, theirs, "t")}
    ${joinOnPlan(table, ours, "o")} ${joinMigration(table)}
    WHERE p.by_hand OR (${o} AND NOT ${collides}) LIMIT -1 OFFSET 0`;
  const wins = Number(theirsWins);
  const clashes = `instr(cells, '${CLASH}')`;
  const settled = `iif(${wins} OR is_copy, ${WRITE}, ${KEEP})`;
  const writes = `replace(replace(cells, '${SAME_TOTAL}', ${KEEP}), '${CLASH}', ${settled})`;
  db.run(
    `CREATE TABLE temp.${temp}_plan AS SELECT ${keys},
       CASE WHEN displaced THEN NULL
         WHEN t AND o THEN iif(instr(cells, ${WRITE}) OR ((${wins} OR is_copy) AND ${clashes}), 'update', NULL)
         WHEN t THEN iif(NOT b OR ${wins}, 'insert', NULL)
         WHEN o THEN iif(untouched OR ${wins}, 'delete', NULL) END AS op,
       CASE WHEN displaced THEN iif(t AND o AND NOT ${clashes}, NULL, 'displaced')
         WHEN is_copy THEN NULL
         WHEN ${clashes} THEN iif(collides, 'key_collision', 'cell')
         WHEN instr(cells, '${SAME_TOTAL}') THEN 'total'
         WHEN t AND o THEN NULL
         WHEN (t AND b) OR (o AND NOT untouched) THEN 'update_delete' END AS conflict,
       ${writes} AS writes, cells, by_hand
     FROM (${compared})`,
  );
  if (!changes.stable) return;
  db.run(
    `INSERT INTO temp.${temp}_plan SELECT ${keys}, 'delete', NULL, '', '', 0 FROM temp.${temp}_replaced
     WHERE has_key AND NOT theirs_has_it`,
  );
}

/**
 * For rows with no key, or a NULL in it, makes `<temp>_add (v0…, copies, in_theirs)` and `<temp>_remove (id)`.
 * As much of theirs' change as ours has made too is not made again. `<temp>_ours (id, gained)` is what ours did to
 * the rows of `_add`.
 */
function planByValue(table: TableMerge): void {
  const { db, base, ours, columns, changes, temp } = table;
  const matches = allOf(columns.map((column, at) => `p.v${at} IS +${cellOf("x", column)} COLLATE BINARY`));
  const copiesIn = ({ ref }: Table): string =>
    `FROM ${ref} AS x CROSS JOIN temp.${temp}_add AS p ON ${matches} AND p.types = ${typesOf(table, "x")}
     WHERE NOT ${wholeKey(table, "x")}`;
  const named = columns.map(({ name }, at) => `v${at} AS ${quote(name)}`);
  db.run(
    `CREATE TABLE temp.${temp}_add AS SELECT *, copies AS in_theirs FROM ${changes.tables}_delta
     WHERE NOT (SELECT ${isListed(table, changes, "skipped", "x")} FROM (SELECT ${changes.stable ? named : 1}) AS x);
     CREATE INDEX temp.${temp}_add_index ON ${temp}_add (${valueNames(table)});
     CREATE TABLE temp.${temp}_ours AS SELECT id, sum(weight) AS gained
     FROM (SELECT p.rowid AS id, 1 AS weight ${copiesIn(ours)}
       UNION ALL SELECT p.rowid, -1 ${copiesIn(base)} AND NOT ${isRandomRow(table, changes, "x")})
     GROUP BY id HAVING gained <> 0;
     UPDATE temp.${temp}_add AS p
     SET copies = iif(copies > 0, max(copies - max(gained, 0), 0), min(copies - min(gained, 0), 0))
     FROM temp.${temp}_ours AS o WHERE p.rowid = o.id;
     CREATE TABLE temp.${temp}_remove AS SELECT id FROM (
       SELECT x.${ours.rowid} AS id, p.copies, row_number() OVER (PARTITION BY p.rowid ORDER BY x.${ours.rowid}) AS copy
       ${copiesIn(ours)} AND p.copies < 0 AND (SELECT min(copies) FROM temp.${temp}_add) < 0)
     WHERE copy <= -copies`,
  );
  if (!changes.stable) return;
  db.run(
    `INSERT INTO temp.${temp}_remove SELECT row FROM temp.${temp}_replaced WHERE NOT has_key AND NOT theirs_has_it`,
  );
}
