// Whether a column's values were split or joined within their rows: a name into first and last, or fields into JSON.
// They were if every word of every value is still there. Spaces and punctuation between the words may come and go.
import type { Connection } from "../connection.ts";
import { cellOf } from "../rows/pair.ts";
import type { Column } from "../schema.ts";

type Text = string | null;

/** `rows` is a FROM clause with the old row as `b` and the new as `a`. Stops at the first row that lost a word. */
export function survivesInPieces(db: Connection, rows: string, column: Column, holders: Column[]): boolean {
  if (holders.length === 0) return false;
  const asText = (cell: string): string => `CASE WHEN typeof(${cell}) != 'blob' THEN CAST(${cell} AS TEXT) END`;
  const value = cellOf("b", column);
  const pieces = holders.map((holder, index) => `${asText(cellOf("a", holder))} AS piece${index}`);
  using statement = db.prepare<Record<string, Text>>(
    `SELECT typeof(${value}) AS type, ${asText(value)} AS value, ${pieces} FROM ${rows}`,
  );
  let hasEvidence = false;
  for (const { type, value: whole = null, ...others } of statement.iterate()) {
    if (whole === null) return false;
    if (whole.trim() === "") continue;
    const texts = Object.values(others).filter((text) => text !== null);
    const isField = texts.some((text) => hasField(text, column.name, whole));
    // A number turns up among other words by coincidence, so it must be in a field of its own name.
    if (!isField && (type !== "text" || !hasAllWords(texts, whole))) return false;
    hasEvidence = true;
  }
  return hasEvidence;
}

function parseJson(text: string): object | undefined {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

function hasField(text: string, name: string, value: string): boolean {
  const field: unknown = Object.entries(parseJson(text) ?? {}).find(([key]) => key === name)?.[1];
  return typeof field === "number" ? field === Number(value) : field === value;
}

/** Of JSON, the values as SQLite would extract them. */
function leavesOf(value: unknown): string[] {
  if (typeof value === "object") return Object.values(value ?? {}).flatMap(leavesOf);
  return [String(typeof value === "boolean" ? Number(value) : value)];
}

/** A minus that starts a number belongs to it, unlike the hyphens of a date. A currency sign is a word of its own. */
const WORD = /(?:(?<![\p{L}\p{N}])[-−]\.?(?=\d))?[\p{L}\p{M}\p{N}\p{So}]+|\p{Sc}/gu;

function wordsOf(text: string): string[] {
  const words = leavesOf(parseJson(text) ?? text).flatMap((leaf) => leaf.match(WORD) ?? []);
  // The 05 of a date is the 5 of a column for the day.
  return words.map((word) => word.replace(/^0(?=\d$)/, ""));
}

function hasAllWords(texts: string[], whole: string): boolean {
  const available = Map.groupBy(texts.flatMap(wordsOf), (word) => word);
  const wanted = wordsOf(whole);
  if (wanted.length === 0 && !parseJson(whole)) return texts.some((text) => text.includes(whole));
  return wanted.every((word) => available.get(word)?.pop() !== undefined);
}
