// Looks in a fork for what a migration does to the rows of one table. In every statement `b` is a
// row before the migration, `a` a row after it, and `f` a row of the fork.
import type { Connection } from "../../../database/connection.ts";
import { prepareDefault } from "../../../database/rows/defaults.ts";
import { cellOf, keyLookup } from "../../../database/rows/pair.ts";
import { sameValue } from "../../../database/rows/values.ts";
import { type Column, findColumn, haveSameKey, type Table } from "../../../database/schema.ts";
import { allOf, anyOf, fold, joinTerms, selectAll, selectNumber } from "../../../database/sql.ts";
import { sumTallies, type Tally } from "./tally.ts";

export interface TableVersions {
  db: Connection;
  /** Undefined if the migration creates the table. */
  before: Table | undefined;
  after: Table;
  fork: Table;
  /** Folded names of the columns in which the migration writes random values or timestamps. */
  random: Set<string>;
  /** The same for the migrations before it. Those columns say nothing about this one. */
  randomBefore: Set<string>;
}

interface Evidence extends TableVersions {
  /** The columns that count. An id that SQLite hands out is left out: it depends on what was inserted earlier. */
  columns: Column[];
  /** SQL for whether the cell of this row is as it was in `b`. A new column was at its default. */
  isAsBefore(row: string, column: Column): string;
  isDefault(row: string, column: Column): string;
}

/** A random value or timestamp of this many characters can be recognised by its type and length. */
const RECOGNISABLE_LENGTH = 8;

export function tallyRows(versions: TableVersions): Tally {
  const evidence = prepare(versions);
  const { db, before, after, fork, random, randomBefore } = evidence;
  if (!haveSameKey(after, fork) || !haveSameKey(after, before ?? after)) return sumTallies([tallyContents(evidence)]);

  const inserted = `NOT ${hasRow(before, "b", "a")}`;
  const updates = before ? tallyUpdates(evidence, before) : {};
  if (after.key.some(({ name }) => random.has(fold(name)) || randomBefore.has(fold(name)))) {
    // A row with a random key has another one on each side, so only its content can be compared.
    const deleted = before ? [contentsOf(evidence, before, "b", `NOT ${hasRow(after, "a", "b")}`)] : [];
    const isFound = after.keyIsRowid ? "0" : hasRow(fork, "f", "a");
    const made = selectNumber(db, `SELECT count(*) FROM ${after.ref} AS a WHERE ${inserted} AND ${isFound}`);
    const among = [contentsOf(evidence, after, "a", `${inserted} AND NOT ${isFound}`), ...deleted].join(" UNION ");
    return sumTallies([updates, { made }, tallyContents(evidence, { among })]);
  }
  const insertsRows = selectNumber(db, `SELECT EXISTS (SELECT 1 FROM ${after.ref} AS a WHERE ${inserted})`) > 0;
  return sumTallies([
    insertsRows ? tallyInserts(evidence, inserted) : {},
    updates,
    before ? tallyDeletes(evidence, before) : {},
  ]);
}

function prepare(versions: TableVersions): Evidence {
  const { db, before, after, fork, randomBefore } = versions;
  const rowid = after.keyIsRowid ? after.key[0]?.name : undefined;
  const columns = after.columns.filter(
    ({ name, generated }) => !generated && name !== rowid && findColumn(fork, name) && !randomBefore.has(fold(name)),
  );
  const defaults = new Map(columns.map((column, at) => [column, prepareDefault(db, column, `default_${at}`)]));
  const isDefault = (row: string, column: Column): string => defaults.get(column)?.(cellOf(row, column)) ?? "0";
  const isAsBefore = (row: string, column: Column): string =>
    before && findColumn(before, column.name)
      ? sameValue(cellOf(row, column), cellOf("b", column))
      : isDefault(row, column);
  return { ...versions, columns, isAsBefore, isDefault };
}

const sameKey = (table: Table, row: string, other: string): string =>
  keyLookup(table, row, (name) => cellOf(other, { name }));

/** SQL for whether `table` has a row, called `row`, with the key of the row `other`. */
function hasRow(table: Table | undefined, row: string, other: string, condition = "1"): string {
  if (!table) return "0";
  return `EXISTS (SELECT 1 FROM ${table.ref} AS ${row} WHERE ${sameKey(table, row, other)} AND ${condition})`;
}

const isRandom = ({ random }: Evidence, { name }: Column): boolean => random.has(fold(name));
const isRecognisable = (value: string): string => `(ifnull(length(${value}), 0) >= ${RECOGNISABLE_LENGTH})`;

/** SQL for what two runs have in common in a random value. A random number's digits vary by a few. */
function shapeOf(value: string): string {
  const isSized = `typeof(${value}) IN ('text', 'blob') AND ${isRecognisable(value)}`;
  return `(typeof(${value}) || CASE WHEN ${isSized} THEN length(${value}) ELSE ${isRecognisable(value)} END)`;
}

/** SQL for one text that stands for a row's content, wherever the row is. */
function contentOf(evidence: Evidence, table: Table, row: string): string {
  const { before, columns, isDefault } = evidence;
  const cells = columns.map((column) => {
    if (!findColumn(table, column.name)) return "'default'";
    const value = cellOf(row, column);
    const text = isRandom(evidence, column) ? shapeOf(value) : `quote(${value})`;
    const isNew = before && !findColumn(before, column.name);
    return isNew ? `CASE WHEN ${isDefault(row, column)} THEN 'default' ELSE ${text} END` : text;
  });
  return joinTerms(cells, "|| ',' ||", "''");
}

function contentsOf(evidence: Evidence, table: Table, row: string, condition: string): string {
  return `SELECT ${contentOf(evidence, table, row)} FROM ${table.ref} AS ${row} WHERE ${condition}`;
}

interface ContentFilter {
  /** A query for the contents to look for. By default, all. */
  among?: string;
  /** Leaves out contents of which the migration leaves fewer rows. */
  onlyAdded?: boolean;
}

/** Counts how many rows have each content, on each side. */
function tallyContents(evidence: Evidence, { among, onlyAdded }: ContentFilter = {}): Partial<Tally> {
  const { db, before, after, fork, columns } = evidence;
  const side = (table: Table, row: string, weights: string): string => {
    const telling = columns
      .filter(({ name }) => findColumn(table, name))
      .map((column) =>
        isRandom(evidence, column) ? isRecognisable(cellOf(row, column)) : `${cellOf(row, column)} IS NOT NULL`,
      );
    return `SELECT ${contentOf(evidence, table, row)}, ${anyOf(telling)}, ${weights} FROM ${table.ref} AS ${row}`;
  };
  const sides = [side(after, "a", "1, 0"), side(fork, "f", "0, 1"), ...(before ? [side(before, "b", "-1, -1")] : [])];
  const wanted = among ? `content IN (${among})` : "1";
  const expected = onlyAdded ? "> 0" : "<> 0";
  const [tally] = selectAll<Partial<Tally>>(
    db,
    `WITH sides (content, telling, expected, found) AS (${sides.join(" UNION ALL ")}),
     net AS (
       SELECT max(telling) AS telling, abs(sum(expected)) AS expected, sum(found) * sign(sum(expected)) AS found
       FROM sides WHERE ${wanted} GROUP BY content HAVING sum(expected) ${expected})
     SELECT sum(found > 0 AND telling) AS made, sum(found > 0 AND NOT telling) AS maybeMade,
       sum(max(0, expected - max(0, found))) AS missing FROM net`,
  );
  return tally ?? {};
}

/** A seeded row is looked for by its content, since a row that was inserted by hand may have taken its id. */
function tallyInserts(evidence: Evidence, inserted: string): Partial<Tally> {
  const { db, before, after, fork, columns, isAsBefore, isDefault } = evidence;
  const count = (condition: string): number =>
    selectNumber(db, `SELECT count(*) FROM ${after.ref} AS a WHERE ${inserted} AND ${condition}`);
  // A key that the migration spells out is proof by itself, whatever was done to the row since.
  if (!after.keyIsRowid)
    return { made: count(hasRow(fork, "f", "a")), missing: count(`NOT ${hasRow(fork, "f", "a")}`) };

  // An earlier seed moves a later one to another id, which looks like an update of that id.
  const isUntouched = hasRow(before, "b", "a", allOf(columns.map((column) => isAsBefore("a", column))));
  const tallyAdded = (condition: string): Tally =>
    sumTallies([tallyContents(evidence, { among: contentsOf(evidence, after, "a", condition), onlyAdded: true })]);
  const [anywhere, seeds] = [tallyAdded(`NOT ${isUntouched}`), tallyAdded(inserted)];
  const contents = contentsOf(evidence, fork, "f", "1");
  const isNowhere = `${contentOf(evidence, after, "a")} NOT IN (${contents})`;
  const idTaken = seeds.missing > 0 ? count(`${isNowhere} AND ${hasRow(fork, "f", "a")}`) : 0;
  // Another row under a seeded row's id is that row edited, if it kept some of its text or the other seeds are there.
  const keptText = columns.map((column) => {
    const [own, seeded] = [cellOf("f", column), cellOf("a", column)];
    return `(typeof(${seeded}) = 'text' AND ${sameValue(own, seeded)} AND NOT ${isDefault("a", column)})`;
  });
  const mayBeUnrelated = idTaken > 0 && seeds.made === 0;
  return {
    made: anywhere.made,
    maybeMade: anywhere.maybeMade,
    missing: Math.max(0, seeds.missing - idTaken),
    maybeMissing: mayBeUnrelated ? count(`${isNowhere} AND ${hasRow(fork, "f", "a", `NOT ${anyOf(keptText)}`)}`) : 0,
  };
}

function tallyUpdates(evidence: Evidence, before: Table): Partial<Tally> {
  const { db, after, fork, columns, isAsBefore } = evidence;
  const stable = columns.filter((column) => !isRandom(evidence, column));
  const random = columns.filter((column) => isRandom(evidence, column));
  const anyWritten = (among: Column[], holds: (column: Column) => string): string =>
    anyOf(among.map((column) => `(NOT ${isAsBefore("a", column)} AND ${holds(column)})`));
  const isUnchanged = (column: Column): string => isAsBefore("f", column);
  const isChanged = (column: Column): string => `NOT ${isUnchanged(column)}`;
  const isSame = (column: Column): string => sameValue(cellOf("f", column), cellOf("a", column));
  const looksSame = (column: Column): string => {
    const [own, written] = [cellOf("f", column), cellOf("a", column)];
    return `${isChanged(column)} AND ${isRecognisable(written)} AND ${shapeOf(own)} = ${shapeOf(written)}`;
  };
  // A trigger stamps a row after a hand edit too, so random values count only in rows that have nothing better.
  const onlyRandom = `NOT ${anyWritten(stable, () => "1")}`;
  const [tally] = selectAll<Partial<Tally>>(
    db,
    `SELECT sum(${anyWritten(stable, isSame)} OR (${onlyRandom} AND ${anyWritten(random, looksSame)})) AS made,
       sum(${onlyRandom} AND ${anyWritten(random, isChanged)}) AS maybeMade,
       sum(${anyWritten(stable, isUnchanged)} OR (${onlyRandom} AND ${anyWritten(random, isUnchanged)})) AS missing
     FROM ${after.ref} AS a CROSS JOIN ${before.ref} AS b ON ${sameKey(before, "b", "a")}
       CROSS JOIN ${fork.ref} AS f ON ${sameKey(fork, "f", "a")}
     WHERE ${anyWritten(columns, () => "1")}`,
  );
  return tally ?? {};
}

function tallyDeletes({ db, after, fork, columns, isAsBefore }: Evidence, before: Table): Partial<Tally> {
  // SQLite gives the highest ids out again, so another row under one of those may be a new one.
  const highestId = `(SELECT ifnull(max(${after.rowid}), 0) FROM ${after.ref})`;
  const mayBeReused = after.keyIsRowid ? `${cellOf("b", after.key[0] ?? { name: "" })} > ${highestId}` : "0";
  const isSameRow = `(NOT ${mayBeReused} OR ${allOf(columns.map((column) => isAsBefore("f", column)))})`;
  const [tally] = selectAll<Partial<Tally>>(
    db,
    `SELECT sum(NOT ${hasRow(fork, "f", "b")}) AS made, sum(${hasRow(fork, "f", "b", isSameRow)}) AS missing,
       sum(${hasRow(fork, "f", "b", `NOT ${isSameRow}`)}) AS maybeMissing
     FROM ${before.ref} AS b WHERE NOT ${hasRow(after, "a", "b")}`,
  );
  return tally ?? {};
}
