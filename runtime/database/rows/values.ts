// Builds SQL that compares values exactly, and converts SQLite values to JSON for samples.
import { Database } from "bun:sqlite";
import type { CellValue } from "../../protocol/diff.ts";
import type { Affinity, Column } from "../schema.ts";
import { joinTerms, selectColumn } from "../sql.ts";

const MAX_TEXT_BYTES = 1024;
export const MAX_BLOB_BYTES = 32;

let hasAtan2: boolean | undefined;

/** Only atan2 tells -0.0 from 0.0, and a system's SQLite may be built without it. */
function isNegativeZero(value: string): string {
  if (hasAtan2 === undefined) {
    using db = new Database(":memory:");
    hasAtan2 = selectColumn(db, "SELECT 1 FROM pragma_function_list WHERE name = 'atan2'").length > 0;
  }
  return hasAtan2 ? `(+${value} IS 0 COLLATE BINARY AND atan2(${value}, -1) < 0)` : "0";
}

/** SQL for a type name that distinguishes values that compare as equal: 1 and 1.0, 0.0 and -0.0. */
export function exactType(value: string): string {
  return `CASE WHEN ${isNegativeZero(value)} THEN 'zero' ELSE typeof(${value}) END`;
}

/**
 * SQL that is true only for the same type and bytes. The unary plus takes away the columns' affinity.
 * If both columns are known to have the same `affinity`, values that it can't hold need no test.
 */
export function sameValue(one: string, other: string, affinity?: Affinity): string {
  const equal = `+${one} IS +${other} COLLATE BINARY`;
  if (affinity === "TEXT" || affinity === "REAL") return `(${equal})`;
  // These affinities store every whole real as an integer, except the smallest 64-bit integer.
  if (affinity === "INTEGER" || affinity === "NUMERIC") {
    return `(${equal} AND (+${one} IS NOT -9223372036854775808 COLLATE BINARY OR typeof(${one}) = typeof(${other})))`;
  }
  return `(${equal} AND ${exactType(one)} = ${exactType(other)})`;
}

/**
 * SQL for one short text that describes all the values, however many and large. `decodeCells` reads it.
 * `leaveOutIf` has a condition for each value, under which its cell is `LEFT_OUT`.
 */
export function encodeCells(values: string[], leaveOutIf: string[] = []): string {
  const cells = values.map((value, at) => {
    const bytes = `CAST(${value} AS BLOB)`;
    const start = (limit: number): string => `length(${bytes}) || ':' || hex(substr(${bytes}, 1, ${limit}))`;
    const cell = `${exactType(value)} || ':' || CASE typeof(${value}) WHEN 'text' THEN ${start(MAX_TEXT_BYTES)}
      WHEN 'blob' THEN ${start(MAX_BLOB_BYTES)} ELSE quote(${value}) END || ','`;
    return leaveOutIf[at] ? `CASE WHEN ${leaveOutIf[at]} THEN ',' ELSE ${cell} END` : cell;
  });
  return joinTerms(cells, "||", "''");
}

export interface Cell {
  type: string;
  /** A number's digits, or the length of a text or blob. */
  digits: string;
  hex: string;
}

export const LEFT_OUT: Cell = { type: "", digits: "", hex: "" };

export function decodeCells(encoded: string): Cell[] {
  // This runs for each row of a listing, where splitting twice took a fifth of the time.
  const cells: Cell[] = [];
  for (let start = 0, end = encoded.indexOf(","); end >= 0; start = end + 1, end = encoded.indexOf(",", start)) {
    if (start === end) {
      cells.push(LEFT_OUT);
      continue;
    }
    const first = encoded.indexOf(":", start);
    const type = encoded.slice(start, first);
    const second = type === "text" || type === "blob" ? encoded.indexOf(":", first + 1) : end;
    cells.push({ type, digits: encoded.slice(first + 1, second), hex: encoded.slice(second + 1, end) });
  }
  return cells;
}

/** `other` is what the cell held on the other side of an update. */
export function toJson(cell: Cell, column: Column, encoding: string, other?: Cell): CellValue {
  const { type, digits, hex } = cell;
  const number = Number(digits);
  if (type === "null") return null;
  if (type === "zero") return { real: "-0.0" };
  if (type === "integer") return Number.isSafeInteger(number) ? number : { integer: digits };
  if (type === "blob") return { blob: hex.toLowerCase(), bytes: number };
  if (type === "real") {
    if (!Number.isFinite(number)) return { real: digits.startsWith("-") ? "-Infinity" : "Infinity" };
    const likeInteger = column.affinity === "BLOB" || (other?.type === "integer" && Number(other.digits) === number);
    return Number.isSafeInteger(number) && likeInteger ? { real: `${number}.0` } : number;
  }
  const truncated = number > MAX_TEXT_BYTES;
  if (encoding === "UTF-8" && !truncated) return Buffer.from(hex, "hex").toString();
  const decoder = new TextDecoder(encoding as "utf-8", { ignoreBOM: true });
  // In stream mode, the decoder drops a last character that truncation has cut in half.
  const text = decoder.decode(Buffer.from(hex, "hex"), { stream: truncated });
  return truncated ? { text, bytes: number, truncated } : text;
}

export type JsonRow = Record<string, CellValue>;

export function toRow(encoded: string, columns: Column[], encoding: string): JsonRow {
  const cells = decodeCells(encoded);
  return Object.fromEntries(columns.map((column, at) => [column.name, toJson(cells[at] as Cell, column, encoding)]));
}
