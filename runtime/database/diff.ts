// What changed between a baseline and a database forked from it. The rules are in docs/diff.md.

import type { DatabaseChange, Rename, SchemaChange, TableChange } from "../protocol/diff.ts";
import { errorMessage } from "../protocol/errors.ts";
import type { Warning } from "../protocol/schema.ts";
import type { Connection } from "./connection.ts";
import { compareRenamed, judgeDiff, withContextApart } from "./diff-verdict.ts";
import { isUnsupported } from "./errors.ts";
import { BEFORE } from "./loss/versions.ts";
import { attachImmutable } from "./open.ts";
import { openPages } from "./pages/file.ts";
import { type FindTable, narrowByPages } from "./pages/scope.ts";
import type { KnownSame } from "./pages/twins.ts";
import { type Reading, readDatabase, readImmutable } from "./read.ts";
import { compareTables, compareWithNothing } from "./rows/compare.ts";
import { keptItsNames } from "./rows/kept-names.ts";
import type { Context, Listing } from "./rows/pair.ts";
import { readObjects, readTable, type SchemaObject, tablesByName } from "./schema.ts";
import { compareNames, diffSchemas, dumpSchema, schemaEntries } from "./schema-diff.ts";
import { fold, quote, selectColumn } from "./sql.ts";

export interface DatabaseDiff extends DatabaseChange {
  warnings: Warning[];
  /** Each schema as SQL, in a stable order. */
  schemaText: { before: string; after: string };
}

export type DiffMethod = "pages" | "full";

export interface DiffOptions {
  samples: number;
  /** Set to get losses, renames and the context of updates too. `isBookkeeping` picks out migration tools' own tables. */
  judge?: { isBookkeeping(table: string): boolean } | undefined;
  /** Both give the same result. `pages`, the default, compares only the rows on pages that differ. */
  method?: DiffMethod | undefined;
  /** Spares the page comparison from reading these parts twice. */
  isKnownSame?: KnownSame | undefined;
  /** Called with the method used for each table that both sides have. */
  onTable?: ((name: string, method: DiffMethod) => void) | undefined;
  /** Called for each table that gets the warning `table_not_compared`. */
  onNotCompared?: ((name: string) => void) | undefined;
  /** Compares only the table that this wants, and hands over its changed rows. */
  listing?: Listing | undefined;
}

const CACHE_KIB = 8192;

/** `before` must not be written to. `after` may be, and is left exactly as it was. */
export function diffDatabases(beforePath: string, afterPath: string, options: DiffOptions): DatabaseDiff {
  const attach: Attach = (db, schema) => attachImmutable(db, beforePath, schema);
  return readImmutable(beforePath, (before) =>
    readDatabase(afterPath, (after) => diffReadings(before, after, attach, options)),
  );
}

/** Attaches the earlier database to `db`, under the name `schema`. */
type Attach = (db: Connection, schema: string) => void;

/** Compares two databases that are already open. */
export function diffReadings(before: Reading, after: Reading, attach: Attach, options: DiffOptions): DatabaseDiff {
  const [oldObjects, newObjects] = [readObjects(before.db), readObjects(after.db)];
  const [oldEntries, newEntries] = [schemaEntries(before.db, oldObjects), schemaEntries(after.db, newObjects)];
  // Where one side has no tables, no statement needs both, and their text encodings may differ.
  const joined = oldObjects.length > 0 && newObjects.length > 0;
  if (joined) attach(after.db, BEFORE);
  const sides = { before, after, oldTables: tablesByName(oldObjects), newTables: tablesByName(newObjects) };
  const schema = diffSchemas(oldEntries, newEntries);
  return {
    schema,
    ...diffTables(sides, schema, joined, options),
    schemaText: { before: dumpSchema(oldEntries), after: dumpSchema(newEntries) },
  };
}

interface Sides {
  before: Reading;
  after: Reading;
  oldTables: Map<string, SchemaObject>;
  newTables: Map<string, SchemaObject>;
}

function contextOf(db: Connection, { samples, listing, judge }: DiffOptions): Context {
  const withContext = listing ? listing.withContext : judge !== undefined;
  return { db, samples, listing, withContext, encoding: selectColumn<string>(db, "PRAGMA encoding")[0] ?? "UTF-8" };
}

function diffTables(
  sides: Sides,
  schema: SchemaChange[],
  joined: boolean,
  options: DiffOptions,
): Omit<DatabaseDiff, "schema" | "schemaText"> {
  const { before, after, oldTables, newTables } = sides;
  const { db } = after;
  for (const side of joined ? ["main", BEFORE] : []) db.run(`PRAGMA ${quote(side)}.cache_size = -${CACHE_KIB}`);
  const context: Context = {
    ...contextOf(db, options),
    ...(options.judge && !options.listing && { edits: new Map() }),
  };
  const find: FindTable = (name) => {
    const [old, now] = [oldTables.get(fold(name)), newTables.get(fold(name))];
    return [old && readTable(db, old, BEFORE), now && readTable(db, now)];
  };
  const narrow =
    joined && options.method !== "full"
      ? narrowByPages(db, openPages(before), openPages(after), find, options.isKnownSame)
      : undefined;

  // A listing shows what a reviewer is shown, so it needs the renames first, and those follow from all tables.
  const needsRenames = options.judge && listedNames(sides, options).some((name) => !keptItsNames(...find(name)));
  const { renames = [] } = needsRenames ? diffTables(sides, schema, joined, { ...options, listing: undefined }) : {};

  const compare = (old: SchemaObject | undefined, now: SchemaObject | undefined): TableChange | undefined => {
    const [former, later] = renamedPair(sides, renames, old, now);
    if (former && later) {
      return compareRenamed({ context, narrow }, readTable(db, former, BEFORE), readTable(db, later), renames);
    }
    if (!old) return now && compareWithNothing(context, readTable(db, now), "created");
    if (!now) return compareWithNothing(contextOf(before.db, options), readTable(before.db, old), "dropped");
    const [oldTable, newTable] = [readTable(db, old, BEFORE), readTable(db, now)];
    const scope = narrow?.(oldTable, newTable);
    options.onTable?.(now.name, scope ? "pages" : "full");
    return scope === "unchanged" ? undefined : compareTables(context, oldTable, newTable, scope);
  };

  const tables: TableChange[] = [];
  const warnings: Warning[] = [];
  const notCompared: string[] = [];
  for (const name of [...new Set([...oldTables.keys(), ...newTables.keys()])].sort(compareNames)) {
    const [old, now] = [oldTables, newTables].map((side) => ifShown(side.get(name)));
    const shown = now ?? old;
    if (!shown || options.listing?.wants(shown.name) === false) continue;
    try {
      const change = compare(old, now);
      if (change && change.inserted + change.updated + change.deleted > 0) tables.push(change);
    } catch (error) {
      if (!isUnsupported(error)) throw error;
      const message = `${notComparedText(shown.name)}: ${errorMessage(error)}.`;
      warnings.push({ code: "table_not_compared", message });
      notCompared.push(name);
      options.onNotCompared?.(shown.name);
    }
  }
  if (!options.judge || options.listing) return { tables, warnings };
  // Where a side has no tables, the earlier one is judged on its own connection, against the empty `temp`.
  const versions = joined
    ? { context, schemas: { old: BEFORE, now: "main" } }
    : { context: contextOf(before.db, options), schemas: { old: "main", now: "temp" } };
  const measured = { ...versions, schema, tables, narrow, notCompared };
  const verdict = judgeDiff(measured, options.judge.isBookkeeping);
  return { warnings, ...verdict, ...withContextApart({ ...verdict, tables }) };
}

function listedNames({ oldTables, newTables }: Sides, { listing }: DiffOptions): string[] {
  const shown = [...oldTables.values(), ...newTables.values()].flatMap((table) => ifShown(table)?.name ?? []);
  return shown.filter((name) => listing?.wants(name));
}

/** Both versions of a table that has a rename, which may be asked for by its old name or its new one. */
function renamedPair(
  { oldTables, newTables }: Sides,
  renames: Rename[],
  old: SchemaObject | undefined,
  now: SchemaObject | undefined,
): (SchemaObject | undefined)[] {
  const moves = renames.filter(({ kind }) => kind === "table");
  const move = moves.find(({ from, to }) => (now ? to === now.name : from === old?.name));
  if (move) return [oldTables.get(fold(move.from)), newTables.get(fold(move.to))];
  return renames.some(({ kind, table }) => kind === "column" && table === old?.name) ? [old, now] : [];
}

function ifShown(table: SchemaObject | undefined): SchemaObject | undefined {
  return table?.role === "user" && table.virtual?.kind !== "derived" ? table : undefined;
}

/** How the warning `table_not_compared` starts. */
export function notComparedText(table: string): string {
  return `The rows of ${table} were not compared`;
}
