// The versions of one table in a merge. In every statement `b` is a row of the base, `t` of theirs, `o` of ours,
// and `p` of the table's plan.
import type { Connection } from "../connection.ts";
import { cellOf, keyLookup } from "../rows/pair.ts";
import { sameValue } from "../rows/values.ts";
import {
  type Column,
  findColumn,
  haveSameKey,
  readObjects,
  readTable,
  type SchemaObject,
  type Table,
  tablesByName,
} from "../schema.ts";
import { allOf, fold, quote } from "../sql.ts";

export type SchemaName = "main" | "base" | "theirs" | "old_base" | "old_ours";
export type Catalog = Map<SchemaName, Map<string, SchemaObject>>;

export interface Sides {
  db: Connection;
  name: string;
  base: Table;
  theirs: Table;
  ours: Table;
  /** Before the migrations; a side is undefined if they made the table. */
  unmigrated: { base: Table | undefined; ours: Table | undefined } | undefined;
  /** The columns that all three have and that can be written, those of the key included. */
  columns: Column[];
  keyed: boolean;
  /** The start of the names of this table's temporary tables. */
  temp: string;
}

export function readCatalog(db: Connection, schemas: SchemaName[]): Catalog {
  return new Map(schemas.map((schema) => [schema, tablesByName(readObjects(db, schema))]));
}

/** A full-text table's rowid is what ties it to other tables, so here it is the key. */
export function findTable(db: Connection, catalog: Catalog, schema: SchemaName, name: string): Table | undefined {
  const object = catalog.get(schema)?.get(fold(name));
  const table = object && readTable(db, object, schema);
  if (!table?.virtual || table.keyIsRowid || !table.rowid) return table;
  const rowid: Column = {
    name: table.rowid,
    type: "",
    affinity: "INTEGER",
    notNull: true,
    defaultSql: null,
    generated: false,
  };
  const key = [{ name: rowid.name, collation: "BINARY", descending: false }];
  return { ...table, columns: [rowid, ...table.columns], key, keyIsRowid: true };
}

export function readSides(db: Connection, catalog: Catalog, theirs: Table, ours: Table, number: number): Sides {
  const { name } = ours;
  const temp = `merge_${number}`;
  const base = findTable(db, catalog, "base", name) ?? emptyLike(db, theirs, `temp.${temp}_empty`);
  const columns = ours.columns.filter((column) =>
    [ours, theirs, base].every((table) => findColumn(table, column.name)?.generated === false),
  );
  const older = (schema: SchemaName): Table | undefined => findTable(db, catalog, schema, name);
  const [oldBase, oldOurs] = [older("old_base"), older("old_ours")];
  // A new table may be an old one renamed, whose rows are then not the migration's own.
  const mayBeRenamed =
    !oldBase && [...(catalog.get("old_base")?.keys() ?? [])].some((old) => !catalog.get("base")?.has(old));
  const traceable =
    catalog.has("old_base") && !mayBeRenamed && [oldBase, oldOurs].every((table) => !table || haveSameKey(table, ours));
  const unmigrated = traceable ? { base: oldBase, ours: oldOurs } : undefined;
  const keyed = haveSameKey(ours, theirs) && haveSameKey(ours, base);
  return { db, name, base, theirs, ours, unmigrated, columns, keyed, temp };
}

function emptyLike(db: Connection, table: Table, ref: string): Table {
  db.run(`CREATE TABLE ${ref} (${table.columns.map(({ name }) => quote(name))})`);
  return { ...table, ref };
}

/** SQL that finds the row of `table` with the key of the row `other`. */
export function sameKeyAs(table: Table, alias: string, other: string): string {
  return keyLookup(table, alias, (name) => cellOf(other, { name }));
}

/** The plan's column for a part of the key. */
export function planKey({ ours }: Sides, name: string): string {
  return `k${ours.key.findIndex((part) => fold(part.name) === fold(name))}`;
}

export function joinOnPlan(sides: Sides, table: Table, alias: string): string {
  return `LEFT JOIN ${table.ref} AS ${alias} ON ${keyLookup(table, alias, (name) => `p.${planKey(sides, name)}`)}`;
}

/** SQL for whether an outer join found a row. */
export function present({ ours }: Sides, alias: string): string {
  return `(${cellOf(alias, ours.key[0] ?? { name: "" })} IS NOT NULL)`;
}

export function sameCell(one: string, other: string, column: Column): string {
  return sameValue(cellOf(one, column), cellOf(other, column));
}

export function sameCells({ columns }: Sides, one: string, other: string): string {
  return allOf(columns.map((column) => sameCell(one, other, column)));
}

export function wholeKey({ ours, keyed }: Sides, alias: string): string {
  return keyed ? allOf(ours.key.map((part) => `${cellOf(alias, part)} IS NOT NULL`)) : "0";
}
