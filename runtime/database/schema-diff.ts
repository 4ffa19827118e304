import type { SchemaChange } from "../protocol/diff.ts";
import type { Connection } from "./connection.ts";
import type { SchemaObject } from "./schema.ts";
import { fold, quote, selectNumber } from "./sql.ts";

export interface SchemaEntry {
  type: SchemaChange["type"];
  name: string;
  sql: string;
}

const TYPE_ORDER: SchemaChange["type"][] = ["pragma", "table", "index", "view", "trigger"];
/** The values in a database's header that count as part of its schema. */
export const SCHEMA_PRAGMAS = ["user_version", "application_id"];

export function compareNames(one: string, other: string): number {
  const [left, right] = [fold(one), fold(other)];
  return left < right ? -1 : Number(left > right);
}

function inOrder(one: Pick<SchemaEntry, "type" | "name">, other: Pick<SchemaEntry, "type" | "name">): number {
  return TYPE_ORDER.indexOf(one.type) - TYPE_ORDER.indexOf(other.type) || compareNames(one.name, other.name);
}

/** The user's own schema objects, in an order that does not depend on when they were created. */
export function schemaEntries(db: Connection, objects: SchemaObject[], schema = "main"): SchemaEntry[] {
  const pragmas = SCHEMA_PRAGMAS.map((name): SchemaEntry => {
    return { type: "pragma", name, sql: `PRAGMA ${name} = ${selectNumber(db, `PRAGMA ${quote(schema)}.${name}`)}` };
  });
  return [...pragmas, ...objects.filter(({ role }) => role === "user")].sort(inOrder);
}

export function dumpSchema(entries: SchemaEntry[]): string {
  const isUnset = ({ type, sql }: SchemaEntry): boolean => type === "pragma" && sql.endsWith(" = 0");
  return entries.map((entry) => (isUnset(entry) ? "" : `${entry.sql};\n`)).join("");
}

export function diffSchemas(before: SchemaEntry[], after: SchemaEntry[]): SchemaChange[] {
  const identity = ({ type, name }: SchemaEntry): string => `${type} ${fold(name)}`;
  const remaining = new Map(before.map((entry) => [identity(entry), entry]));
  const changes: SchemaChange[] = [];
  for (const entry of after) {
    const old = remaining.get(identity(entry));
    remaining.delete(identity(entry));
    if (old?.sql === entry.sql) continue;
    const { type, name, sql } = entry;
    changes.push({ type, name, change: old ? "altered" : "created", before: old?.sql ?? null, after: sql });
  }
  for (const { type, name, sql } of remaining.values()) {
    changes.push({ type, name, change: "dropped", before: sql, after: null });
  }
  return changes.sort(inOrder);
}
