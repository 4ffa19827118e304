// How each column was edited, counted in the pass that counts a table's changed rows. The checks for loss ask the same
// of the same rows, and would otherwise read them all twice more.
import type { Column } from "../schema.ts";
import { cellOf, commonAffinity, type Edit, type Edits, type Pair } from "./pair.ts";

/** The weight of an edit that changes a value's type. It exceeds any row count, so one such edit shows in the sum. */
const MIXED = 1e15;
/** A statement takes at most 2,000 results. */
const MAX_COLUMNS = 1900;

export interface EditCounter {
  /** Aggregates over `a` and `b`. */
  terms: string[];
  read(results: unknown[]): Edits;
}

/** `isPaired` is SQL for whether the row has a `b`. Undefined if a column changed its type, or there are too many. */
export function editCounter({ before, after, compared }: Pair, isPaired: string): EditCounter | undefined {
  const kept = compared.flatMap(({ column, old }) => (old ? [{ column, old }] : []));
  if (kept.length > MAX_COLUMNS || kept.some(({ old }) => !commonAffinity(before, after, old.name))) return undefined;
  const counted = kept.filter(({ column }) => !after.key.some(({ name }) => name === column.name));
  const term = (old: Column, column: Column): string => {
    const [was, is] = [cellOf("b", old), cellOf("a", column)];
    const weight = `CASE typeof(${was}) WHEN typeof(${is}) THEN 1 WHEN 'null' THEN 0 ELSE ${MIXED}.0 END`;
    return `sum(${weight}) FILTER (WHERE ${isPaired} AND +${was} IS NOT +${is} COLLATE BINARY)`;
  };
  return {
    terms: counted.map(({ old, column }) => term(old, column)),
    read: (results) =>
      new Map(
        counted.flatMap(({ column }, at): [string, Edit][] => {
          const sum = Number(results[at]);
          return results[at] === null ? [] : [[column.name, sum >= MIXED ? "mixed" : sum]];
        }),
      ),
  };
}
