// The two versions of a table, and the SQL that both kinds of comparison share.
// In every statement, `a` is a row after and `b` a row before.

import type { RowSample } from "../../protocol/diff.ts";
import type { Connection } from "../connection.ts";
import { type Column, findColumn, type Table } from "../schema.ts";
import { allOf, quote } from "../sql.ts";
import { prepareDefault } from "./defaults.ts";
import { sameValue } from "./values.ts";

export type Alias = "a" | "b";

export interface Context {
  db: Connection;
  /** Sample rows wanted for each table. */
  samples: number;
  encoding: string;
  /** Whether each update comes with its `context`. */
  withContext?: boolean | undefined;
  /** Takes the changed rows in place of the samples. */
  listing?: Listing | undefined;
  /** If set, gets the edits of each table whose rows are matched by key, under its later name. */
  edits?: Map<string, Edits> | undefined;
}

/**
 * What happened to a column in the rows that both sides have. A number counts the values that became another of the same
 * type, and then all other edits filled in a NULL. `mixed` means that some value was cleared or changed its type.
 */
export type Edit = number | "mixed";

/** By the column's later name. A column that both sides have, and that is not listed, is as it was. */
export type Edits = Map<string, Edit>;

/** A request for the changed rows of one table, however many there are. */
export interface Listing {
  /** Asked of each table, by the name that the diff shows, before it is compared. */
  wants(table: string): boolean;
  /** Only the rows whose key matches this are compared. */
  key?: string | undefined;
  /** Whether each update comes with its `context`. */
  withContext?: boolean | undefined;
  /** Called while the databases are open, and again if the read has to be repeated. */
  take(runs: Run[], tables: Table[]): void;
}

/** Some rows of a table: a FROM clause that gives them the alias, and the order in which they are stored. */
export interface Source {
  from: string;
  orderBy: string;
}

/** Where to look. Every row that it leaves out is the same on both sides. */
export interface Scope {
  a: Source;
  b: Source;
  rowsBefore: number;
  rowsAfter: number;
}

export interface Pair extends Context {
  before: Table;
  after: Table;
  scope: Scope;
  /** The columns of `after` that count, each with SQL for "unchanged from `b` to `a`". */
  compared: { column: Column; old: Column | undefined; same: string }[];
}

/** Changed rows of one kind. They are counted at once, and read only when they are asked for. */
export interface Run {
  op: RowSample["op"];
  count: number;
  read(window: Window): Iterable<RowSample>;
}

export interface Window {
  offset: number;
  limit: number;
}

export const windowSql = ({ offset, limit }: Window): string => `LIMIT ${limit} OFFSET ${offset}`;

export const cellOf = (alias: string, { name }: { name: string }): string => `${alias}.${quote(name)}`;

export function storageOrder(table: Table, alias: Alias): string {
  if (table.rowid) return `ORDER BY ${alias}.${table.rowid}`;
  if (!table.withoutRowid) return "";
  const parts = table.key.map(
    (part) => `${cellOf(alias, part)} COLLATE ${quote(part.collation)} ${part.descending ? "DESC" : "ASC"}`,
  );
  return `ORDER BY ${parts.join(", ")}`;
}

export function wholeTable(table: Table, alias: Alias): Source {
  return { from: `${table.ref} AS ${alias} NOT INDEXED`, orderBy: storageOrder(table, alias) };
}

/** A virtual table may return values that don't match its declared affinity. */
export function commonAffinity(one: Table, other: Table, name: string): Column["affinity"] | undefined {
  const affinity = findColumn(one, name)?.affinity;
  return !one.virtual && !other.virtual && affinity === findColumn(other, name)?.affinity ? affinity : undefined;
}

export function makePair(context: Context, before: Table, after: Table, scope: Scope): Pair {
  const compared = after.columns.flatMap((column, position): Pair["compared"] => {
    const old = findColumn(before, column.name);
    const value = cellOf("a", column);
    // A new generated column has no default, and holds nothing that the other columns don't.
    if (!old && column.generated) return [];
    if (!old) return [{ column, old, same: prepareDefault(context.db, column, `default_${position}`)(value) }];
    // ADD COLUMN gives older rows their default without quite applying the affinity.
    const plain = old.defaultSql === null && column.defaultSql === null;
    const affinity = plain ? commonAffinity(before, after, column.name) : undefined;
    return [{ column, old, same: sameValue(value, cellOf("b", old), affinity) }];
  });
  return { ...context, before, after, scope, compared };
}

export const sameRow = ({ compared }: Pair): string => allOf(compared.map(({ same }) => same));

/** SQL that finds the row of `table` whose key is exactly what `keyValue` gives, in a way that its index serves. */
export function keyLookup(table: Table, alias: string, keyValue: (name: string) => string): string {
  return allOf(
    table.key.map((part) => {
      const [own, wanted] = [cellOf(alias, part), keyValue(part.name)];
      if (table.keyIsRowid) return `${own} = +${wanted} AND typeof(${wanted}) = 'integer'`;
      return `${own} = +${wanted} COLLATE ${quote(part.collation)} AND ${sameValue(own, wanted)}`;
    }),
  );
}

export function keyColumns(table: Table): Column[] {
  return table.key.flatMap(({ name }) => findColumn(table, name) ?? []);
}

export function keyOf(table: Table, row: RowSample["key"]): RowSample["key"] {
  return Object.fromEntries(table.key.map(({ name }) => [name, row[name] ?? null]));
}

export function keyMayBeNull(table: Table): boolean {
  return !table.keyIsRowid && !table.withoutRowid && keyColumns(table).some(({ notNull }) => !notNull);
}
