// Turns the pages that differ into a "scope": the rows that may have changed. This only narrows the
// search, and the rows themselves are still compared in SQL.
import type { Connection } from "../connection.ts";
import { type Alias, keyColumns, keyLookup, type Scope, type Source, storageOrder } from "../rows/pair.ts";
import type { Table } from "../schema.ts";
import { fold, quote, selectColumn, selectNumber } from "../sql.ts";
import { cellCount, keyFields, rowidOf } from "./btree.ts";
import { type ChangedPages, findChangedPages, visitPages } from "./changed.ts";
import { type PageFile, Unproven } from "./file.ts";
import { compareFiles, type KnownSame, type Twins } from "./twins.ts";

/** Undefined if the pages can't narrow the search. A scope is valid until the next call. */
export type Narrow = (before: Table, after: Table) => Scope | "unchanged" | undefined;

/** Both versions of a table, of any role; a missing one is undefined. */
export type FindTable = (name: string) => [Table | undefined, Table | undefined];

interface Files {
  db: Connection;
  twins: Twins;
  find: FindTable;
}

/** `db` must see both files, and gets the temporary tables. */
export function narrowByPages(
  db: Connection,
  old: PageFile | undefined,
  now: PageFile | undefined,
  find: FindTable,
  isKnownSame?: KnownSame,
): Narrow | undefined {
  if (!old || !now || old.pageSize !== now.pageSize || old.usableSize !== now.usableSize) return undefined;
  const files = { db, twins: compareFiles(old, now, isKnownSame), find };
  return (oldTable, newTable) => {
    try {
      return (oldTable.virtual || newTable.virtual ? narrowVirtual : narrowOrdinary)(files, oldTable, newTable);
    } catch (error) {
      if (error instanceof Unproven || error instanceof RangeError) return undefined;
      throw error;
    }
  };
}

const isUnchanged = ({ before, after }: ChangedPages): boolean => before.length + after.length === 0;

function narrowOrdinary(files: Files, before: Table, after: Table): ReturnType<Narrow> {
  const changed = findChangedPages(files.twins, before, after);
  if (isUnchanged(changed)) return "unchanged";
  return (before.withoutRowid ? scopeOfKeys : scopeOfRanges)(files, changed, before, after);
}

/** A virtual table's rows come from ordinary tables. */
function narrowVirtual(files: Files, before: Table, after: Table): ReturnType<Narrow> {
  const { virtual } = after;
  if (!virtual || virtual.kind === "foreign" || before.sql !== after.sql) return undefined;
  const changesOf = (name: string): ChangedPages => {
    const [old, now] = files.find(name);
    if (!old && !now && virtual.shadows.includes(name)) return { before: [], after: [], sharedRows: 0 };
    if (!old || !now || old.virtual || now.virtual) throw new Unproven();
    return findChangedPages(files.twins, old, now);
  };
  if (virtual.module === "fts5" && virtual.content !== "") {
    const name = virtual.content ?? `${after.name}_content`;
    const [, content] = files.find(name);
    const rowids = ['"rowid"', content?.rowid].map((rowid) => fold(rowid ?? ""));
    const takenName = content?.columns.some((column) => fold(column.name) === "rowid");
    if (!content || content.withoutRowid || takenName || !rowids.includes(fold(quote(virtual.contentRowid))))
      return undefined;
    const changed = changesOf(name);
    return isUnchanged(changed) ? "unchanged" : scopeOfRanges(files, changed, before, after);
  }
  const stores = virtual.content ? [virtual.content] : virtual.shadows;
  return stores.every((name) => isUnchanged(changesOf(name))) ? "unchanged" : undefined;
}

/** Both sides get the same rowid ranges, so the same rows are left out of both. */
function scopeOfRanges({ db, twins }: Files, changed: ChangedPages, before: Table, after: Table): Scope {
  if (!before.rowid || !after.rowid) throw new Unproven();
  const ranges: [bigint, bigint][] = [];
  const countRows = (side: "before" | "after"): number =>
    visitPages(twins[side], changed[side], (page, { follows }) => {
      const [low, high] = [rowidOf(page, 0), rowidOf(page, cellCount(page) - 1)];
      const previous = follows ? ranges.at(-1) : undefined;
      if (low > high || (previous && low <= previous[1])) throw new Unproven();
      if (previous) previous[1] = high;
      else ranges.push([low, high]);
    }) + changed.sharedRows;
  const [rowsBefore, rowsAfter] = [countRows("before"), countRows("after")];

  db.run("DROP TABLE IF EXISTS temp.ranges; CREATE TABLE temp.ranges (low INTEGER PRIMARY KEY, high INTEGER)");
  using insert = db.prepare("INSERT INTO temp.ranges VALUES (?, ?)");
  for (const [low, high] of joinOverlapping(ranges)) insert.run(low, high);
  const source = ({ ref, rowid }: Table, alias: Alias): Source => ({
    from: `temp.ranges AS r CROSS JOIN ${ref} AS ${alias} NOT INDEXED ON ${alias}.${rowid} BETWEEN r.low AND r.high`,
    orderBy: `ORDER BY r.low, ${alias}.${rowid}`,
  });
  return { a: source(after, "a"), b: source(before, "b"), rowsBefore, rowsAfter };
}

function joinOverlapping(ranges: [bigint, bigint][]): [bigint, bigint][] {
  const joined: [bigint, bigint][] = [];
  for (const range of ranges.sort(([one], [other]) => (one < other ? -1 : Number(one > other)))) {
    const last = joined.at(-1);
    if (!last || range[0] > last[1]) joined.push(range);
    else if (range[1] > last[1]) last[1] = range[1];
  }
  return joined;
}

/** For WITHOUT ROWID: each side's keys are read from its own pages. */
function scopeOfKeys({ db, twins }: Files, changed: ChangedPages, before: Table, after: Table): Scope {
  // A key's text goes back to SQLite as bytes, which it takes for UTF-8.
  if (selectColumn(db, "PRAGMA encoding")[0] !== "UTF-8") throw new Unproven();
  const list = (table: Table, alias: Alias, side: "before" | "after"): [Source, number] => {
    const key = keyColumns(table);
    const keys = `temp.keys_${alias}`;
    db.run(`DROP TABLE IF EXISTS ${keys}; CREATE TABLE ${keys} (${key.map((_, at) => `k${at}`)})`);
    const slots = key.map(({ affinity }, at) => {
      const [type, value] = [`?${2 * at + 1}`, `?${2 * at + 2}`];
      // A whole real is bound as an integer, and in a REAL column it is stored as one too.
      const isReal = affinity === "REAL" ? `${type} IN ('real', 'integer')` : `${type} = 'real'`;
      return `CASE WHEN ${type} = 'text' THEN CAST(${value} AS TEXT) WHEN ${isReal} THEN ${value} * 1.0 ELSE ${value} END`;
    });
    using insert = db.prepare(`INSERT INTO ${keys} VALUES (${slots})`);
    const rows = visitPages(twins[side], changed[side], (page) => {
      for (let index = 0; index < cellCount(page); index++) {
        insert.run(...keyFields(twins[side], page, index, key.length).flatMap(({ type, value }) => [type, value]));
      }
    });
    const lookup = keyLookup(table, alias, (name) => `k.k${table.key.findIndex((part) => part.name === name)}`);
    const from = `${keys} AS k CROSS JOIN ${table.ref} AS ${alias} ON ${lookup}`;
    if (selectNumber(db, `SELECT count(*) FROM ${from}`) !== rows) throw new Unproven();
    return [{ from, orderBy: storageOrder(table, alias) }, rows + changed.sharedRows];
  };
  const [[b, rowsBefore], [a, rowsAfter]] = [list(before, "b", "before"), list(after, "a", "after")];
  return { a, b, rowsBefore, rowsAfter };
}
