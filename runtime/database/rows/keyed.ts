// Rows matched by primary key. One pass counts; the passes for samples stop as soon as they have enough.
import type { RowSample } from "../../protocol/diff.ts";
import type { Table } from "../schema.ts";
import { allOf, joinTerms, selectAll, selectColumn } from "../sql.ts";
import {
  type Alias,
  type Context,
  cellOf,
  type Found,
  keyColumns,
  keyLookup,
  keyOf,
  type Pair,
  type Source,
  sameRow,
} from "./pair.ts";
import { type Cell, decodeCells, encodeCells, type JsonRow, toJson, toRow } from "./values.ts";

export function hasWholeKey(table: Table, alias: Alias): string {
  return allOf(table.keyIsRowid ? [] : table.key.map((part) => `${cellOf(alias, part)} IS NOT NULL`));
}

/** The rows of `source` that meet `condition`, as samples of an insert (for `a`) or a delete (for `b`). */
export function sampleRows(
  { db, encoding }: Context,
  table: Table,
  alias: Alias,
  { from, orderBy }: Source,
  condition: string,
  limit: number,
): RowSample[] {
  if (limit === 0) return [];
  const cells = encodeCells(table.columns.map((column) => cellOf(alias, column)));
  const rows = selectColumn<string>(db, `SELECT ${cells} FROM ${from} WHERE ${condition} ${orderBy} LIMIT ${limit}`);
  return rows.map((encoded) => {
    const row = toRow(encoded, table.columns, encoding);
    return wholeRowSample(alias, keyOf(table, row), row);
  });
}

export function wholeRowSample(alias: Alias, key: JsonRow, row: JsonRow): RowSample {
  if (alias === "a") return { op: "insert", key, before: null, after: row };
  return { op: "delete", key, before: row, after: null };
}

/** Compares the rows with no NULL in their key. `unkeyedGrowth` is the net number of other rows gained. */
export function compareByKey(pair: Pair, unkeyedGrowth: number): Found {
  const { db, before, after, scope, samples } = pair;
  const findOld = keyLookup(before, "b", (name) => cellOf("a", { name }));
  const findNew = keyLookup(after, "a", (name) => cellOf("b", { name }));
  const isNew = `${cellOf("b", before.key[0] ?? { name: "" })} IS NULL`;
  const [counts] = selectAll<{ changed: number; inserted: number }>(
    db,
    `SELECT count(*) AS changed, total(${isNew}) AS inserted
     FROM ${scope.a.from} LEFT JOIN ${before.ref} AS b ON ${findOld}
     WHERE ${hasWholeKey(after, "a")} AND (${isNew} OR NOT ${sameRow(pair)})`,
  );
  const { changed = 0, inserted = 0 } = counts ?? {};
  const updated = changed - inserted;
  const deleted = scope.rowsBefore + inserted + unkeyedGrowth - scope.rowsAfter;

  const onlyIn = (table: Table, alias: Alias, other: string, count: number): RowSample[] => {
    const condition = `${hasWholeKey(table, alias)} AND NOT EXISTS (SELECT 1 FROM ${other})`;
    return sampleRows(pair, table, alias, scope[alias], condition, Math.max(0, Math.min(samples, count)));
  };
  const found = [
    ...onlyIn(after, "a", `${before.ref} AS b WHERE ${findOld}`, inserted),
    ...sampleUpdates(pair, findOld, Math.min(samples, updated)),
    ...onlyIn(before, "b", `${after.ref} AS a WHERE ${findNew}`, deleted),
  ];
  return { inserted, updated, deleted, samples: found };
}

function sampleUpdates(pair: Pair, findOld: string, limit: number): RowSample[] {
  if (limit === 0) return [];
  const { db, before, after, scope, compared, encoding } = pair;
  const key = keyColumns(after);
  const rows = selectAll<Record<"key" | "old" | "new" | "same", string>>(
    db,
    `SELECT ${encodeCells(key.map((column) => cellOf("a", column)))} AS key,
       ${encodeCells(compared.map(({ old }) => (old ? cellOf("b", old) : "NULL")))} AS old,
       ${encodeCells(compared.map(({ column }) => cellOf("a", column)))} AS new,
       '' || ${joinTerms(
         compared.map(({ same }) => same),
         "||",
         "''",
       )} AS same
     FROM ${scope.a.from} CROSS JOIN ${before.ref} AS b ON ${findOld}
     WHERE NOT ${sameRow(pair)} ${scope.a.orderBy} LIMIT ${limit}`,
  );
  return rows.map((row): RowSample => {
    const [olds, news] = [decodeCells(row.old), decodeCells(row.new)];
    const changed = compared
      .map((entry, at) => ({ ...entry, was: olds[at] as Cell, is: news[at] as Cell }))
      .filter((_, at) => row.same[at] === "0");
    const oldCells = changed.flatMap(({ column, old, was, is }) =>
      old ? [[column.name, toJson(was, old, encoding, is)]] : [],
    );
    const newCells = changed.map(({ column, was, is }) => [column.name, toJson(is, column, encoding, was)]);
    return {
      op: "update",
      key: toRow(row.key, key, encoding),
      before: Object.fromEntries(oldCells),
      after: Object.fromEntries(newCells),
    };
  });
}
