// A schema as separate facts, each in one spelling, so that neither the wording nor the order of its SQL matters.

import type { Connection } from "./connection.ts";
import { readDatabase, readImmutable } from "./read.ts";
import { pragmaRows, readObjects, readTable, type SchemaObject } from "./schema.ts";
import { fold, quote, selectNumber, tokenize, unquote } from "./sql.ts";

export interface Fact {
  kind: "table" | "column" | "index" | "view" | "trigger" | "unique" | "foreign key" | "check" | "pragma";
  /** For people, such as "column users.email". */
  label: string;
  /** The key of the table's own fact, for what lives and dies with a table. */
  table: string | undefined;
  definition: string;
}

export type Structure = Map<string, Fact>;

const word = (token: string): string => (token.startsWith("'") ? token : fold(unquote(token)));

/** Without comments, quoting, letter case, or parentheses around the whole. */
function canonical(tokens: string[]): string {
  let inner = tokens.map(word);
  while (inner[0] === "(" && closerOf(inner, 0) === inner.length - 1) inner = inner.slice(1, -1);
  return inner.join(" ").replaceAll("! =", "< >").replaceAll("= =", "=");
}

function closerOf(tokens: string[], opener: number): number {
  let depth = 0;
  for (let at = opener; at < tokens.length; at++) {
    if (tokens[at] === "(") depth++;
    else if (tokens[at] === ")" && --depth === 0) return at;
  }
  return tokens.length;
}

/** The comma-separated parts between the first parenthesis and its closer, and what follows that. */
function splitList(tokens: string[]): { parts: string[][]; rest: string[] } {
  const start = tokens.indexOf("(");
  const end = closerOf(tokens, start);
  const parts: string[][] = [[]];
  for (let at = start + 1; at < end; at++) {
    const last = tokens[at] === "(" ? closerOf(tokens, at) : at;
    if (tokens[at] === ",") parts.push([]);
    else parts.at(-1)?.push(...tokens.slice(at, last + 1));
    at = last;
  }
  return { parts, rest: tokens.slice(end + 1) };
}

/** The parenthesis after each bare `keyword`. */
function clausesOf(tokens: string[], keyword: string): string[][] {
  return tokens.flatMap((token, at) =>
    fold(token) === keyword && tokens[at + 1] === "(" ? [tokens.slice(at + 1, closerOf(tokens, at + 1) + 1)] : [],
  );
}

/** Drizzle writes "users"."age" where people write age. */
const unqualified = (tokens: string[], table: string): string[] =>
  tokens.filter((token, at) => token !== "." && !(tokens[at + 1] === "." && word(token) === fold(table)));

function defaultOf(sql: string | null): string {
  const value = canonical(tokenize(sql ?? "null"));
  return { true: "1", false: "0" }[value as "true"] ?? value;
}

type Add = (kind: Fact["kind"], name: string, definition: string) => void;

interface ForeignKeyRow extends Record<"table" | "from" | "on_update" | "on_delete", string> {
  id: number;
  to: string | null;
}

function addTable(db: Connection, schema: string, object: SchemaObject, add: Add): void {
  const { name } = object;
  const tokens = tokenize(object.sql);
  const { parts, rest } = splitList(tokens);
  const table = readTable(db, object, schema);
  const has = (among: string[], keyword: string): string[] =>
    among.some((token) => fold(token) === keyword) ? [keyword] : [];
  const key = table.key.map((part) => fold(part.name));
  const options = [...has(tokens, "autoincrement"), ...has(rest, "strict"), ...has(rest, "without")];
  add("table", name, [`primary key (${key})`, ...options].join(" "));
  for (const [index, column] of table.columns.entries()) {
    const own = parts[index] ?? [];
    const collate = own.findLastIndex((token) => fold(token) === "collate");
    const definition = [
      canonical(tokenize(column.type)),
      // The rowid is never null, said or not.
      column.notNull && !(table.keyIsRowid && key[0] === fold(column.name)) ? "not null" : "",
      `default ${defaultOf(column.defaultSql)}`,
      collate > 0 && word(own[collate + 1] ?? "") !== "binary" ? `collate ${word(own[collate + 1] ?? "")}` : "",
      column.generated ? `as (${canonical(clausesOf(own, "as")[0] ?? [])}) ${column.generated}` : "",
    ];
    add("column", `${name}.${column.name}`, definition.filter(Boolean).join(" "));
  }
  for (const check of clausesOf(tokens, "check")) {
    const condition = canonical(unqualified(check, name));
    add("check", `(${condition}) on ${name}`, "");
  }
  for (const index of pragmaRows<{ name: string; origin: string }>(db, schema, "index_list", name)) {
    const columns = pragmaRows<{ name: string }>(db, schema, "index_info", index.name).map((column) => column.name);
    if (index.origin === "u") add("unique", `${name}(${columns})`, "");
  }
  const references = Map.groupBy(pragmaRows<ForeignKeyRow>(db, schema, "foreign_key_list", name), ({ id }) => id);
  for (const rows of references.values()) {
    const [first] = rows as [ForeignKeyRow];
    const parentKey = pragmaRows<{ name: string; pk: number }>(db, schema, "table_info", first.table);
    const to = rows.map((row, at) => row.to ?? parentKey.find(({ pk }) => pk === at + 1)?.name);
    const definition = fold(`(${to}) on update ${first.on_update} on delete ${first.on_delete}`);
    add("foreign key", `${name}(${rows.map(({ from }) => from)}) → ${first.table}`, definition);
  }
}

function definitionOf({ type, name, table, sql }: SchemaObject): string {
  const tokens = tokenize(sql);
  if (type === "index") {
    const { parts, rest } = splitList(tokens);
    const columns = parts.map((part) => canonical(part.filter((token) => fold(token) !== "asc")));
    const unique = fold(tokens[1] ?? "") === "unique" ? "unique " : "";
    return `${unique}on ${fold(table)} (${columns}) ${canonical(unqualified(rest.slice(1), table))}`.trim();
  }
  const start = tokens.findIndex((token, at) => at > 1 && fold(unquote(token)) === fold(name));
  return canonical(tokens.slice(start + 1));
}

export type IsBookkeeping = (table: string) => boolean;

export function readStructure(db: Connection, isBookkeeping: IsBookkeeping, schema = "main"): Structure {
  const structure: Structure = new Map();
  for (const object of readObjects(db, schema)) {
    if (object.role !== "user" || isBookkeeping(object.table)) continue;
    const add: Add = (kind, name, definition) => {
      const table = kind === "table" || kind === "view" ? undefined : fold(`table ${object.table}`);
      structure.set(fold(`${kind} ${name}`), { kind, label: `${kind} ${name}`, table, definition });
    };
    if (object.type === "table" && !object.virtual) addTable(db, schema, object, add);
    else add(object.type, object.name, definitionOf(object));
  }
  for (const name of ["user_version", "application_id"]) {
    const definition = String(selectNumber(db, `PRAGMA ${quote(schema)}.${name}`));
    structure.set(`pragma ${name}`, { kind: "pragma", label: `pragma ${name}`, table: undefined, definition });
  }
  return structure;
}

/** Of a file that nothing writes to, such as a baseline. Creates nothing beside it. */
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
