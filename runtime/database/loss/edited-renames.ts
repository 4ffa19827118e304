// A table or column that was renamed, and then had a few values edited. SQLite keeps no record of a rename, and the same
// result comes of a copy that went wrong in a few rows. So a reviewer is shown the rename and the rows that differ, but
// the loss stands, and promote still asks for `--accept-loss`.
import { grouped, plural } from "../../protocol/wording.ts";
import { cellOf } from "../rows/pair.ts";
import { type Column, findColumn } from "../schema.ts";
import { selectNumber } from "../sql.ts";
import { joined, type Pairing } from "./pairing.ts";
import type { Loss } from "./types.ts";
import { aggregate, alike, countWhere, untyped, type Versions } from "./versions.ts";

const SAMPLE_ROWS = 2000;

/** Nine in ten, or all but one. */
const isNearlyAll = (count: number, all: number): boolean => count >= Math.max(2, Math.min(all - 1, all * 0.9));

/** Whether nearly all rows are as they were, in at least half of the columns of `content`. */
export function hasFewEdits(
  { db, countRows }: Versions,
  verdict: { pairing: Pairing; rewritten: Column[] },
  content: Column[],
): boolean {
  const { old, now, kept } = verdict.pairing;
  const steady = kept.filter((pair) => content.includes(pair.old) && !verdict.rewritten.includes(pair.old));
  if (steady.length === 0 || steady.length * 2 < content.length) return false;
  const rowsOf = (side: "old" | "now"): string =>
    `SELECT ${steady.map((pair) => untyped(cellOf("t", pair[side])))} FROM ${verdict.pairing[side].ref} AS t NOT INDEXED`;
  // Equal rows count once, so that a column of flags proves nothing.
  const shared = selectNumber(db, `SELECT count(*) FROM (${rowsOf("old")} INTERSECT ${rowsOf("now")})`);
  return isNearlyAll(shared, Math.min(countRows(old), countRows(now)));
}

/** The new column, not among `taken`, that has nearly all values of the dropped `column`, and the loss of the others. */
export function findEditedColumn(
  { db }: Versions,
  pairing: Pairing,
  column: Column,
  taken: Set<Column>,
): { holder: Column; loss: Loss } | undefined {
  const { old, now, link } = pairing;
  if (!link) return undefined;
  const fresh = now.columns.filter(
    (other) =>
      !findColumn(old, other.name) &&
      !other.generated &&
      !taken.has(other) &&
      !link.renamed.some((part) => part.now === other),
  );
  const was = cellOf("b", column);
  const rows = `${joined(pairing, link)} WHERE ${was} IS NOT NULL`;
  // Any two flags agree in most rows, so the other values must agree too.
  const commonest = `(SELECT value FROM (SELECT ${was} AS value FROM ${old.ref} AS b NOT INDEXED WHERE ${was} IS NOT NULL
    LIMIT ${SAMPLE_ROWS}) GROUP BY value COLLATE BINARY ORDER BY count(*) DESC LIMIT 1)`;
  const isRare = `+${was} IS NOT +${commonest} COLLATE BINARY`;
  const counts = aggregate(db, rows, fresh, (other) => ({
    values: "count(*)",
    kept: countWhere(alike(was, cellOf("a", other))),
    rare: countWhere(isRare),
    rareKept: countWhere(`${isRare} AND ${alike(was, cellOf("a", other))}`),
  }));
  const [best] = counts
    .map((count, at) => ({ ...count, holder: fresh[at] as Column }))
    .filter(({ values, kept, rare, rareKept }) => isNearlyAll(kept, values) && isNearlyAll(rareKept, rare))
    .sort((one, other) => other.kept - one.kept);
  if (!best || best.kept === best.values) return undefined;
  const { holder, values, kept } = best;
  const count = values - kept;
  const message = `column ${old.name}.${column.name} seems renamed to ${holder.name}, but without ${grouped(count)} of its ${plural(values, "value")}`;
  return { holder, loss: { kind: "column_dropped", table: old.name, column: column.name, count, message } };
}
