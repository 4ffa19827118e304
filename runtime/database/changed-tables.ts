// Lists the tables that differ between two states of a database. A diff may skip a table that it
// can't compare, but code that is about to overwrite or keep a table needs an answer for each one.
import type { SchemaChange } from "../protocol/diff.ts";
import { diffDatabases } from "./diff.ts";
import { isUnsupported } from "./errors.ts";
import { readImmutable } from "./read.ts";
import { readObjects, readTable, type SchemaObject, tablesByName } from "./schema.ts";
import { diffSchemas, schemaEntries } from "./schema-diff.ts";
import { fold, quote, tokenize } from "./sql.ts";

/** All three counts are 0 where the table is known to differ, but not how. */
export interface ChangedTable {
  name: string;
  inserted: number;
  updated: number;
  deleted: number;
}

export interface StateChanges {
  schema: SchemaChange[];
  tables: ChangedTable[];
}

export const objectsIn = (path: string): SchemaObject[] => readImmutable(path, ({ db }) => readObjects(db));

/** Neither file may be written to meanwhile. That holds for every function in this file. */
export function compareStates(before: string, after: string): StateChanges {
  const unsure: string[] = [];
  const diff = diffDatabases(before, after, { samples: 0, onNotCompared: (name) => unsure.push(name) });
  const tables = diff.tables.map(({ name, inserted, updated, deleted }) => ({ name, inserted, updated, deleted }));
  const isNew = (name: string): boolean =>
    diff.schema.some((change) => change.type === "table" && change.change === "created" && change.name === name);
  const hidden = objectsIn(after)
    .filter(({ name }) => !isNew(name))
    .flatMap(hiddenStore);
  for (const { name, store } of [...unsure.map((table) => ({ name: table, store: table })), ...hidden]) {
    const isListed = tables.some((table) => fold(table.name) === fold(name));
    if (isListed || isSameDigest(before, after, store)) continue;
    tables.push({ name, inserted: 0, updated: 0, deleted: 0 });
  }
  return { schema: diff.schema, tables };
}

/** What a full-text table holds and a diff does not show: its settings, such as the ranking, or a contentless index. */
function hiddenStore({ name, virtual }: SchemaObject): { name: string; store: string }[] {
  if (virtual?.content === "") return [{ name, store: name }];
  return virtual?.module === "fts5" ? [{ name, store: `${name}_config` }] : [];
}

export function compareSchemas(before: string, after: string): SchemaChange[] {
  const entriesOf = (path: string): ReturnType<typeof schemaEntries> =>
    readImmutable(path, ({ db }) => schemaEntries(db, readObjects(db)));
  return diffSchemas(entriesOf(before), entriesOf(after));
}

/** The tables that were created, dropped or given other columns or constraints. */
export function redefinedTables(schema: SchemaChange[]): string[] {
  return schema.filter((change) => change.type === "table" && !onlyFollowsRename(change)).map(({ name }) => name);
}

/** Renaming a table or its key rewrites the REFERENCES clauses of other tables, whose rows stay as they are. */
function onlyFollowsRename({ before, after }: SchemaChange): boolean {
  const withoutParents = (sql: string): string =>
    tokenize(sql)
      .join("\0")
      .replace(/(?<=\0references)\0[^\0]+(\0\((\0[^\0)][^\0]*)*\0\))?/gi, "");
  return before !== null && after !== null && withoutParents(before) === withoutParents(after);
}

function isSameDigest(before: string, after: string, name: string): boolean {
  const digest = digestRows(before, name);
  return digest !== undefined && digest === digestRows(after, name);
}

/** Reads the stored rows in their own order, which needs none of the app's functions. Undefined if even that fails. */
function digestRows(path: string, name: string): bigint | undefined {
  return readImmutable(path, ({ db }) => {
    const tables = tablesByName(readObjects(db));
    const object = tables.get(fold(name));
    // A missing module keeps its data in ordinary tables, which the diff has already compared.
    const stores = object?.virtual ? object.virtual.shadows.map((shadow) => tables.get(fold(shadow))) : [object];
    let digest = 0n;
    try {
      for (const store of stores.filter((table) => table !== undefined)) {
        const { columns, ref } = readTable(db, store);
        const cells = columns.filter(({ generated }) => !generated).map((column) => `quote(${quote(column.name)})`);
        using rows = db.prepare<object, []>(`SELECT ${cells} FROM ${ref} NOT INDEXED`);
        for (const row of rows.iterate()) digest = Bun.hash.wyhash(Object.values(row).join(), digest);
      }
    } catch (error) {
      if (isUnsupported(error)) return undefined;
      throw error;
    }
    return digest;
  });
}
