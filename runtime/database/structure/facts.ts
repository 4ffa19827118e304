// One object of a schema, as facts.
import type { Connection } from "../connection.ts";
import { defaultExpression } from "../rows/defaults.ts";
import { type Column, findColumn, pragmaRows, readTable, type SchemaObject, type Table } from "../schema.ts";
import { fold, literal, tokenize, unquote } from "../sql.ts";
import { collateClause, collationOf, deferredKeys, keyConflicts, notNullConflict } from "./constraints.ts";
import { canonical, clausesOf, outerWords, splitList, unqualified, word } from "./tokens.ts";

export type FactKind =
  "table" | "column" | "index" | "view" | "trigger" | "unique" | "foreign key" | "check" | "pragma";

export interface Description {
  kind: FactKind;
  name: string;
  definition: string;
  /** The parts of the definition that each make a rule, such as "not null" or "deferred". */
  rules: string[];
}

interface Source {
  db: Connection;
  schema: string;
}

function description(kind: FactKind, name: string, start: string, rules: string[] = []): Description {
  return { kind, name, definition: [start, ...rules].filter(Boolean).join(" "), rules };
}

export function describeObject(source: Source, object: SchemaObject): Description[] {
  const { type, name } = object;
  if (type === "table" && !object.virtual) return describeTable(source, readTable(source.db, object, source.schema));
  if (type === "index") return [describeIndex(source, object)];
  const tokens = tokenize(object.sql);
  const start = tokens.findIndex((token, at) => at > 1 && fold(unquote(token)) === fold(name));
  // Every SQLite trigger is FOR EACH ROW, so spelling that out changes nothing.
  return [description(type, name, canonical(tokens.slice(start + 1)).replace(" for each row ", " "))];
}

function describeTable(source: Source, table: Table): Description[] {
  const { name } = table;
  const tokens = tokenize(table.sql);
  const { parts, rest } = splitList(tokens);
  const conflictOn = keyConflicts(parts, table.columns.length);
  const has = (among: string[], keyword: string): string[] => (among.map(fold).includes(keyword) ? [keyword] : []);
  const key = table.key.map((part) => fold(part.name));
  const tableRules = [
    ...table.key.flatMap((part) => orderRules(fold(part.name), part.collation, part.descending)),
    ...conflictOn(key),
    ...[...has(tokens, "autoincrement"), ...has(rest, "strict"), ...has(rest, "without")],
  ];
  const uniques = pragmaRows<{ name: string; origin: string }>(source.db, source.schema, "index_list", name)
    .filter(({ origin }) => origin === "u")
    .map((index) => {
      const columns = indexColumns(source, index.name);
      const names = columns.map((column) => column.name ?? "");
      const order = columns.flatMap((column) => orderRules(fold(column.name ?? ""), column.coll, column.desc === 1));
      return description("unique", `${name}(${names})`, "unique", [...order, ...conflictOn(names)]);
    });
  return [
    description("table", name, `primary key (${key})`, tableRules),
    ...table.columns.map((column, index) => describeColumn(table, column, parts[index] ?? [])),
    ...clausesOf(tokens, "check").map((check) => description("check", `(${expression(table, check)}) on ${name}`, "")),
    ...uniques,
    ...describeForeignKeys(source, name, deferredKeys(tokens)),
  ];
}

/** A double-quoted name that is no column is text. */
function expression(table: Table, tokens: string[]): string {
  const isText = (token: string): boolean => token.startsWith('"') && !findColumn(table, unquote(token));
  return canonical(unqualified(tokens, table.name).map((token) => (isText(token) ? literal(unquote(token)) : token)));
}

function describeColumn(table: Table, column: Column, tokens: string[]): Description {
  // The rowid is never null, whether or not the column is declared NOT NULL.
  const isRowid = table.keyIsRowid && table.key[0]?.name === column.name;
  const generated = column.generated
    ? `as (${expression(table, clausesOf(tokens, "as")[0] ?? [])}) ${column.generated}`
    : "";
  const start = [canonical(tokenize(column.type)), `default ${defaultOf(column)}`, generated].filter(Boolean).join(" ");
  const notNull = column.notNull && !isRowid ? ["not null", ...notNullConflict(tokens)] : [];
  return description("column", `${table.name}.${column.name}`, start, [...notNull, ...collationOf(tokens)]);
}

function defaultOf(column: Column): string {
  const value = canonical(tokenize(defaultExpression(column)));
  if (value === "true" || value === "false") return value === "true" ? "1" : "0";
  // Knex quotes numbers, which a column with a type converts either way.
  const digits = column.affinity === "BLOB" ? undefined : /^'(0|[1-9]\d{0,14})'$/.exec(value)?.[1];
  return digits ?? value;
}

interface IndexColumn {
  /** Null for an expression. */
  name: string | null;
  coll: string;
  desc: number;
  key: number;
}

const indexColumns = ({ db, schema }: Source, index: string): IndexColumn[] =>
  pragmaRows<IndexColumn>(db, schema, "index_xinfo", index).filter(({ key }) => key);

const orderRules = (column: string, collation: string, isDescending: boolean): string[] =>
  [...collateClause(collation), ...(isDescending ? ["desc"] : [])].map((rule) => `${column} ${rule}`);

function describeIndex(source: Source, { name, table, sql }: SchemaObject): Description {
  const tokens = tokenize(sql);
  const { parts, rest } = splitList(tokens);
  const columns = indexColumns(source, name);
  const terms = columns.map((column, index) => {
    const part = parts[index] ?? [];
    const words = outerWords(part);
    const end = words.findIndex((outer) => ["collate", "asc", "desc"].includes(outer));
    return column.name === null ? canonical(end < 0 ? part : part.slice(0, end)) : fold(column.name);
  });
  const condition = rest.length > 0 ? ` where ${canonical(unqualified(rest.slice(1), table))}` : "";
  return description("index", name, `on ${fold(table)} (${terms})${condition}`, [
    ...(word(tokens[1] ?? "") === "unique" ? ["unique"] : []),
    ...columns.flatMap((column, index) => orderRules(terms[index] ?? "", column.coll, column.desc === 1)),
  ]);
}

interface ForeignKeyRow extends Record<"table" | "from" | "on_update" | "on_delete", string> {
  id: number;
  to: string | null;
}

function describeForeignKeys({ db, schema }: Source, table: string, deferred: boolean[]): Description[] {
  const references = Map.groupBy(pragmaRows<ForeignKeyRow>(db, schema, "foreign_key_list", table), ({ id }) => id);
  return [...references.values()].map((rows) => {
    const [first] = rows as [ForeignKeyRow];
    const parentKey = pragmaRows<{ name: string; pk: number }>(db, schema, "table_info", first.table);
    const to = rows.map((row, at) => row.to ?? parentKey.find(({ pk }) => pk === at + 1)?.name);
    const actions = [`on update ${first.on_update}`, `on delete ${first.on_delete}`].map(fold);
    const rules = [
      ...actions.filter((action) => !action.endsWith("no action")),
      ...(deferred[first.id] ? ["deferred"] : []),
    ];
    return description(
      "foreign key",
      `${table}(${rows.map(({ from }) => from)}) → ${first.table}`,
      fold(`(${to})`),
      rules,
    );
  });
}
