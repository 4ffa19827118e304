// Compares two versions of one table, and returns the counts and sample rows of what changed.
import type { RowSample, TableChange } from "../../protocol/diff.ts";
import { type Column, haveSameKey, type Table } from "../schema.ts";
import { selectNumber } from "../sql.ts";
import { pairWithKey, sideWithKey } from "./key-filter.ts";
import { compareByKey, sampleRows } from "./keyed.ts";
import { compareAsMultiset } from "./multiset.ts";
import { type Context, keyMayBeNull, makePair, type Pair, type Run, type Scope, wholeTable } from "./pair.ts";
import { countOf, OPS, readRuns } from "./runs.ts";

const ROWID: Column = {
  name: "rowid",
  type: "INTEGER",
  affinity: "INTEGER",
  notNull: true,
  defaultSql: null,
  generated: false,
};

/** A contentless full-text table stores no text, so only its rowids can be compared. */
function readable(table: Table): Table {
  return table.virtual?.content === "" ? { ...table, columns: [ROWID] } : table;
}

function countRows({ db }: Context, table: Table): number {
  return selectNumber(db, `SELECT count(*) FROM ${table.ref} NOT INDEXED`);
}

/** A created table's rows are all inserted, and a dropped table's all deleted. */
export function compareWithNothing(context: Context, table: Table, change: "created" | "dropped"): TableChange {
  const [alias, op] = change === "created" ? (["a", "insert"] as const) : (["b", "delete"] as const);
  const rows = countRows(context, table);
  const shown = readable(table);
  const { source, count } = sideWithKey(context, shown, alias, { source: wholeTable(table, alias), count: rows });
  const run: Run = { op, count, read: (window) => sampleRows(context, shown, alias, source, "1", window) };
  const sizes = { rows_before: alias === "b" ? rows : 0, rows_after: alias === "a" ? rows : 0 };
  return { name: table.name, ...sizes, ...describeRuns(context, [run], [shown]) };
}

/** Without a scope, looks at every row. */
export function compareTables(context: Context, before: Table, after: Table, narrowed?: Scope): TableChange {
  const scope = narrowed ?? {
    a: wholeTable(after, "a"),
    b: wholeTable(before, "b"),
    rowsBefore: countRows(context, before),
    rowsAfter: countRows(context, after),
  };
  const pair = pairWithKey(makePair(context, readable(before), readable(after), scope));
  const sizes = { rows_before: scope.rowsBefore, rows_after: scope.rowsAfter };
  return { name: after.name, ...sizes, ...describeRuns(context, compareRows(pair), [pair.after, pair.before]) };
}

function compareRows(pair: Pair): Run[] {
  if (!haveSameKey(pair.before, pair.after)) return compareAsMultiset(pair, { nullKeysOnly: false });
  const unkeyed = [pair.before, pair.after].some(keyMayBeNull) ? compareAsMultiset(pair, { nullKeysOnly: true }) : [];
  return [...compareByKey(pair, countOf(unkeyed, "insert") - countOf(unkeyed, "delete")), ...unkeyed];
}

function describeRuns(
  { samples: limit, listing }: Context,
  runs: Run[],
  tables: Table[],
): Pick<TableChange, "inserted" | "updated" | "deleted" | "samples"> {
  listing?.take(runs, tables);
  const samples = OPS.flatMap((op) => [...readRuns(runs, op, { offset: 0, limit })]);
  return {
    inserted: countOf(runs, "insert"),
    updated: countOf(runs, "update"),
    deleted: countOf(runs, "delete"),
    samples: chooseSamples(samples, limit),
  };
}

/** Takes from each kind of change in turn, so that a few deletes are not hidden behind many inserts. */
function chooseSamples(samples: RowSample[], limit: number): RowSample[] {
  const kinds = OPS.map((kind) => samples.filter(({ op }) => op === kind));
  const byTurn = kinds.flatMap((kind) => kind.map((sample, turn) => ({ sample, turn })));
  const chosen = new Set(
    byTurn
      .sort((one, other) => one.turn - other.turn)
      .slice(0, limit)
      .map(({ sample }) => sample),
  );
  return kinds.flat().filter((sample) => chosen.has(sample));
}
