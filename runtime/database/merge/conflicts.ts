// Conflicts are noted by key as they are met, and described once ours is back as it was.
import type { SQLQueryBindings } from "bun:sqlite";
import { type Connection, withBigIntegers } from "../connection.ts";
import { cellOf, keyColumns, keyOf } from "../rows/pair.ts";
import { encodeCells, type JsonRow, toRow } from "../rows/values.ts";
import { type Column, findColumn, haveSameKey, pragmaRows, type Table } from "../schema.ts";
import { allOf, anyOf, fold, quote, selectColumn } from "../sql.ts";
import { type Catalog, findTable, type Sides } from "./sides.ts";
import type { Conflict, ConflictKind } from "./types.ts";

type Subject = Pick<Sides, "ours" | "columns">;

export interface ConflictList {
  count(): number;
  /** Counts conflicts that are past the limit anyway. */
  skip(count: number): void;
  /** `keyValues` and `from` are SQL for the row's key. `only` limits the columns shown. */
  addKeyed(ours: Table, kind: ConflictKind, keyValues: string[], from: string, message: string, only?: Column[]): void;
  addPlanned(sides: Sides, id: number, kind: ConflictKind, message: string, only?: Column[]): void;
  addUnkeyed(subject: Subject, side: "ours" | "theirs", values: string[], from: string, message: string): void;
  describe(): Conflict[];
}

export function listConflicts(db: Connection, catalog: Catalog, limit: number): ConflictList {
  const encoding = selectColumn<string>(db, "PRAGMA encoding")[0] ?? "UTF-8";
  const pending: (() => Conflict)[] = [];
  let count = 0;

  const readRow = (columns: Column[], values: string[], from: string, ...bound: SQLQueryBindings[]): JsonRow | null => {
    const [encoded] = selectColumn<string>(db, `SELECT ${encodeCells(values)} FROM ${from} LIMIT 1`, ...bound);
    return encoded === undefined ? null : toRow(encoded, columns, encoding);
  };

  const addKeyed: ConflictList["addKeyed"] = (ours, kind, keyValues, from, message, only) => {
    if (count++ >= limit) return;
    const key = readRow(keyColumns(ours), keyValues, from) ?? {};
    using statement = db.prepare(`SELECT ${keyValues} FROM ${from}`);
    const bound = withBigIntegers(statement).values()[0] ?? [];
    const where = allOf(ours.key.map((part) => `${cellOf("x", part)} IS ? COLLATE ${quote(part.collation)}`));
    const rowIn = (schema: "base" | "main" | "theirs"): JsonRow | null => {
      const table = findTable(db, catalog, schema, ours.name);
      if (!table || !haveSameKey(table, ours)) return null;
      const columns = table.columns.filter(
        ({ name }) => only?.some((column) => fold(column.name) === fold(name)) ?? true,
      );
      return readRow(
        columns,
        columns.map((column) => cellOf("x", column)),
        `${table.ref} AS x WHERE ${where}`,
        ...bound,
      );
    };
    /** For a row that ours lacks: the row of ours that already has one of its UNIQUE values. */
    const rivalOf = (): JsonRow | null => {
      const theirs = findTable(db, catalog, "theirs", ours.name);
      if (!theirs || !haveSameKey(theirs, ours)) return null;
      const from = `${theirs.ref} AS x CROSS JOIN ${ours.ref} AS o WHERE ${where} AND ${sharesUniqueValue(db, ours, theirs)}`;
      return readRow(
        ours.columns,
        ours.columns.map((column) => cellOf("o", column)),
        from,
        ...bound,
      );
    };
    pending.push(() => ({
      kind,
      table: ours.name,
      key,
      base: rowIn("base"),
      ours: rowIn("main") ?? (kind === "constraint" ? rivalOf() : null),
      theirs: rowIn("theirs"),
      message,
    }));
  };

  return {
    count: () => count,
    skip(more): void {
      count += more;
    },
    addKeyed,
    addPlanned({ ours, temp }, id, kind, message, only): void {
      addKeyed(
        ours,
        kind,
        ours.key.map((_, at) => `k${at}`),
        `temp.${temp}_plan WHERE rowid = ${id}`,
        message,
        only,
      );
    },
    addUnkeyed({ ours, columns }, side, values, from, message): void {
      if (count++ >= limit) return;
      const row = readRow(columns, values, from);
      const rows = { base: null, ours: null, theirs: null, [side]: row };
      pending.push(() => ({ kind: "constraint", table: ours.name, key: keyOf(ours, row ?? {}), ...rows, message }));
    },
    describe: () => pending.map((describe) => describe()),
  };
}

/** SQL for: `o` and `x` agree on all the columns of a plain UNIQUE index. */
function sharesUniqueValue(db: Connection, ours: Table, theirs: Table): string {
  const indexes = pragmaRows<{ name: string; unique: number; partial: number }>(db, "main", "index_list", ours.name);
  const matches = indexes
    .filter(({ unique, partial }) => unique && !partial)
    .map(({ name }) => {
      const parts = pragmaRows<{ name: string | null; coll: string; key: number }>(db, "main", "index_xinfo", name);
      return allOf(
        parts
          .filter(({ key }) => key)
          .map(({ name: column, coll }) =>
            column !== null && findColumn(theirs, column)
              ? `o.${quote(column)} = x.${quote(column)} COLLATE ${quote(coll)}`
              : "0",
          ),
      );
    });
  return anyOf(matches);
}

const MESSAGES: Record<string, string> = {
  cell: "Both sides gave the same cell different values",
  update_delete: "One side changed the row and the other deleted it",
  key_collision: "Both sides inserted different rows under one key",
};

export function reportPlan(sides: Sides, conflicts: ConflictList, limit: number): void {
  const { db, temp, columns } = sides;
  using statement = db.prepare<{ id: number; conflict: ConflictKind; clashes: string; total: number }>(
    `SELECT rowid AS id, conflict, clashes, (SELECT count(conflict) FROM temp.${temp}_plan) AS total
     FROM temp.${temp}_plan WHERE conflict IS NOT NULL ORDER BY rowid LIMIT ${limit + 1}`,
  );
  const rows = statement.all();
  for (const { id, conflict, clashes } of rows) {
    const only = conflict === "cell" ? columns.filter((_, at) => clashes[at] === "1") : undefined;
    conflicts.addPlanned(sides, id, conflict, MESSAGES[conflict] ?? conflict, only);
  }
  conflicts.skip((rows[0]?.total ?? 0) - rows.length);
}
