// What a reviewer needs to read an update: some unchanged cells to know the row by, and the changed parts of values
// that are too long to take in at a glance.
import type { Excerpt, RowContext } from "../../protocol/diff.ts";
import { blobExcerpt, textExcerpt } from "../excerpt.ts";
import type { Column } from "../schema.ts";
import { cellOf, keyColumns, type Pair } from "./pair.ts";
import { type Cell, MAX_BLOB_BYTES, toJson } from "./values.ts";

const UNCHANGED_CELLS = 3;
const LONG_TEXT_BYTES = 120;
/** Each takes two of the 2,000 result columns that SQLite allows. */
const MAX_EXCERPTED_COLUMNS = 400;
const NAMING = /name|title|subject|label|slug|e_?mail/i;
/** These say nothing of which row it is, and a page may be passed around. */
const CONFIDENTIAL = /passw|secret|token|hash|digest|salt|api_?key|private/i;

/** One compared column of an updated row. */
export interface UpdatedCell {
  column: Column;
  was: Cell;
  is: Cell;
  isSame: boolean;
}

/** Further result columns for the statement that reads updates: both sides of each long value that changed. */
export function longValuesSql({ compared }: Pair): string[] {
  const likelyFirst = [...compared.entries()].sort(
    ([, one], [, other]) => typeRank(one.column) - typeRank(other.column),
  );
  return likelyFirst.slice(0, MAX_EXCERPTED_COLUMNS).flatMap(([at, { column, old, same }]) => {
    if (!old) return [];
    const [was, is] = [cellOf("b", old), cellOf("a", column)];
    const whole = (value: string): string =>
      `CASE WHEN typeof(${value}) IN ('text', 'blob') AND NOT ${same} THEN CAST(${value} AS BLOB) END`;
    return [`${whole(was)} AS was${at}`, `${whole(is)} AS is${at}`];
  });
}

const typeRank = ({ affinity }: Column): number => (affinity === "TEXT" ? 0 : affinity === "BLOB" ? 1 : 2);

/** `row` has the result columns of `longValuesSql`. */
export function rowContext(pair: Pair, cells: UpdatedCell[], row: Record<string, unknown>): RowContext {
  const { encoding } = pair;
  const excerpts = cells.flatMap((cell, at) => {
    const excerpt = excerptOf(cell, row[`was${at}`], row[`is${at}`], encoding);
    return excerpt ? [[cell.column.name, excerpt]] : [];
  });
  const unchanged = tellingCells(cells, keyColumns(pair.after)).map(({ column, is }) => [
    column.name,
    toJson(is, column, encoding),
  ]);
  return {
    unchanged: Object.fromEntries(unchanged),
    ...(excerpts.length > 0 && { excerpts: Object.fromEntries(excerpts) }),
  };
}

/** Names before other texts, and those before numbers. The result is in the table's order. */
function tellingCells(cells: UpdatedCell[], key: Column[]): UpdatedCell[] {
  const candidates = cells.filter(
    ({ column, is, isSame }) =>
      isSame && !["null", "blob"].includes(is.type) && !key.includes(column) && !CONFIDENTIAL.test(column.name),
  );
  const rank = ({ column, is }: UpdatedCell): number => (is.type !== "text" ? 2 : NAMING.test(column.name) ? 0 : 1);
  const chosen = candidates.toSorted((one, other) => rank(one) - rank(other)).slice(0, UNCHANGED_CELLS);
  return candidates.filter((cell) => chosen.includes(cell));
}

function excerptOf({ was, is }: UpdatedCell, before: unknown, after: unknown, encoding: string): Excerpt | undefined {
  if (!(before instanceof Uint8Array && after instanceof Uint8Array) || was.type !== is.type) return undefined;
  const isText = is.type === "text";
  if (Math.max(before.length, after.length) <= (isText ? LONG_TEXT_BYTES : MAX_BLOB_BYTES)) return undefined;
  if (!isText) return blobExcerpt(before, after);
  const decoder = new TextDecoder(encoding as "utf-8", { ignoreBOM: true });
  const [old, now] = [decoder.decode(before), decoder.decode(after)];
  // Texts that differ only in invalid bytes decode alike.
  return old === now ? blobExcerpt(before, after) : textExcerpt(old, now);
}
