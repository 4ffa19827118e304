// The tables behind a virtual table whose module we lack, such as sqlite-vec. Only that module knows how their rows
// depend on each other, so they are one unit: either ours gets all of theirs' changes to them, or it is a conflict.
import type { Connection } from "../connection.ts";
import { cellOf } from "../rows/pair.ts";
import { fold, selectNumber } from "../sql.ts";
import { type Catalog, findOwner, findTable, matchKey, type SchemaName, sameCells } from "./sides.ts";

export interface Unit {
  /** The virtual table. */
  name: string;
  tables: string[];
}

/** `take`: only theirs changed it. `same`: ours already equals theirs. */
export type UnitVerdict = "take" | "same" | "conflict";

/** The units in theirs that have a table among `changed`. */
export function findUnits(catalog: Catalog, changed: string[]): Unit[] {
  const owners = new Set(changed.flatMap((name) => findOwner(catalog, "theirs", name) ?? []));
  const names = [...(catalog.get("theirs")?.values() ?? [])].map(({ name }) => name);
  return [...owners].map((owner) => ({
    name: owner.name,
    tables: names.filter((name) => findOwner(catalog, "theirs", name) === owner),
  }));
}

export function judgeUnit(db: Connection, catalog: Catalog, unit: Unit): UnitVerdict {
  const definition = (schema: SchemaName): string | undefined => catalog.get(schema)?.get(fold(unit.name))?.sql;
  if (definition("main") !== definition("theirs")) return "conflict";
  const oursIsLike = (schema: SchemaName): boolean =>
    unit.tables.every((name) => hasSameRows(db, catalog, schema, name));
  if (oursIsLike("base")) return "take";
  return oursIsLike("theirs") ? "same" : "conflict";
}

function hasSameRows(db: Connection, catalog: Catalog, schema: SchemaName, name: string): boolean {
  const [ours, other] = [findTable(db, catalog, "main", name), findTable(db, catalog, schema, name)];
  if (!ours || !other || ours.sql !== other.sql) return false;
  const count = (from: string): number => selectNumber(db, `SELECT count(*) FROM ${from}`);
  const rows = count(ours.ref);
  const match = `${matchKey(other, "x", (part) => cellOf("o", { name: part }))}
    AND ${sameCells(ours.columns, "o", "x")}`;
  return rows === count(other.ref) && rows === count(`${ours.ref} AS o CROSS JOIN ${other.ref} AS x ON ${match}`);
}
