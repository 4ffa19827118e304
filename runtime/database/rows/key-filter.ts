// Narrows a comparison to the rows whose key matches what a user typed. Both sides leave out the
// same keys, so the comparison itself needs to know nothing of the filter.
import { type Column, findColumn, haveSameKey, type Table } from "../schema.ts";
import { allOf, anyOf, literal, selectNumber } from "../sql.ts";
import { type Alias, type Context, cellOf, keyColumns, type Pair, type Source } from "./pair.ts";

interface Side {
  source: Source;
  count: number;
}

/** For a table that only one side has. */
export function sideWithKey(context: Context, table: Table, alias: Alias, whole: Side): Side {
  const typed = context.listing?.key;
  if (typed === undefined) return whole;
  const isKeyed = table.key.length > 0;
  const columns = isKeyed ? keyColumns(table) : table.columns;
  return narrow(context, whole.source, condition(typed, alias, columns, isKeyed));
}

export function pairWithKey(pair: Pair): Pair {
  const typed = pair.listing?.key;
  if (typed === undefined) return pair;
  const isKeyed = haveSameKey(pair.before, pair.after);
  const shared = pair.compared.flatMap(({ column, old }) => (old ? column : []));
  const columns = isKeyed ? keyColumns(pair.after) : shared;
  const oldColumns = columns.flatMap(({ name }) => findColumn(pair.before, name) ?? []);
  const a = narrow(pair, pair.scope.a, condition(typed, "a", columns, isKeyed));
  const b = narrow(pair, pair.scope.b, condition(typed, "b", oldColumns, isKeyed));
  return { ...pair, scope: { a: a.source, b: b.source, rowsAfter: a.count, rowsBefore: b.count } };
}

function narrow({ db }: Context, { from, orderBy }: Source, matches: string): Side {
  const narrowed = `${from} CROSS JOIN (SELECT 1) ON ${matches}`;
  return { source: { from: narrowed, orderBy }, count: selectNumber(db, `SELECT count(*) FROM ${narrowed}`) };
}

/** Commas separate the values of a key with several columns. Without a key, any one column may match. */
function condition(typed: string, alias: Alias, columns: Column[], isKeyed: boolean): string {
  const cells = columns.map((column) => cellOf(alias, column));
  if (!isKeyed || cells.length === 1) return anyOf(cells.map((cell) => matches(cell, typed)));
  const parts = typed.split(",");
  const values = [...parts.slice(0, cells.length - 1), parts.slice(cells.length - 1).join(",")].slice(0, parts.length);
  return allOf(values.map((value, at) => matches(cells[at] as string, value.trim())));
}

/** Compares as text, in which a blob is its hex digits and NULL is that word. */
function matches(cell: string, typed: string): string {
  const text = `CASE typeof(${cell}) WHEN 'blob' THEN lower(hex(${cell})) WHEN 'null' THEN 'NULL' ELSE CAST(${cell} AS TEXT) END`;
  return `${text} GLOB ${literal(typed.replace(/[[?]/g, "[$&]"))}`;
}
