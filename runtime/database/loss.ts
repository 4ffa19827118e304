// Whether migrations lose rows or values, or break a foreign key. The result is `main`, the earlier state `before`.

import { errorMessage } from "../protocol/errors.ts";
import { grouped, plural } from "../protocol/wording.ts";
import type { Connection } from "./connection.ts";
import { isUnsupported } from "./errors.ts";
import { hasWholeKey } from "./rows/keyed.ts";
import { keyLookup } from "./rows/pair.ts";
import { type Column, findColumn, haveSameKey, readObjects, readTable, type Table } from "./schema.ts";
import { fold, quote, selectAll, selectNumber } from "./sql.ts";

export const BEFORE = "before";

export interface LossScope {
  isBookkeeping(table: string): boolean;
  /** False only if the table's rows are known not to have been written. Its definition may still have changed. */
  mayHaveChanged(table: string): boolean;
}

interface Side {
  db: Connection;
  table: Table;
}

/** By folded name. A table whose module is missing can't be read, and is left out. */
function userTables(db: Connection, schema: string, { isBookkeeping }: LossScope): Map<string, Table> {
  const tables = new Map<string, Table>();
  for (const object of readObjects(db, schema)) {
    const holdsNoData =
      object.virtual && (object.virtual.content !== undefined || ["derived", "foreign"].includes(object.virtual.kind));
    if (object.type !== "table" || object.role !== "user" || holdsNoData || isBookkeeping(object.name)) continue;
    tables.set(fold(object.name), readTable(db, object, schema));
  }
  return tables;
}

const countRows = ({ db, table }: Side, where = "1"): number =>
  selectNumber(db, `SELECT count(*) FROM ${table.ref} WHERE ${where}`);
const countValues = (side: Side, { name }: Column): number => countRows(side, `${quote(name)} IS NOT NULL`);

/** The same for the same values in any order, and through a change of type that keeps their meaning. */
function digestValues({ db, table }: Side, { name }: Column): bigint {
  const column = quote(name);
  const whole = `CASE WHEN typeof(${column}) = 'real' AND ${column} = CAST(${column} AS INTEGER) THEN CAST(${column} AS INTEGER) ELSE ${column} END`;
  using statement = db.prepare<{ value: string }>(
    `SELECT hex(${whole}) AS value FROM ${table.ref} WHERE ${column} IS NOT NULL`,
  );
  let sum = 0n;
  for (const { value } of statement.iterate()) sum += BigInt(Bun.hash(value));
  return sum;
}

/**
 * `altered`: the table was rebuilt or renamed, so a column that is still there may not have been copied.
 * `rowsDiffer`: false if the columns that both have are known to hold the same.
 */
function lostColumns(before: Side, after: Side, { altered = true, rowsDiffer = true } = {}): string[] {
  const fresh = after.table.columns.filter(({ name }) => !findColumn(before.table, name));
  return before.table.columns.flatMap((column) => {
    const kept = findColumn(after.table, column.name);
    const values = column.generated || (kept && !rowsDiffer) ? 0 : countValues(before, column);
    if (values === 0) return [];
    const notDefault = `${quote(column.name)} IS NOT NULL AND ${quote(column.name)} IS NOT (${kept?.defaultSql ?? "NULL"})`;
    const isReset = (): boolean =>
      altered &&
      !kept?.defaultSql?.startsWith('"') &&
      countRows(after, notDefault) === 0 &&
      countRows(before, notDefault) > 0;
    if (kept && countValues(after, kept) > 0 && !isReset()) return [];
    const digest = fresh.length > 0 ? digestValues(before, column) : undefined;
    const renamed = fresh.findIndex((candidate) => digestValues(after, candidate) === digest);
    // One new column stands for one old one.
    if (renamed >= 0 && fresh.splice(renamed, 1)) return [];
    return [
      `column ${before.table.name}.${column.name} is ${kept ? "emptied" : "dropped"}, with its ${plural(values, "value")}`,
    ];
  });
}

function countDeleted(db: Connection, before: Table, after: Table): number {
  const survivor = `SELECT 1 FROM ${after.ref} AS a WHERE ${keyLookup(after, "a", (name) => `b.${quote(name)}`)}`;
  return selectNumber(
    db,
    `SELECT count(*) FROM ${before.ref} AS b WHERE ${hasWholeKey(before, "b")} AND NOT EXISTS (${survivor})`,
  );
}

export function findDataLoss(db: Connection, scope: LossScope): string[] {
  const [oldTables, newTables] = [userTables(db, BEFORE, scope), userTables(db, "main", scope)];
  const created = [...newTables].flatMap(([key, table]) => (oldTables.has(key) ? [] : [{ db, table }]));
  const losses: string[] = [];
  for (const [key, table] of oldTables) {
    const rowsDiffer = scope.mayHaveChanged(table.name);
    const successor = newTables.get(key);
    const altered = successor?.sql !== table.sql;
    if (!rowsDiffer && !altered) continue;
    const before = { db, table };
    const rows = countRows(before);
    if (rows === 0) continue;
    if (!successor) {
      const renamed = created.findIndex(
        (after) => countRows(after) >= rows && lostColumns(before, after).length === 0 && sharesValues(before, after),
      );
      if (renamed >= 0) created.splice(renamed, 1);
      else losses.push(`table ${table.name} is dropped with its rows: ${grouped(rows)} → 0`);
      continue;
    }
    const after = { db, table: successor };
    const left = countRows(after);
    // Without a key in common, a changed row can't be told from one deleted and one inserted.
    const lost = Math.max(
      rows - left,
      rowsDiffer && haveSameKey(table, successor) ? countDeleted(db, table, successor) : 0,
    );
    if (lost > 0) losses.push(`table ${table.name} loses ${plural(lost, "row")}: ${grouped(rows)} → ${grouped(left)}`);
    if (left > 0) losses.push(...lostColumns(before, after, { altered, rowsDiffer }));
  }
  return losses;
}

/** Whether the columns that two tables both have by name hold the same values. */
function sharesValues(before: Side, after: Side): boolean {
  return before.table.columns.every((column) => {
    const same = findColumn(after.table, column.name);
    return !same || countValues(before, column) === 0 || digestValues(before, column) === digestValues(after, same);
  });
}

function brokenKeys(db: Connection, schema: string, scope: LossScope): Map<string, number> {
  const broken = new Map<string, number>();
  for (const { name, virtual } of userTables(db, schema, scope).values()) {
    try {
      const query = "SELECT parent, count(*) AS rows FROM pragma_foreign_key_check(?, ?) GROUP BY parent";
      for (const { parent, rows } of virtual
        ? []
        : selectAll<{ parent: string; rows: number }>(db, query, name, schema)) {
        broken.set(`${name} → ${parent}`, rows);
      }
    } catch (error) {
      if (!isUnsupported(error)) throw error;
      broken.set(errorMessage(error), -1);
    }
  }
  return broken;
}

/** What was broken before is not the migrations' doing, even under a table's new name. */
export function findBrokenKeys(db: Connection, scope: LossScope): string[] {
  const after = brokenKeys(db, "main", scope);
  if (after.size === 0) return [];
  const before = brokenKeys(db, BEFORE, scope);
  const [oldTables, newTables] = [userTables(db, BEFORE, scope), userTables(db, "main", scope)];
  const lacksEither = (tables: Map<string, Table>, key: string): boolean =>
    key.split(" → ").some((name) => !tables.has(fold(name)));
  const renamedCounts = [...before]
    .filter(([key]) => !after.has(key) && lacksEither(newTables, key))
    .map(([, rows]) => rows);
  return [...after].flatMap(([key, rows]) => {
    if (rows < 0) return before.has(key) ? [] : [key];
    const fresh = rows - (before.get(key) ?? 0);
    if (fresh <= 0 || (lacksEither(oldTables, key) && renamedCounts.includes(rows))) return [];
    return [`foreign key ${key} is broken in ${plural(fresh, "row")}`];
  });
}
