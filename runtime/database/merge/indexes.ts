// Full-text and R-tree tables that follow other tables are brought up to date, not merged.
import type { Connection } from "../connection.ts";
import { cellOf } from "../rows/pair.ts";
import type { Column, SchemaObject } from "../schema.ts";
import { fold, quote, selectNumber } from "../sql.ts";
import { type Catalog, findTable, matchKey, type Sides, sameCells, sameKeyAs } from "./sides.ts";
import type { Trigger } from "./triggers.ts";

const isIndex = (table: SchemaObject | undefined): boolean =>
  ["fts", "rtree", "geopoly"].includes(table?.virtual?.kind ?? "");

/**
 * The indexes that their own triggers can keep right, each with those triggers. That takes triggers for inserts,
 * updates and deletes, which write to nothing but indexes.
 */
export function triggerKeptIndexes(catalog: Catalog, triggers: Trigger[]): Map<string, Trigger[]> {
  const tables = catalog.get("main") ?? new Map<string, SchemaObject>();
  const writesOnlyIndexes = ({ writes }: Trigger): boolean => writes.every((name) => isIndex(tables.get(name)));
  const kept = new Map<string, Trigger[]>();
  for (const [name, table] of tables) {
    const writers = triggers.filter(({ writes }) => writes.includes(name));
    if (!isIndex(table) || table.virtual?.content || writers.length === 0 || !writers.every(writesOnlyIndexes))
      continue;
    // A contentless index has no rows to merge, so any triggers are better than none.
    if (table.virtual?.content === "" || new Set(writers.map(({ event }) => event)).size === 3) kept.set(name, writers);
  }
  return kept;
}

/** Whether ours' index is still the base's, and follows rowids that a merge keeps. Theirs' index is then the result. */
export function canTakeTheirs(index: Sides, catalog: Catalog, writers: Trigger[]): boolean {
  const { db, base, ours } = index;
  if (!writers.every(({ table }) => findTable(db, catalog, "main", table)?.keyIsRowid)) return false;
  const count = (from: string): number => selectNumber(db, `SELECT count(*) FROM ${from}`);
  const equal = count(
    `${ours.ref} AS o CROSS JOIN ${base.ref} AS b
     ON ${sameKeyAs(index, base, "b", "o")} AND ${sameCells(index.columns, "o", "b")}`,
  );
  return equal === count(ours.ref) && equal === count(base.ref);
}

/**
 * Handles rowids of a full-text table that both sides gave to new rows. If another table collided on the same id, the
 * rowid probably refers to that row, and the conflict stays. Otherwise theirs' row is added under a new rowid, unless
 * ours has gained a row with the same text.
 */
export function appendCollisions(sides: Sides, all: Sides[]): void {
  const { db, base, theirs, ours, columns, temp } = sides;
  if (ours.virtual?.kind !== "fts") return;
  const mirrors = all.filter((other) => other.keyed && other.ours.keyIsRowid && !other.ours.virtual);
  const unrelated = mirrors.map(
    (other) =>
      `AND k0 NOT IN (SELECT k0 FROM temp.${other.temp}_plan WHERE conflict IN ('key_collision', 'displaced'))`,
  );
  const isNew = `NOT EXISTS (SELECT 1 FROM ${base.ref} AS b WHERE ${matchKey(base, "b", () => "k0")})`;
  db.run(
    `UPDATE temp.${temp}_plan SET op = 'append', conflict = NULL
     WHERE (conflict = 'key_collision' OR (conflict = 'displaced' AND ${isNew})) ${unrelated.join(" ")}`,
  );
  if (selectNumber(db, `SELECT count(*) FROM temp.${temp}_plan WHERE op = 'append'`) === 0) return;
  const [rowid, ...content] = columns;
  const cells = (alias: string): string[] => content.map((column) => `quote(${cellOf(alias, column)})`);
  const keyOf = (alias: string): string => cellOf(alias, rowid as Column);
  const gained = `SELECT ${cells("o")} FROM ${ours.ref} AS o
    WHERE ${keyOf("o")} NOT IN (SELECT ${keyOf("b")} FROM ${base.ref} AS b)
    AND NOT EXISTS (SELECT 1 FROM ${theirs.ref} AS t
      WHERE ${sameKeyAs(sides, theirs, "t", "o")} AND ${sameCells(columns, "t", "o")})`;
  db.run(
    `UPDATE temp.${temp}_plan SET op = NULL
     WHERE op = 'append' AND (SELECT ${cells("t")} FROM ${theirs.ref} AS t WHERE ${keyOf("t")} = k0) IN (${gained})`,
  );
}

/** Rebuilds each external-content index whose content may have changed. */
export function rebuildExternalIndexes(db: Connection, catalog: Catalog, written: Set<string>): void {
  const tables = catalog.get("main") ?? new Map<string, SchemaObject>();
  for (const { name, virtual } of tables.values()) {
    if (!virtual?.content) continue;
    const content = fold(virtual.content);
    const isView = selectNumber(
      db,
      "SELECT count(*) FROM main.sqlite_master WHERE type = 'view' AND lower(name) = ?",
      content,
    );
    if (isView ? written.size > 0 : written.has(content))
      db.run(`INSERT INTO main.${quote(name)} (${quote(name)}) VALUES ('rebuild')`);
  }
}
