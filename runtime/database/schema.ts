// What a database's schema holds, as plain data.
import type { Connection } from "./connection.ts";
import { fold, quote, selectAll } from "./sql.ts";
import { describeVirtualTable, type VirtualTable } from "./virtual.ts";

export interface SchemaObject {
  type: "table" | "index" | "view" | "trigger";
  name: string;
  /** The table that an index or trigger is on; otherwise the object's own name. */
  table: string;
  sql: string;
  rootPage: number;
  virtual?: VirtualTable | undefined;
  /** `internal` is SQLite's own (`sqlite_*`); `shadow` holds a full-text or R-tree table's data. */
  role: "user" | "shadow" | "internal";
}

export type Affinity = "INTEGER" | "TEXT" | "BLOB" | "REAL" | "NUMERIC";

export interface Column {
  name: string;
  type: string;
  affinity: Affinity;
  notNull: boolean;
  /** SQL text, without the parentheses around an expression. */
  defaultSql: string | null;
  generated: false | "virtual" | "stored";
}

export interface KeyPart {
  name: string;
  collation: string;
  descending: boolean;
}

export interface Table extends SchemaObject {
  /** The schema-qualified name, ready for SQL. */
  ref: string;
  columns: Column[];
  /** The declared primary key; empty if there is none. */
  key: KeyPart[];
  /** Whether the key is the rowid under another name. */
  keyIsRowid: boolean;
  withoutRowid: boolean;
  /** A name for the rowid, ready for SQL, if there is a rowid and columns have not taken all its names. */
  rowid: string | undefined;
}

/** Every object that has SQL, in the order of creation. */
export function readObjects(db: Connection, schema = "main"): SchemaObject[] {
  const objects = selectAll<SchemaObject>(
    db,
    `SELECT lower(type) AS type, CAST(name AS TEXT) AS name, CAST(tbl_name AS TEXT) AS "table",
       CAST(sql AS TEXT) AS sql, rootpage AS rootPage
     FROM ${quote(schema)}.sqlite_master WHERE sql IS NOT NULL ORDER BY rowid`,
  );
  for (const object of objects) {
    if (object.type === "table" && !object.rootPage) object.virtual = describeVirtualTable(object.name, object.sql);
  }
  const shadows = new Set(objects.flatMap((object) => object.virtual?.shadows ?? []).map(fold));
  for (const object of objects) {
    const isShadow = object.type === "table" && !object.virtual && shadows.has(fold(object.name));
    object.role = fold(object.name).startsWith("sqlite_") ? "internal" : isShadow ? "shadow" : "user";
  }
  return objects;
}

/** The tables among `objects`, of every role, by folded name. */
export function tablesByName(objects: SchemaObject[]): Map<string, SchemaObject> {
  return new Map(objects.filter(({ type }) => type === "table").map((table) => [fold(table.name), table]));
}

/** https://sqlite.org/datatype3.html#determination_of_column_affinity */
function affinityOf(type: string, isStrict: () => boolean): Affinity {
  if (/INT/i.test(type)) return "INTEGER";
  if (/CHAR|CLOB|TEXT/i.test(type)) return "TEXT";
  if (type === "" || /BLOB/i.test(type) || (/^ANY$/i.test(type) && isStrict())) return "BLOB";
  return /REAL|FLOA|DOUB/i.test(type) ? "REAL" : "NUMERIC";
}

interface ColumnRow {
  name: string;
  type: string;
  notnull: number;
  dflt_value: string | null;
  pk: number;
  hidden: number;
}

interface IndexColumnRow {
  cid: number;
  name: string;
  coll: string;
  desc: number;
  key: number;
}

/** Runs a pragma on one object. The `pragma_*` functions would not do: a table can take their names. */
export function pragmaRows<Row>(db: Connection, schema: string, pragma: string, name: string): Row[] {
  return selectAll<Row>(db, `PRAGMA ${quote(schema)}.${pragma}(${quote(name)})`);
}

/** Throws for a virtual table whose module is missing. */
export function readTable(db: Connection, object: SchemaObject, schema = "main"): Table {
  const pragma = <Row>(name: string, subject = object.name): Row[] => pragmaRows<Row>(db, schema, name, subject);
  const isStrict = (): boolean => pragma<{ strict: number }>("table_list")[0]?.strict === 1;
  const all = pragma<ColumnRow>("table_xinfo");
  const rows = all.filter(({ hidden }) => hidden !== 1);
  const columns = rows.map(
    (row): Column => ({
      name: row.name,
      type: row.type,
      affinity: affinityOf(row.type, isStrict),
      notNull: row.notnull === 1,
      defaultSql: row.dflt_value,
      generated: row.hidden === 2 ? "virtual" : row.hidden === 3 && "stored",
    }),
  );
  const index = pragma<{ name: string; origin: string }>("index_list").find(({ origin }) => origin === "pk");
  const indexed = index ? pragma<IndexColumnRow>("index_xinfo", index.name) : [];
  const alias = index ? undefined : object.virtual?.kind === "rtree" ? rows[0] : rows.find(({ pk }) => pk > 0);
  const key = alias
    ? [{ name: alias.name, collation: "BINARY", descending: false }]
    : indexed.filter((part) => part.key).map(({ name, coll, desc }) => ({ name, collation: coll, descending: !!desc }));
  const withoutRowid = index !== undefined && !indexed.some(({ cid }) => cid === -1);
  const freeName = ["rowid", "_rowid_", "oid"].find((name) => !all.some((column) => fold(column.name) === name));
  const rowid = withoutRowid ? undefined : alias ? quote(alias.name) : freeName;
  const ref = `${quote(schema)}.${quote(object.name)}`;
  return { ...object, ref, columns, key, keyIsRowid: alias !== undefined, withoutRowid, rowid };
}

/** A cache by name: searching the list for each column would be quadratic on a wide table. */
const columnsByName = new WeakMap<Column[], Map<string, Column>>();

export function findColumn({ columns }: Table, name: string): Column | undefined {
  const byName = columnsByName.get(columns) ?? new Map(columns.map((column) => [fold(column.name), column]));
  columnsByName.set(columns, byName);
  return byName.get(fold(name));
}

/** Whether rows of the two can be matched by key: both have one, on the same columns. */
export function haveSameKey(one: Table, other: Table): boolean {
  const names = ({ key }: Table): string => JSON.stringify(key.map(({ name }) => fold(name)).sort());
  return one.key.length > 0 && names(one) === names(other);
}
