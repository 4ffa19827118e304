// Rows matched by primary key. One pass counts; the passes for samples stop as soon as they have enough.
import type { RowSample, SampleInContext } from "../../protocol/diff.ts";
import type { Table } from "../schema.ts";
import { allOf, selectEach } from "../sql.ts";
import { longValuesSql, rowContext } from "./context.ts";
import { editCounter } from "./edits.ts";
import {
  type Alias,
  type Context,
  cellOf,
  keyColumns,
  keyLookup,
  keyOf,
  type Pair,
  type Run,
  type Source,
  sameRow,
  type Window,
  windowSql,
} from "./pair.ts";
import { type Cell, decodeCells, encodeCells, type JsonRow, LEFT_OUT, toJson, toRow } from "./values.ts";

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
  window: Window,
): Iterable<RowSample> {
  const cells = encodeCells(table.columns.map((column) => cellOf(alias, column)));
  const rows = selectEach<{ encoded: string }>(
    db,
    `SELECT ${cells} AS encoded FROM ${from} WHERE ${condition} ${orderBy} ${windowSql(window)}`,
  );
  return rows.map(({ encoded }) => {
    const row = toRow(encoded, table.columns, encoding);
    return wholeRowSample(alias, keyOf(table, row), row);
  });
}

export function wholeRowSample(alias: Alias, key: JsonRow, row: JsonRow): RowSample {
  if (alias === "a") return { op: "insert", key, before: null, after: row };
  return { op: "delete", key, before: row, after: null };
}

/** Compares the rows with no NULL in their key. `unkeyedGrowth` is the net number of other rows gained. */
export function compareByKey(pair: Pair, unkeyedGrowth: number): Run[] {
  const { db, before, after, scope } = pair;
  const findOld = keyLookup(before, "b", (name) => cellOf("a", { name }));
  const findNew = keyLookup(after, "a", (name) => cellOf("b", { name }));
  const isNew = `${cellOf("b", before.key[0] ?? { name: "" })} IS NULL`;
  const counter = pair.edits && editCounter(pair, `NOT ${isNew}`);
  // The lookup has compared the key already.
  const key = keyColumns(after);
  const isSame = sameRow({ ...pair, compared: pair.compared.filter(({ column }) => !key.includes(column)) });
  using counting = db.prepare(
    `SELECT ${["count(*)", `count(*) FILTER (WHERE ${isNew})`, ...(counter?.terms ?? [])]}
     FROM ${scope.a.from} LEFT JOIN ${before.ref} AS b ON ${findOld}
     WHERE ${hasWholeKey(after, "a")} AND (${isNew} OR NOT ${isSame})`,
  );
  const [changed, inserted, ...edits] = counting.values()[0] as [number, number, ...unknown[]];
  if (counter) pair.edits?.set(after.name, counter.read(edits));
  const updated = changed - inserted;
  const deleted = scope.rowsBefore + inserted + unkeyedGrowth - scope.rowsAfter;

  const onlyIn = (table: Table, alias: Alias, other: string): Run["read"] => {
    const condition = `${hasWholeKey(table, alias)} AND NOT EXISTS (SELECT 1 FROM ${other})`;
    return (window) => sampleRows(pair, table, alias, scope[alias], condition, window);
  };
  return [
    { op: "insert", count: inserted, read: onlyIn(after, "a", `${before.ref} AS b WHERE ${findOld}`) },
    { op: "update", count: updated, read: (window) => sampleUpdates(pair, findOld, window) },
    { op: "delete", count: deleted, read: onlyIn(before, "b", `${after.ref} AS a WHERE ${findNew}`) },
  ];
}

function sampleUpdates(pair: Pair, findOld: string, window: Window): Iterable<RowSample> {
  const { db, before, after, scope, compared, encoding, withContext } = pair;
  const longValues = withContext ? longValuesSql(pair) : [];
  const key = keyColumns(after);
  const same = compared.map((entry) => entry.same);
  const [oldValues, newValues] = [
    compared.map(({ old }) => (old ? cellOf("b", old) : "NULL")),
    compared.map(({ column }) => cellOf("a", column)),
  ];
  // Only the context shows unchanged cells, and it needs them once.
  const rows = selectEach<Record<"key" | "old" | "new", string>>(
    db,
    `SELECT ${encodeCells(key.map((column) => cellOf("a", column)))} AS key,
       ${encodeCells(oldValues, same)} AS old,
       ${encodeCells(newValues, withContext ? [] : same)} AS new ${longValues.map((sql) => `, ${sql}`).join("")}
     FROM ${scope.a.from} CROSS JOIN ${before.ref} AS b ON ${findOld}
     WHERE NOT ${sameRow(pair)} ${scope.a.orderBy} ${windowSql(window)}`,
  );
  return rows.map((row): SampleInContext => {
    const [olds, news] = [decodeCells(row.old), decodeCells(row.new)];
    const cells = compared.map(({ column, old }, at) => {
      return { column, old, was: olds[at] as Cell, is: news[at] as Cell, isSame: olds[at] === LEFT_OUT };
    });
    const changed = cells.filter(({ isSame }) => !isSame);
    const oldCells = changed.flatMap(({ column, old, was, is }) =>
      old ? [[column.name, toJson(was, old, encoding, is)]] : [],
    );
    const newCells = changed.map(({ column, was, is }) => [column.name, toJson(is, column, encoding, was)]);
    return {
      op: "update",
      key: toRow(row.key, key, encoding),
      before: Object.fromEntries(oldCells),
      after: Object.fromEntries(newCells),
      ...(withContext && { context: rowContext(pair, cells, row) }),
    };
  });
}
