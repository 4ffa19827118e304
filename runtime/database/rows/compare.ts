// Compares two versions of one table, and returns the counts and sample rows of what changed.
import type { RowSample, TableChange } from "../../protocol/diff.ts";
import { type Column, haveSameKey, type Table } from "../schema.ts";
import { selectNumber } from "../sql.ts";
import { compareByKey, sampleRows } from "./keyed.ts";
import { compareAsMultiset } from "./multiset.ts";
import { type Context, type Found, keyMayBeNull, makePair, type Pair, type Scope, wholeTable } from "./pair.ts";

const ROWID: Column = {
  name: "rowid",
  type: "INTEGER",
  affinity: "INTEGER",
  notNull: true,
  defaultSql: null,
  generated: false,
};
const NOTHING: Found = { inserted: 0, updated: 0, deleted: 0, samples: [] };

/** A contentless full-text table stores no text, so only its rowids can be compared. */
function readable(table: Table): Table {
  return table.virtual?.content === "" ? { ...table, columns: [ROWID] } : table;
}

function countRows({ db }: Context, table: Table): number {
  return selectNumber(db, `SELECT count(*) FROM ${table.ref} NOT INDEXED`);
}

/** A created table's rows are all inserted, and a dropped table's all deleted. */
export function compareWithNothing(context: Context, table: Table, change: "created" | "dropped"): TableChange {
  const alias = change === "created" ? "a" : "b";
  const rows = countRows(context, table);
  const [inserted, deleted] = change === "created" ? [rows, 0] : [0, rows];
  const samples = sampleRows(context, readable(table), alias, wholeTable(table, alias), "1", context.samples);
  return { name: table.name, rows_before: deleted, rows_after: inserted, inserted, updated: 0, deleted, samples };
}

/** Without a scope, looks at every row. */
export function compareTables(context: Context, before: Table, after: Table, narrowed?: Scope): TableChange {
  const scope = narrowed ?? {
    a: wholeTable(after, "a"),
    b: wholeTable(before, "b"),
    rowsBefore: countRows(context, before),
    rowsAfter: countRows(context, after),
  };
  const { samples, ...counts } = compareRows(makePair(context, readable(before), readable(after), scope));
  const sizes = { rows_before: scope.rowsBefore, rows_after: scope.rowsAfter };
  return { name: after.name, ...sizes, ...counts, samples: chooseSamples(samples, context.samples) };
}

function compareRows(pair: Pair): Found {
  if (!haveSameKey(pair.before, pair.after)) return compareAsMultiset(pair, { nullKeysOnly: false });
  const unkeyed = [pair.before, pair.after].some(keyMayBeNull)
    ? compareAsMultiset(pair, { nullKeysOnly: true })
    : NOTHING;
  const keyed = compareByKey(pair, unkeyed.inserted - unkeyed.deleted);
  return {
    inserted: keyed.inserted + unkeyed.inserted,
    updated: keyed.updated,
    deleted: keyed.deleted + unkeyed.deleted,
    samples: [...keyed.samples, ...unkeyed.samples],
  };
}

/** Takes from each kind of change in turn, so that a few deletes are not hidden behind many inserts. */
function chooseSamples(samples: RowSample[], limit: number): RowSample[] {
  const kinds = (["insert", "update", "delete"] as const).map((kind) => samples.filter(({ op }) => op === kind));
  const byTurn = kinds.flatMap((kind) => kind.map((sample, turn) => ({ sample, turn })));
  const chosen = new Set(
    byTurn
      .sort((one, other) => one.turn - other.turn)
      .slice(0, limit)
      .map(({ sample }) => sample),
  );
  return kinds.flat().filter((sample) => chosen.has(sample));
}
