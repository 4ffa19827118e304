// Lays a table's sample rows out as a grid, for the terminal and the page alike.
import type { CellValue, Excerpt, Hunk, RowSample, SampleInContext, TableChange } from "../../protocol/diff.ts";
import { grouped, plural } from "../../protocol/wording.ts";
import { changedRows, visible } from "./text.ts";

export interface GridCell {
  /** A key of an updated row, which did not change. */
  same?: CellValue | undefined;
  /** Another cell of an updated row, shown only to know the row by. */
  unchanged?: CellValue | undefined;
  before?: CellValue | undefined;
  after?: CellValue | undefined;
  /** Set if `before` and `after` are too long to compare by eye. */
  excerpt?: Excerpt | undefined;
}

export interface Grid {
  columns: { name: string; isKey: boolean }[];
  rows: { op: RowSample["op"]; cells: GridCell[] }[];
}

export const ROW_SIGNS = { insert: "+", update: "~", delete: "-" } as const;

/** The key's columns come first. The others are as in `order`, where the table's own order is known. */
export function sampleGrid(samples: SampleInContext[], order: string[] = []): Grid {
  const keys = new Set(samples.flatMap((sample) => Object.keys(sample.key)));
  // Whole rows come first, as they have the table's own order of columns.
  const whole = samples.filter(({ op }) => op !== "update");
  const namesIn = ({ before, after }: RowSample): string[] => Object.keys({ ...before, ...after });
  const unchanged = samples.flatMap(({ context }) => Object.keys(context?.unchanged ?? {}));
  const present = new Set([...whole.flatMap(namesIn), ...unchanged, ...samples.flatMap(namesIn)]);
  const names = [...new Set([...keys, ...order.filter((name) => present.has(name)), ...present])];
  return {
    columns: names.map((name) => ({ name, isKey: keys.has(name) })),
    rows: samples.map((sample) => ({ op: sample.op, cells: names.map((name) => gridCell(sample, name)) })),
  };
}

function gridCell({ op, key, before, after, context }: SampleInContext, column: string): GridCell {
  // A column may be called `constructor`.
  const read = <Value>(row: Record<string, Value> | null | undefined): Value | undefined =>
    row && Object.hasOwn(row, column) ? row[column] : undefined;
  const cell = { before: read(before), after: read(after) };
  if (cell.before !== undefined || cell.after !== undefined) return { ...cell, excerpt: read(context?.excerpts) };
  const unchanged = read(context?.unchanged);
  if (unchanged !== undefined) return { unchanged };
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

const BRIEF_LENGTH = 40;

/** For a cell that only helps to know its row. */
export function formatBriefly(value: CellValue): string {
  const text = formatValue(value);
  return text.length > BRIEF_LENGTH ? `${text.slice(0, BRIEF_LENGTH - 1).toWellFormed()}…` : text;
}

/** Each hunk as `render` makes it, with an ellipsis wherever something is left out. */
export function joinHunks<Part>({ hunks }: Excerpt, render: (hunk: Hunk) => Part): (Part | string)[] {
  const parts = hunks.flatMap((hunk, at) => [at > 0 ? " … " : hunk.offset > 0 ? "…" : "", render(hunk)]);
  return hunks.at(-1)?.next === "end" ? parts : [...parts, "…"];
}

/** One side of an excerpt, not yet escaped. */
export function excerptSide(excerpt: Excerpt, side: "removed" | "added"): string {
  return joinHunks(excerpt, (hunk) => hunk.lead + hunk[side] + hunk.trail).join("");
}

/** Such as "(5,000 → 4,999 characters)". It says so if not all of the change is shown. */
export function excerptNote({ type, lengths: [before = 0, after = 0], hunks, more }: Excerpt): string {
  const size = plural(after, type === "blob" ? "byte" : "character");
  const notes = [
    before === after ? size : `${grouped(before)} → ${size}`,
    type === "blob" && `in hex from byte ${grouped(hunks[0]?.offset ?? 0)}`,
    (more > 0 || hunks.some(({ next }) => next === "changed")) && "more has changed",
  ];
  return `(${notes.filter(Boolean).join(", ")})`;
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
