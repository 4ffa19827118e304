// Bringing chosen tables and schema objects over from an attached database, and leaving all else as it is.
import type { Connection } from "../connection.ts";
import { isSqliteError } from "../errors.ts";
import { readObjects, readTable, type SchemaObject } from "../schema.ts";
import { SCHEMA_PRAGMAS } from "../schema-diff.ts";
import { fold, quote, runOne, selectNumber } from "../sql.ts";
import { mayBeStorageOf } from "../virtual.ts";

export interface Parts {
  /** Folded names. Each comes with its rows, indexes and triggers, or goes if the source lacks it. */
  tables: ReadonlySet<string>;
  /** By `objectKey`: indexes, triggers, views and pragmas. For a table, only its SQL text, which must fit its rows. */
  objects: ReadonlySet<string>;
}

export const objectKey = ({ type, name }: { type: string; name: string }): string => `${type} ${fold(name)}`;

/** SQLite's own tables that hold rows about other tables, with the column that names those. */
const RECORDS = { sqlite_sequence: "name", sqlite_stat1: "tbl" };

/**
 * `db` is unguarded, and in a write transaction with foreign keys off. Returns what must be chosen too for the
 * result to stand: tables whose rows don't fit a UNIQUE index of the source's, and tables or views that are gone but
 * still have a trigger. Throws as unsupported if a part needs the app's own functions.
 */
export function restoreParts(db: Connection, source: string, parts: Parts): string[] {
  const [present, wanted] = [readObjects(db), readObjects(db, source)];
  const tables = withShadows(parts.tables, [...present, ...wanted]);
  const isChosen = (object: SchemaObject): boolean =>
    (object.type !== "view" && tables.has(fold(object.table))) ||
    (object.type !== "table" && parts.objects.has(objectKey(object)));
  const stored = (objects: SchemaObject[], type: string): SchemaObject[] =>
    objects.filter((object) => object.type === type && object.rootPage && isChosen(object));

  // Triggers, views and virtual tables are only rows of the schema. Writing those directly needs no module, and
  // keeps triggers from firing on the copied rows.
  const rootless = inSourceOrder(
    [...wanted.filter(isChosen), ...present.filter((object) => !isChosen(object))].filter(({ rootPage }) => !rootPage),
    wanted,
  );
  db.run("PRAGMA ignore_check_constraints = ON; PRAGMA writable_schema = ON");
  db.run("DELETE FROM main.sqlite_master WHERE type <> 'index' AND coalesce(rootpage, 0) = 0");
  db.run("PRAGMA writable_schema = RESET; PRAGMA writable_schema = ON");

  for (const { name } of stored(present, "index")) db.run(`DROP INDEX main.${quote(name)}`);
  for (const { name } of stored(present, "table")) db.run(`DROP TABLE main.${quote(name)}`);
  for (const table of stored(wanted, "table")) copyTable(db, source, table);
  const unfit = stored(wanted, "index").flatMap((index) => (createIndex(db, index, tables) ? [] : index.table));
  for (const { name } of stored(wanted, "table")) copyRecords(db, source, name);

  // SQLite takes a trigger without its table or view for a corrupt schema.
  const owners = new Set([...readObjects(db), ...rootless].filter(canHaveTriggers).map(({ name }) => fold(name)));
  for (const { type, name, table, sql } of rootless) {
    if (!owners.has(fold(table)) && !tables.has(fold(table))) unfit.push(table);
    else runOne(db, "INSERT INTO main.sqlite_master VALUES (?, ?, ?, 0, ?)", type, name, table, sql);
  }
  for (const table of wanted.filter((object) => object.type === "table" && parts.objects.has(objectKey(object)))) {
    runOne(db, "UPDATE main.sqlite_master SET sql = ? WHERE type = 'table' AND name = ?", table.sql, table.name);
  }
  for (const name of SCHEMA_PRAGMAS.filter((pragma) => parts.objects.has(`pragma ${pragma}`))) {
    db.run(`PRAGMA main.${name} = ${selectNumber(db, `PRAGMA ${quote(source)}.${name}`)}`);
  }
  db.run("PRAGMA writable_schema = RESET; PRAGMA ignore_check_constraints = OFF");
  return unfit;
}

const canHaveTriggers = ({ type }: SchemaObject): boolean => type === "table" || type === "view";

/** A virtual table and the tables that hold its data only make sense together. */
export function withShadows(names: ReadonlySet<string>, objects: SchemaObject[]): Set<string> {
  const tables = new Set(names);
  for (const { name, virtual } of objects) {
    if (!virtual) continue;
    const isShadow = (other: SchemaObject): boolean =>
      virtual.kind === "foreign"
        ? other.type === "table" && !other.virtual && mayBeStorageOf(other.name, name, virtual)
        : other.role === "shadow" && virtual.shadows.map(fold).includes(fold(other.name));
    const unit = [name, ...objects.filter(isShadow).map((shadow) => shadow.name)].map(fold);
    if (unit.some((member) => tables.has(member))) for (const member of unit) tables.add(member);
  }
  return tables;
}

/** Triggers fire in the order of the schema. What the source lacks comes last, and a trigger after its view. */
function inSourceOrder(objects: SchemaObject[], source: SchemaObject[]): SchemaObject[] {
  const places = new Map(source.map((object, place) => [objectKey(object), place]));
  const placeOf = (object: SchemaObject): number => places.get(objectKey(object)) ?? source.length;
  const rankOf = ({ type }: SchemaObject): number => Number(type === "trigger");
  return objects.toSorted((one, other) => rankOf(one) - rankOf(other) || placeOf(one) - placeOf(other));
}

function copyTable(db: Connection, source: string, object: SchemaObject): void {
  runOne(db, object.sql);
  const table = readTable(db, object);
  const stored = table.columns.filter(({ generated }) => !generated).map(({ name }) => quote(name));
  const columns = (table.rowid && !table.keyIsRowid ? [table.rowid, ...stored] : stored).join(", ");
  db.run(`INSERT INTO ${table.ref} (${columns}) SELECT ${columns} FROM ${quote(source)}.${quote(table.name)}`);
}

/** False if the rows of a table that was left alone break the index. */
function createIndex(db: Connection, index: SchemaObject, restored: Set<string>): boolean {
  try {
    runOne(db, index.sql);
    return true;
  } catch (error) {
    if (restored.has(fold(index.table)) || !isSqliteError(error, "CONSTRAINT")) throw error;
    return false;
  }
}

function copyRecords(db: Connection, source: string, table: string): void {
  for (const [records, column] of Object.entries(RECORDS)) {
    const isIn = (schema: string): boolean =>
      selectNumber(db, `SELECT count(*) FROM ${quote(schema)}.sqlite_master WHERE name = ?`, records) > 0;
    if (!isIn("main") || !isIn(source)) continue;
    runOne(db, `DELETE FROM main.${records} WHERE ${column} = ?`, table);
    runOne(db, `INSERT INTO main.${records} SELECT * FROM ${quote(source)}.${records} WHERE ${column} = ?`, table);
  }
}
