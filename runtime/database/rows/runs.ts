// Reads any stretch of a table's changed rows. A diff's samples and the full listing both come
// from here, so they agree on every row and on the order: inserts, then updates, then deletes.
import type { RowSample } from "../../protocol/diff.ts";
import type { Run, Window } from "./pair.ts";

type Op = RowSample["op"];

export const OPS = ["insert", "update", "delete"] as const;

/** Without `op`, those of every kind. */
function runsOf(runs: Run[], op: Op | undefined): Run[] {
  return (op ? [op] : OPS).flatMap((wanted) => runs.filter((run) => run.op === wanted));
}

export function countOf(runs: Run[], op: Op | undefined): number {
  return runsOf(runs, op).reduce((sum, { count }) => sum + count, 0);
}

export function* readRuns(runs: Run[], op: Op | undefined, { offset, limit }: Window): Iterable<RowSample> {
  let start = 0;
  for (const { count, read } of runsOf(runs, op)) {
    const first = Math.max(0, offset - start);
    // An exact limit lets SQLite stop at the last changed row, and not at the end of the table.
    const end = Math.min(count, offset + limit - start);
    if (end > first) yield* read({ offset: first, limit: end - first });
    start += count;
  }
}
