// Describes a schema as a set of normalized facts, such as "this table has this column", so that
// two schemas can be compared whatever the formatting and order of their SQL.
import type { Connection } from "./connection.ts";
import { readDatabase, readImmutable } from "./read.ts";
import { readObjects } from "./schema.ts";
import { SCHEMA_PRAGMAS } from "./schema-diff.ts";
import { fold, quote, selectNumber } from "./sql.ts";
import { type Description, describeObject } from "./structure/facts.ts";

export interface Fact extends Omit<Description, "name"> {
  /** For people, such as "column users.email". */
  label: string;
  /** For a fact that is dropped along with its table: the key of that table's fact. */
  table: string | undefined;
}

export type Structure = Map<string, Fact>;
export type IsBookkeeping = (table: string) => boolean;

export function readStructure(db: Connection, isBookkeeping: IsBookkeeping, schema = "main"): Structure {
  const structure: Structure = new Map();
  const add = ({ kind, name, definition, rules }: Description, table?: string): void => {
    const label = `${kind} ${name}`;
    // Two constraints may be on the same columns, and differ in the rest.
    const twin = structure.get(fold(label));
    const both = twin ? [...new Set([...twin.definition.split("; "), definition])].sort().join("; ") : definition;
    structure.set(fold(label), { kind, label, table, definition: both, rules: [...(twin?.rules ?? []), ...rules] });
  };
  for (const object of readObjects(db, schema)) {
    if (object.role !== "user" || isBookkeeping(object.table)) continue;
    for (const fact of describeObject({ db, schema }, object)) {
      add(fact, fact.kind === "table" || fact.kind === "view" ? undefined : fold(`table ${object.table}`));
    }
  }
  for (const name of SCHEMA_PRAGMAS) {
    add({ kind: "pragma", name, definition: String(selectNumber(db, `PRAGMA ${quote(schema)}.${name}`)), rules: [] });
  }
  return structure;
}

/** Reads the structure of a file that nothing writes to, such as a baseline. Creates no files. */
export const storedStructure = (path: string, isBookkeeping: IsBookkeeping): Structure =>
  readImmutable(path, ({ db }) => readStructure(db, isBookkeeping));
export const liveStructure = (path: string, isBookkeeping: IsBookkeeping): Structure =>
  readDatabase(path, ({ db }) => readStructure(db, isBookkeeping));

/** The labels of the facts that are not the same in both. */
export function structureDifferences(one: Structure, other: Structure): string[] {
  const keys = new Set([...one.keys(), ...other.keys()]);
  return [...keys].flatMap((key) => {
    const [left, right] = [one.get(key), other.get(key)];
    const fact = (left ?? right) as Fact;
    const goesWithTable = fact.table !== undefined && one.has(fact.table) !== other.has(fact.table);
    return left?.definition === right?.definition || goesWithTable ? [] : [fact.label];
  });
}
