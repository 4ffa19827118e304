// The versions of one table in a merge, and the SQL that compares them. The aliases are the same in every statement:
// `b` is a row of the base, `t` of theirs, `o` of ours, `s` of the second base, `ob` and `oo` of the base and ours
// before the migrations, and `p` of the table's plan.
import type { Connection } from "../connection.ts";
import { prepareDefault } from "../rows/defaults.ts";
import { cellOf, commonAffinity, keyLookup, keyMayBeNull } from "../rows/pair.ts";
import { sameValue } from "../rows/values.ts";
import {
  type Affinity,
  type Column,
  findColumn,
  haveSameKey,
  readObjects,
  readTable,
  type SchemaObject,
  type Table,
  tablesByName,
} from "../schema.ts";
import { allOf, fold, joinTerms, quote, selectNumber } from "../sql.ts";
import { mayBeStorageOf } from "../virtual.ts";

export type SchemaName = "main" | "base" | "second_base" | "recorded" | "theirs" | "old_base" | "old_ours";
export type Catalog = Map<SchemaName, Map<string, SchemaObject>>;

export interface MergedColumn extends Column {
  /** Its affinity, if that is the same in all but the unmigrated tables. Cells are then quicker to compare. */
  common?: Affinity | undefined;
}

export interface Sides {
  db: Connection;
  name: string;
  base: Table;
  /** The second run of the migrations on the baseline. */
  second: Table | undefined;
  /** Theirs right after its migrations, if that was recorded. */
  recorded: Table | undefined;
  theirs: Table;
  ours: Table;
  /** Before the migrations, if there were any. A side is undefined if they made the table, or gave it a new key. */
  unmigrated: { base: Table | undefined; ours: Table | undefined } | undefined;
  /** The columns that all three have and that can be written, those of the key included. */
  columns: MergedColumn[];
  keyed: boolean;
  /** The start of the names of this table's temporary tables. */
  temp: string;
}

export function readCatalog(db: Connection, schemas: SchemaName[]): Catalog {
  return new Map(schemas.map((schema) => [schema, tablesByName(readObjects(db, schema))]));
}

/** The virtual table, of a module that we lack, whose data the table `name` may hold. */
export function findOwner(catalog: Catalog, schema: SchemaName, name: string): SchemaObject | undefined {
  if (catalog.get(schema)?.get(fold(name))?.virtual) return undefined;
  const tables = [...(catalog.get(schema)?.values() ?? [])];
  return tables.find((table) => table.virtual && mayBeStorageOf(name, table.name, table.virtual));
}

const knownTables = new WeakMap<SchemaObject, Table>();

/**
 * Here the rowid is the key of a full-text table, since it ties that to other tables, and of a table behind an
 * unknown module, which may look its rows up by it.
 */
export function findTable(db: Connection, catalog: Catalog, schema: SchemaName, name: string): Table | undefined {
  const object = catalog.get(schema)?.get(fold(name));
  if (!object || object.virtual?.kind === "foreign") return undefined;
  let table = knownTables.get(object);
  if (table) return table;
  table = readTable(db, object, schema);
  if (table.virtual || findOwner(catalog, schema, name)) table = keyedByRowid(table);
  knownTables.set(object, table);
  return table;
}

function keyedByRowid(table: Table): Table {
  if (table.keyIsRowid || !table.rowid) return table;
  const name = table.rowid;
  const rowid: Column = { name, type: "", affinity: "INTEGER", notNull: true, defaultSql: null, generated: false };
  const key = [{ name, collation: "BINARY", descending: false }];
  return { ...table, columns: [rowid, ...table.columns], key, keyIsRowid: true };
}

export function readSides(db: Connection, catalog: Catalog, theirs: Table, ours: Table, temp: string): Sides {
  const { name } = ours;
  const base = findTable(db, catalog, "base", name) ?? emptyLike(db, theirs, `temp.${temp}_empty`);
  const second = findTable(db, catalog, "second_base", name);
  const columns = ours.columns
    .filter((column) => [ours, theirs, base].every((table) => findColumn(table, column.name)?.generated === false))
    .map((column): MergedColumn => {
      // ADD COLUMN gives older rows their default without quite applying the affinity.
      const isAlike = (table: Table): boolean =>
        !!commonAffinity(ours, table, column.name) && findColumn(table, column.name)?.defaultSql === null;
      return { ...column, common: [ours, theirs, base, second ?? base].every(isAlike) ? column.affinity : undefined };
    });
  const keyed = haveSameKey(ours, theirs) && haveSameKey(ours, base);
  const copy = findTable(db, catalog, "recorded", name);
  const fits = copy && (!keyed || haveSameKey(copy, ours)) && columns.every((column) => findColumn(copy, column.name));
  const recorded = fits ? copy : undefined;
  const sides: Sides = { db, name, base, second, recorded, theirs, ours, unmigrated: undefined, columns, keyed, temp };
  if (!catalog.has("old_base")) return sides;
  const oldName = formerName(sides, catalog);
  const older = (schema: SchemaName): Table | undefined => {
    const table = findTable(db, catalog, schema, oldName);
    return table && (!keyed || canMatchRows(table, ours)) ? table : undefined;
  };
  return { ...sides, unmigrated: { base: older("old_base"), ours: older("old_ours") } };
}

const canMatchRows = (one: Table, other: Table): boolean =>
  haveSameKey(one, other) || (one.keyIsRowid && other.keyIsRowid);

/** A table that the migrations renamed or rebuilt under a new name shares a row with one that is gone. */
function formerName(sides: Sides, catalog: Catalog): string {
  const { db, name, base, columns, keyed } = sides;
  if (!keyed || catalog.get("old_base")?.has(fold(name))) return name;
  const gone = [...(catalog.get("old_base")?.keys() ?? [])].filter((old) => !catalog.get("base")?.has(old));
  const sharesRow = (oldName: string): boolean => {
    const old = findTable(db, catalog, "old_base", oldName);
    if (!old || !canMatchRows(old, base)) return false;
    const shared = valueColumns(sides, columns).filter((column) => findColumn(old, column.name));
    if (shared.length === 0) return old.rootPage === base.rootPage;
    const same = shared.map((column) => sameCell("ob", "b", { name: column.name }));
    const match = allOf([sameKeyAs(sides, old, "ob", "b"), ...same]);
    return exists(db, `${base.ref} AS b CROSS JOIN ${old.ref} AS ob ON ${match}`);
  };
  return gone.find(sharesRow) ?? name;
}

function emptyLike(db: Connection, table: Table, ref: string): Table {
  db.run(`CREATE TABLE ${ref} (${table.columns.map(({ name }) => quote(name))})`);
  return { ...table, ref };
}

export function exists(db: Connection, from: string): boolean {
  return selectNumber(db, `SELECT EXISTS (SELECT 1 FROM ${from})`) > 0;
}

/** Those of `columns` that are not part of the key. */
export function valueColumns({ ours }: Sides, columns: Column[]): Column[] {
  return columns.filter((column) => !ours.key.some((part) => fold(part.name) === fold(column.name)));
}

export function hasUnkeyedRows({ keyed, base, theirs, ours }: Sides): boolean {
  return !keyed || (!!ours.rowid && [base, theirs].some(keyMayBeNull));
}

/** Keys match as the table's own index matches them: under NOCASE, 'Bob' and 'bob' are one key. */
export function matchKey(table: Table, alias: string, keyValue: (name: string) => string): string {
  if (table.keyIsRowid) return keyLookup(table, alias, keyValue);
  return allOf(
    table.key.map((part) => `${cellOf(alias, part)} = +${keyValue(part.name)} COLLATE ${quote(part.collation)}`),
  );
}

/** A migration may have renamed a key of one column, so that one is matched whatever its name. */
function keyPosition({ ours }: Sides, name: string): number {
  return ours.key.length === 1 ? 0 : ours.key.findIndex((part) => fold(part.name) === fold(name));
}

/** SQL that finds the row of `table` with the key of the row `other`, which is of the base, theirs or ours. */
export function sameKeyAs(sides: Sides, table: Table, alias: string, other: string): string {
  return matchKey(table, alias, (name) => cellOf(other, sides.ours.key[keyPosition(sides, name)] ?? { name }));
}

/** The plan's column for a part of the key. */
export const planKey = (sides: Sides, name: string): string => `k${keyPosition(sides, name)}`;

export const planKeys = ({ ours }: Sides): string[] => ours.key.map((_, at) => `k${at}`);

/** Selects the key of the row `alias` under the plan's names for it. */
export function selectKey({ ours }: Sides, alias: string): string[] {
  return ours.key.map((part, at) => `+${cellOf(alias, part)} AS k${at}`);
}

export function onPlan(sides: Sides, table: Table, alias: string): string {
  return matchKey(table, alias, (name) => `p.${planKey(sides, name)}`);
}

export function joinOnPlan(sides: Sides, table: Table | undefined, alias: string): string {
  return table ? `LEFT JOIN ${table.ref} AS ${alias} ON ${onPlan(sides, table, alias)}` : "";
}

/** SQL for whether an outer join found a row of `table`. */
export function present(table: Table | undefined, alias: string): string {
  return table?.key[0] ? `(${cellOf(alias, table.key[0])} IS NOT NULL)` : "0";
}

export function sameCell(one: string, other: string, column: Pick<MergedColumn, "name" | "common">): string {
  return sameValue(cellOf(one, column), cellOf(other, column), column.common);
}

export function sameCells(columns: Column[], one: string, other: string): string {
  return allOf(columns.map((column) => sameCell(one, other, column)));
}

export function wholeKey({ ours, keyed }: Sides, alias: string): string {
  return keyed ? allOf(ours.key.map((part) => `${cellOf(alias, part)} IS NOT NULL`)) : "0";
}

/** SQL for one text that is made of `parts`. */
export const concat = (parts: string[]): string => joinTerms(["''", ...parts], "||", "''");

/** SQL for a text that is equal only for equal values. `quote` alone would cut a text at a NUL. */
export const asText = (value: string): string =>
  `iif(typeof(${value}) = 'text', 't' || hex(${value}), quote(${value}))`;

export function rowAsText(columns: { name: string }[], alias: string): string {
  return concat(columns.flatMap((column) => [asText(cellOf(alias, column)), "','"]));
}

/** SQL for: the row `o` has no value in a column that only ours has. Such a value would be lost with the row. */
export function ownColumnsUnset({ db, base, ours, temp }: Sides): string {
  const inBase = new Set(base.columns.map(({ name }) => fold(name)));
  const own = ours.columns.filter(({ name, generated }) => !generated && !inBase.has(fold(name)));
  return allOf(own.map((column, at) => prepareDefault(db, column, `${temp}_default_${at}`)(cellOf("o", column))));
}
