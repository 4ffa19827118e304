// The two versions of a database on one connection, and the SQL that all checks for loss share.
// In every statement, `b` is a row before the change and `a` a row after it.
import type { Connection } from "../connection.ts";
import { defaultExpression } from "../rows/defaults.ts";
import type { Edits } from "../rows/pair.ts";
import { type Column, findColumn, readObjects, readTable, type SchemaObject, type Table } from "../schema.ts";
import { fold, selectNumber } from "../sql.ts";
import type { LossScope, Rename } from "./types.ts";

/** The schema under which the earlier version is attached. The later one is `main`. */
export const BEFORE = "before";

export interface Versions {
  db: Connection;
  /** The tables that hold the app's data, by folded name. */
  old: Map<string, Table>;
  now: Map<string, Table>;
  /** Whether a table of `now` is new, or may have been written. */
  isWritten(table: Table): boolean;
  /** Whether a table of `now` is known to have all its rows as they were. It may have gained others. */
  keptItsRows(table: Table): boolean;
  countRows(table: Table): number;
  /** What a table of `now` was before the change. Undefined for a new one. */
  originOf(table: Table): Origin | undefined;
  /** Undefined if any row may. The result is valid until the next call. */
  rowsThatMayDiffer(old: Table, now: Table): Suspects | undefined;
  /** Undefined unless a diff has paired these rows already. */
  measuredEdits(old: Table, now: Table): MeasuredEdits | undefined;
}

export interface Origin {
  table: Table;
  /** The old column behind the one that has this name now. */
  column(name: string): Column | undefined;
}

export interface MeasuredEdits {
  /** The old rows whose key is gone, and the others. */
  missing: number;
  paired: number;
  columns: Edits;
}

/** FROM clauses for some rows of each version of a table. All other rows are the same in both. */
export type Suspects = Record<"b" | "a", string>;

export function readVersions(db: Connection, scope: LossScope, schemas = { old: BEFORE, now: "main" }): Versions {
  const [old, now] = [dataTables(db, schemas.old, scope), dataTables(db, schemas.now, scope)];
  const isWritten = ({ name }: Table): boolean => !old.has(fold(name)) || scope.mayHaveChanged(name);
  const counts = new Map<Table, number>();
  return {
    db,
    old,
    now,
    isWritten,
    originOf: (table) => findOrigin(old, table, []),
    keptItsRows: (table) => !isWritten(table),
    rowsThatMayDiffer: () => undefined,
    measuredEdits: () => undefined,
    countRows(table) {
      // An index may need a collation that only the app has.
      if (!counts.has(table)) counts.set(table, selectNumber(db, `SELECT count(*) FROM ${table.ref} NOT INDEXED`));
      return counts.get(table) ?? 0;
    },
  };
}

/** The same versions, in which a renamed table or column is traced to its old name. */
export function withRenames(versions: Versions, renames: Rename[]): Versions {
  return { ...versions, originOf: (table) => findOrigin(versions.old, table, renames) };
}

function findOrigin(old: Versions["old"], now: Table, renames: Rename[]): Origin | undefined {
  const formerName = (among: Rename[], name: string): string =>
    among.find(({ to }) => fold(to) === fold(name))?.from ?? name;
  const ofTables = renames.filter(({ kind }) => kind === "table");
  const table = old.get(fold(formerName(ofTables, now.name)));
  if (!table) return undefined;
  const ofColumns = renames.filter((rename) => rename.kind === "column" && rename.table === table.name);
  return { table, column: (name) => findColumn(table, formerName(ofColumns, name)) };
}

function dataTables(db: Connection, schema: string, { isBookkeeping }: LossScope): Map<string, Table> {
  const tables = readObjects(db, schema).filter((object) => holdsData(object) && !isBookkeeping(object.name));
  return new Map(tables.map((object) => [fold(object.name), readTable(db, object, schema)]));
}

/** A virtual table whose module is missing can't be read, but the plain tables behind it can. */
function holdsData({ type, role, virtual }: SchemaObject): boolean {
  if (type !== "table" || role !== "user") return false;
  return !virtual || (virtual.content === undefined && virtual.kind !== "derived" && virtual.kind !== "foreign");
}

/** Whether the definition is as it was, or has only had text put in at one place, as ADD COLUMN does. */
export function wasOnlyExtended({ sql: old }: Table, { sql: now }: Table): boolean {
  let shared = 0;
  while (shared < old.length && old[shared] === now[shared]) shared++;
  return now.length >= old.length && now.endsWith(old.slice(shared));
}

/** SQL for a value in a form that a change of type leaves alone: 1, 1.0 and '1' give the same bytes. */
export function untyped(value: string): string {
  const whole = `CAST(${value} AS INTEGER)`;
  return `CAST(CASE WHEN typeof(${value}) = 'real' AND +${value} = ${whole} COLLATE BINARY THEN ${whole} ELSE ${value} END AS BLOB) COLLATE BINARY`;
}

/** SQL that is true if the two mean the same, whatever their types. It is never NULL. */
export function alike(one: string, other: string): string {
  const ways = [
    `+${one} IS +${other} COLLATE BINARY`,
    `(typeof(${one}) != typeof(${other}) AND (CAST(${one} AS BLOB) IS CAST(${other} AS BLOB) COLLATE BINARY OR ${untyped(one)} IS ${untyped(other)}))`,
  ];
  return `(${ways.join(" OR ")})`;
}

/** SQL for a column's default. One that calls a function is left out: the function may be the app's own. */
export function constantDefault(column: Column): string | undefined {
  const isConstant = column.defaultSql !== null && !/^[^'"]*\w\s*\(/.test(column.defaultSql);
  return isConstant ? defaultExpression(column) : undefined;
}

export const exists = (db: Connection, query: string): boolean => selectNumber(db, `SELECT EXISTS (${query})`) === 1;

/** SQLite takes at most 2,000 aggregates in one statement. */
const MAX_AGGREGATES = 1800;

/** Works out the named aggregates of each item, all in one pass over `from` unless there are too many for SQLite. */
export function aggregate<Item, Name extends string>(
  db: Connection,
  from: string,
  items: Item[],
  termsOf: (item: Item) => Record<Name, string>,
): Record<Name, number>[] {
  const terms = items.map((item) => Object.entries<string>(termsOf(item)));
  const pending = terms.flat().map(([, sql]) => sql);
  const results: unknown[] = [];
  while (pending.length > 0) {
    // A term such as `min(x) = max(x)` holds two aggregates.
    using statement = db.prepare(`SELECT ${pending.splice(0, MAX_AGGREGATES / 2)} FROM ${from}`);
    results.push(...(statement.values()[0] ?? []));
  }
  let next = 0;
  const named = terms.map((own) => Object.fromEntries(own.map(([name]) => [name, Number(results[next++] ?? 0)])));
  return named as Record<Name, number>[];
}

export const countWhere = (condition: string): string => `count(*) FILTER (WHERE ${condition})`;
