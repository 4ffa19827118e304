// Collects conflicts. Each is noted by its key when it is found, and its rows are read later, after the rollback,
// so that the report shows ours as it was.
import type { SQLQueryBindings } from "bun:sqlite";
import { type Connection, withBigIntegers } from "../connection.ts";
import { cellOf, keyColumns, keyOf } from "../rows/pair.ts";
import { encodeCells, type JsonRow, toRow } from "../rows/values.ts";
import { type Column, findColumn, haveSameKey, pragmaRows, type Table } from "../schema.ts";
import { allOf, anyOf, fold, quote, selectColumn, selectNumber } from "../sql.ts";
import { type Catalog, findTable, planKeys, type Sides } from "./sides.ts";
import type { Conflict, ConflictKind } from "./types.ts";

type Subject = Pick<Sides, "ours" | "columns">;

type Side = "base" | "ours" | "theirs";

/** Some rows of one side's `table`: `from` is a FROM clause, with any WHERE, that gives them the alias. */
interface Rows {
  table: Table;
  side: Side;
  alias: string;
  from: string;
}

export interface ConflictList {
  count(): number;
  /** Adds to the count only, for conflicts beyond the number that are described. */
  skip(count: number): void;
  /** For the row `id` of the table's plan. `only` limits the columns shown. */
  addPlanned(sides: Sides, id: number, kind: ConflictKind, message: string, only?: Column[]): void;
  /** A broken constraint in a row without a key. `values` and `from` are SQL for its cells. */
  addUnkeyed(subject: Subject, side: Side, values: string[], from: string, message: string): void;
  /** One for each of the rows. */
  addAll(rows: Rows, kind: ConflictKind, message: string): void;
  /** The same for a query that gives as `v0…` each row's key, or all its cells if the table has no key. */
  addSelected(table: Table, side: Side, query: string, kind: ConflictKind, message: string): void;
  /** One for a table as a whole. */
  addTable(name: string, kind: ConflictKind, message: string): void;
  describe(): Conflict[];
}

export const identifyingColumns = ({ key, columns }: Table): { name: string }[] => (key.length > 0 ? key : columns);

export function listConflicts(db: Connection, catalog: Catalog, limit: number): ConflictList {
  const encoding = selectColumn<string>(db, "PRAGMA encoding")[0] ?? "UTF-8";
  const pending: (() => Conflict)[] = [];
  let count = 0;

  const readRow = (columns: Column[], values: string[], from: string, ...bound: SQLQueryBindings[]): JsonRow | null => {
    const [encoded] = selectColumn<string>(db, `SELECT ${encodeCells(values)} FROM ${from} LIMIT 1`, ...bound);
    return encoded === undefined ? null : toRow(encoded, columns, encoding);
  };

  const addKeyed = (
    ours: Table,
    kind: ConflictKind,
    keyValues: string[],
    from: string,
    message: string,
    only?: Column[],
  ): void => {
    if (count++ >= limit) return;
    const key = readRow(keyColumns(ours), keyValues, from) ?? {};
    using statement = db.prepare(`SELECT ${keyValues} FROM ${from}`);
    const bound = withBigIntegers(statement).values()[0] ?? [];
    const where = allOf(ours.key.map((part) => `${cellOf("x", part)} IS ? COLLATE ${quote(part.collation)}`));
    const rowIn = (schema: "base" | "main" | "theirs"): JsonRow | null => {
      const table = findTable(db, catalog, schema, ours.name);
      if (!table || !haveSameKey(table, ours)) return null;
      const shown = only && new Set(only.map(({ name }) => fold(name)));
      const columns = table.columns.filter(({ name }) => shown?.has(fold(name)) ?? true);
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
      const from = `${theirs.ref} AS x CROSS JOIN ${ours.ref} AS o
        WHERE ${where} AND ${sharesUniqueValue(db, ours, theirs)}`;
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

  const addRow = (
    { ours, columns }: Subject,
    side: Side,
    kind: ConflictKind,
    values: string[],
    from: string,
    message: string,
  ): void => {
    if (count++ >= limit) return;
    const row = readRow(columns, values, from);
    const rows = { base: null, ours: null, theirs: null, [side]: row };
    pending.push(() => ({ kind, table: ours.name, key: keyOf(ours, row ?? {}), ...rows, message }));
  };

  let lists = 0;
  const addSelected: ConflictList["addSelected"] = (table, side, query, kind, message) => {
    const list = `temp.merge_conflicts_${lists++}`;
    db.run(`CREATE TABLE ${list} AS ${query}`);
    const ids = selectColumn<number>(db, `SELECT rowid FROM ${list} LIMIT ${limit}`);
    const values = identifyingColumns(table).map((_, at) => `v${at}`);
    for (const id of ids) {
      const from = `${list} WHERE rowid = ${id}`;
      if (table.key.length > 0) addKeyed(table, kind, values, from, message);
      else addRow({ ours: table, columns: table.columns }, side, kind, values, from, message);
    }
    count += selectNumber(db, `SELECT count(*) FROM ${list}`) - ids.length;
  };

  return {
    count: () => count,
    skip(more): void {
      count += more;
    },
    addPlanned(sides, id, kind, message, only): void {
      addKeyed(sides.ours, kind, planKeys(sides), `temp.${sides.temp}_plan WHERE rowid = ${id}`, message, only);
    },
    addUnkeyed: (subject, side, values, from, message) => addRow(subject, side, "constraint", values, from, message),
    addAll({ table, side, alias, from }, kind, message): void {
      const values = identifyingColumns(table).map((column, at) => `+${cellOf(alias, column)} AS v${at}`);
      addSelected(table, side, `SELECT ${values} FROM ${from}`, kind, message);
    },
    addSelected,
    addTable(table, kind, message): void {
      if (count++ < limit)
        pending.push(() => ({ kind, table, key: {}, base: null, ours: null, theirs: null, message }));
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
