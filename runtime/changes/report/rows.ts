// Lays a table's sample rows out as a grid, for the terminal and the page alike.
import type { CellValue, RowSample, TableChange } from "../../protocol/diff.ts";
import { grouped, plural } from "../../protocol/wording.ts";
import { changedRows, visible } from "./text.ts";

export interface GridCell {
  /** A key of an updated row, which did not change. */
  same?: CellValue | undefined;
  before?: CellValue | undefined;
  after?: CellValue | undefined;
}

export interface Grid {
  columns: { name: string; isKey: boolean }[];
  rows: { op: RowSample["op"]; cells: GridCell[] }[];
}

export const ROW_SIGNS = { insert: "+", update: "~", delete: "-" } as const;

export function sampleGrid(samples: RowSample[]): Grid {
  const keys = new Set(samples.flatMap((sample) => Object.keys(sample.key)));
  // Whole rows come first, as they have the table's own order of columns.
  const ordered = samples.toSorted((a, b) => Number(a.op === "update") - Number(b.op === "update"));
  const names = [
    ...new Set([...keys, ...ordered.flatMap(({ before, after }) => Object.keys({ ...before, ...after }))]),
  ];
  return {
    columns: names.map((name) => ({ name, isKey: keys.has(name) })),
    rows: samples.map((sample) => ({ op: sample.op, cells: names.map((name) => gridCell(sample, name)) })),
  };
}

function gridCell({ op, key, before, after }: RowSample, column: string): GridCell {
  // A column may be called `constructor`.
  const read = (row: RowSample["before"]): CellValue | undefined =>
    row && Object.hasOwn(row, column) ? row[column] : undefined;
  const cell = { before: read(before), after: read(after) };
  if (cell.before !== undefined || cell.after !== undefined) return cell;
  const side = { update: "same", insert: "after", delete: "before" }[op];
  return { [side]: read(key) };
}

/**
 * Text that could be mistaken for an empty cell, a number, NULL, a blob, a truncated value or a
 * change.
 */
const AMBIGUOUS = /^$|^\s|\s$|^(null|[-+]?inf(inity)?)$|^[-+]?[\d.]+(e[-+]?\d+)?$|^x?'|→|bytes\)$/i;

/**
 * One safe line. Text is bare, unless it could be mistaken for another value: then it is quoted as
 * in SQL.
 */
export function formatValue(value: CellValue): string {
  if (value === null) return "NULL";
  if (typeof value === "number") return String(value);
  if (typeof value === "string") return escapeText(AMBIGUOUS.test(value) ? `'${value.replaceAll("'", "''")}'` : value);
  if ("integer" in value) return visible(value.integer);
  if ("real" in value) return visible(value.real);
  const size = `(${plural(value.bytes, "byte")})`;
  if ("text" in value) return `${escapeText(value.text)}… ${size}`;
  return value.blob.length < value.bytes * 2 ? `x'${visible(value.blob)}…' ${size}` : `x'${visible(value.blob)}'`;
}

/**
 * Backslashes are doubled only where one could be mistaken for the escape of a hidden character.
 */
function escapeText(text: string): string {
  return /\\[\\nrtxu]/.test(visible(text)) ? visible(text.replaceAll("\\", "\\\\")) : text;
}

export function rowTotals({ rows_before, rows_after }: TableChange): string {
  const after = plural(rows_after, "row");
  return rows_before === rows_after ? after : `${grouped(rows_before)} → ${after}`;
}

/** Says how many changed rows are left out, if any are. */
export function unshownRows(table: TableChange, shown: number): string | undefined {
  const rest = changedRows(table) - shown;
  const noun = shown > 0 ? "more changed row" : "changed row";
  return rest > 0 ? `${plural(rest, noun)} not shown` : undefined;
}
