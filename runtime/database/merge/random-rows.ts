// Rows that a migration inserts under a random key, or with a random value in a table without a key. Each side has
// its own copy of such a row, and no key ties the copies together. They are matched by their signature: the values
// of the columns on which the two runs of the migrations agree. For each signature:
//
// - If ours has as many copies as the base, the app has left them alone, and theirs' replace them.
// - Otherwise, if theirs has as many as the base, the sandbox has left them alone, and ours' stay.
// - Otherwise both sides changed them, which is a conflict.
import { cellOf } from "../rows/pair.ts";
import { findColumn, type Table } from "../schema.ts";
import { allOf, selectNumber } from "../sql.ts";
import type { ConflictList } from "./conflicts.ts";
import { asText, ownColumnsUnset, rowAsText, type Sides, sameKeyAs, selectKey, wholeKey } from "./sides.ts";

/** The part of `SandboxChanges` that is about such rows. */
interface RandomRows {
  tables: string;
  stable: boolean[] | undefined;
}

/** SQL for what identifies a row: its key, or all its values if it has none. */
function identity(sides: Sides, alias: string): string {
  const values = rowAsText(sides.columns, alias);
  return sides.keyed ? `iif(${wholeKey(sides, alias)}, ${rowAsText(sides.ours.key, alias)}, ${values})` : values;
}

/** SQL for: the row `alias` was there before the migrations, when the table was `old`. */
function isOlder(sides: Sides, old: Table | undefined, alias: string): string {
  if (!old) return "0";
  if (sides.keyed) return `EXISTS (SELECT 1 FROM ${old.ref} AS x WHERE ${sameKeyAs(sides, old, "x", alias)})`;
  if (!sides.columns.every(({ name }) => findColumn(old, name))) return "0";
  return `${identity(sides, alias)} IN (SELECT ${identity(sides, "x")} FROM ${old.ref} AS x)`;
}

function signature({ columns }: Sides, stable: boolean[], alias: string): string {
  const stableColumns = columns.filter((_, at) => stable[at]);
  return rowAsText(stableColumns, alias);
}

/** For each column, a digest of its values in the rows `b` that does not depend on their order. */
function digestColumns({ db, columns }: Sides, from: string): bigint[] {
  const digests = columns.map(() => 0n);
  using rows = db.prepare<{ cells: string }>(`SELECT ${rowAsText(columns, "b")} AS cells FROM ${from}`);
  for (const { cells } of rows.iterate()) {
    const values = cells.split(",");
    for (const [at, digest] of digests.entries()) digests[at] = digest + Bun.hash.xxHash3(values[at] ?? "");
  }
  return digests;
}

/**
 * Makes `_common (id)`, the rows that both runs made alike, and `_base_rows` and `_their_rows (id, signature)`.
 * Returns which columns are stable, or undefined if there are no random rows.
 */
export function findRandomRows(sides: Sides, tables: string): boolean[] | undefined {
  const { db, base, second = base, theirs, unmigrated } = sides;
  const id = identity(sides, "b");
  db.run(
    `CREATE TABLE ${tables}_common (id PRIMARY KEY) WITHOUT ROWID;
     INSERT INTO ${tables}_common SELECT ${id} FROM ${base.ref} AS b INTERSECT SELECT ${id} FROM ${second.ref} AS b`,
  );
  const ownRows = ({ ref }: Table): string =>
    `${ref} AS b WHERE ${id} NOT IN ${tables}_common AND NOT ${isOlder(sides, unmigrated?.base, "b")}`;
  const [first, again] = [digestColumns(sides, ownRows(base)), digestColumns(sides, ownRows(second))];
  if (first.every((digest) => digest === 0n)) return undefined;
  const stable = first.map((digest, at) => digest === again[at]);
  const selection = `SELECT ${id} AS id, ${signature(sides, stable, "b")} AS signature`;
  db.run(
    `CREATE TABLE ${tables}_base_rows AS ${selection} FROM ${ownRows(base)};
     CREATE TABLE ${tables}_their_rows AS ${selection} FROM ${ownRows(theirs)}`,
  );
  return stable;
}

/** SQL for: the base's row `alias` is a random one. The rest of the merge treats the base as lacking it. */
export function isRandomRow(sides: Sides, { tables, stable }: RandomRows, alias: string): string {
  return stable ? `(${identity(sides, alias)} IN (SELECT id FROM ${tables}_base_rows))` : "0";
}

/**
 * Makes `<temp>_replaced`, ours' copies that give way to theirs', `<temp>_skipped (id)`, theirs' copies that are not
 * inserted, and `<temp>_groups`, which has the counts of each signature.
 */
export function matchRandomRows(sides: Sides, { tables, stable }: RandomRows): void {
  if (!stable) return;
  const { db, ours, unmigrated, temp } = sides;
  const id = identity(sides, "o");
  const located = [...selectKey(sides, "o"), `${ours.rowid ? `o.${ours.rowid}` : "NULL"} AS row`];
  const isCopy = [
    `${id} NOT IN ${tables}_common`,
    // Rows that ours had before this promote are in use, and are never replaced.
    unmigrated ? `NOT ${isOlder(sides, unmigrated.ours, "o")}` : "0",
    ownColumnsUnset(sides),
  ];
  const tally = (table: string, side: string): string => `SELECT signature, '${side}' AS side FROM ${table}`;
  const groups = (condition: string): string =>
    `signature IN (SELECT signature FROM temp.${temp}_groups WHERE ${condition})`;
  db.run(
    `CREATE TABLE temp.${temp}_our_rows AS
     SELECT ${id} AS id, ${signature(sides, stable, "o")} AS signature, ${wholeKey(sides, "o")} AS has_key, ${located}
     FROM ${ours.ref} AS o WHERE ${allOf(isCopy)};
     CREATE TABLE temp.${temp}_groups AS
     SELECT signature, sum(side = 'b') AS in_base, sum(side = 'o') AS in_ours, sum(side = 't') AS in_theirs
     FROM (${tally(`${tables}_base_rows`, "b")} UNION ALL ${tally(`temp.${temp}_our_rows`, "o")}
       UNION ALL ${tally(`${tables}_their_rows`, "t")})
     GROUP BY signature HAVING in_base > 0;
     CREATE TABLE temp.${temp}_replaced AS
     SELECT *, id IN (SELECT id FROM ${tables}_their_rows) AS theirs_has_it
     FROM temp.${temp}_our_rows WHERE ${groups("in_ours = in_base")};
     CREATE TABLE temp.${temp}_skipped AS
     SELECT id FROM ${tables}_their_rows WHERE ${groups("in_ours <> in_base AND in_theirs = in_base")}`,
  );
}

/** SQL for: the row `alias` is in one of the lists of `matchRandomRows`. */
export function isListed(sides: Sides, { stable }: RandomRows, list: "replaced" | "skipped", alias: string): string {
  return stable ? `(${identity(sides, alias)} IN (SELECT id FROM temp.${sides.temp}_${list}))` : "0";
}

/**
 * For a key of one column, a query for the random keys that the merge takes away, each with the key that replaces it
 * if exactly one does.
 */
export function replacedKeys(sides: Sides, rows: RandomRows): string | undefined {
  const { theirs, ours, temp } = sides;
  const [key, ...more] = ours.key;
  if (!rows.stable || !sides.keyed || !key || more.length > 0) return undefined;
  const theirKey = cellOf("t", key);
  return `SELECT k0, successor FROM temp.${temp}_replaced LEFT JOIN (
      SELECT ${signature(sides, rows.stable, "t")} AS signature, +${theirKey} AS successor FROM ${theirs.ref} AS t
      WHERE ${asText(theirKey)} || ',' IN (SELECT id FROM ${rows.tables}_their_rows)
        AND ${signature(sides, rows.stable, "t")} IN
          (SELECT signature FROM temp.${temp}_groups WHERE in_base = 1 AND in_theirs = 1)) USING (signature)
    WHERE NOT theirs_has_it
    UNION ALL SELECT ${theirKey}, NULL FROM ${theirs.ref} AS t
    WHERE ${isListed(sides, rows, "skipped", "t")} AND NOT ${isOlder(sides, ours, "t")}`;
}

/** How many of ours' copies give way to one of theirs' that nobody edited. */
export function countSwappedCopies({ db, temp }: Sides, { stable }: RandomRows): number {
  if (!stable) return 0;
  const pairs = selectNumber(
    db,
    `SELECT sum(min(in_base, in_theirs)) FROM temp.${temp}_groups WHERE in_ours = in_base`,
  );
  return Math.max(0, pairs - selectNumber(db, `SELECT sum(theirs_has_it) FROM temp.${temp}_replaced`));
}

const CHANGED_BY_BOTH = "in_ours <> in_base AND in_theirs <> in_base";

export function reportRandomRows(sides: Sides, rows: RandomRows, conflicts: ConflictList): void {
  const { db, base, temp } = sides;
  if (!rows.stable || selectNumber(db, `SELECT count(*) FROM temp.${temp}_groups WHERE ${CHANGED_BY_BOTH}`) === 0)
    return;
  const message =
    "A migration inserted this row with random values, and both sides changed it: its copies can't be matched";
  const from = `${base.ref} AS b WHERE ${isRandomRow(sides, rows, "b")}
    AND ${signature(sides, rows.stable, "b")} IN (SELECT signature FROM temp.${temp}_groups WHERE ${CHANGED_BY_BOTH})`;
  conflicts.addAll({ table: base, side: "base", alias: "b", from }, "random_rows", message);
}
