// Two kinds of column that triggers write need rules of their own. Both are read from the triggers' definitions.
//
// - A stamp is set from the clock. If both sides changed it, the later time is right.
// - A total is worked out from its own old value, from other rows or from several cells. If both sides changed it,
//   neither value is right, even if they are equal.
import { Database } from "bun:sqlite";
import { isUnsupported } from "../errors.ts";
import type { SchemaObject } from "../schema.ts";
import { fold, literal, selectColumn, unquote } from "../sql.ts";
import { word as canonicalWord } from "../structure/tokens.ts";
import type { Sides } from "./sides.ts";
import { statementsOf, type Trigger, writtenTable } from "./triggers.ts";

export interface TriggerColumns {
  /**
   * By folded name. Each function builds SQL that tests whether a value looks like such a stamp.
   */
  stamps: Map<string, (value: string) => string>;
  /** Folded names. */
  totals: Set<string>;
  /** The folded names of the tables whose triggers keep the totals. */
  sources: Set<string>;
}

interface Assignment {
  column: string;
  expression: string[];
}

const AGGREGATES = ["count", "sum", "total", "avg", "min", "max", "group_concat", "string_agg", "json_group_array"];

export function readTriggerColumns({ name, columns }: Sides, triggers: Trigger[]): TriggerColumns {
  const found: TriggerColumns = { stamps: new Map(), totals: new Set(), sources: new Set() };
  const names = columns.map((column) => fold(column.name));
  for (const trigger of triggers.filter(({ writes }) => writes.includes(fold(name)))) {
    for (const statement of trigger.statements.filter((tokens) => writtenTable(tokens) === fold(name))) {
      const assignments = readAssignments(statement);
      const totals = assignments.filter(isTotal).map(({ column }) => column);
      if (replacesFromQuery(statement)) totals.push(...names);
      for (const column of totals) found.totals.add(column);
      if (totals.length > 0) found.sources.add(fold(trigger.table));
      for (const { column, expression } of assignments) {
        const test = stampTest(expression);
        if (test) found.stamps.set(column, test);
      }
    }
  }
  for (const column of found.totals) found.stamps.delete(column);
  return found;
}

/** The expressions by which these triggers set the column from the clock, each as SQL for a day ago and for now. */
export function recentStamps(triggers: SchemaObject[], table: string, column: string): [string, string][] {
  return triggers
    .flatMap(statementsOf)
    .filter((statement) => writtenTable(statement) === fold(table))
    .flatMap(readAssignments)
    .filter((assignment) => assignment.column === fold(column) && stampTest(assignment.expression))
    .map(({ expression }) => [
      atTime(expression, "datetime('now', '-1 day')") ?? "NULL",
      atTime(expression, "datetime('now', '+1 second')") ?? "NULL",
    ]);
}

/** Such as `INSERT OR REPLACE INTO totals SELECT kind, count(*) …`. */
function replacesFromQuery(statement: string[]): boolean {
  const words = statement.map(fold);
  if (words[0] === "update" || words[0] === "delete" || !words.includes("from")) return false;
  const aggregates = words.some((word, at) => AGGREGATES.includes(word) && words[at + 1] === "(");
  return aggregates || words.slice(0, 3).includes("replace");
}

/** The `column = expression` parts of an UPDATE, or of an INSERT's DO UPDATE. */
function readAssignments(statement: string[]): Assignment[] {
  const parts: string[][] = [];
  let [depth, inList] = [0, false];
  for (const [at, token] of statement.entries()) {
    const word = depth === 0 ? fold(token) : "";
    const endsList = ["where", "from", "on"].includes(word) && fold(statement[at - 1] ?? "") !== "distinct";
    depth += Number(token === "(") - Number(token === ")");
    if (word === "set" || (inList && word === ",")) parts.push([]);
    else if (inList && !endsList) parts.at(-1)?.push(token);
    inList = word === "set" || (inList && !endsList);
  }
  return parts.flatMap((part) => {
    const equals = part.indexOf("=");
    const targets = part.slice(0, equals).filter((token) => !"(,)".includes(token));
    return targets.map((target) => ({ column: fold(unquote(target)), expression: part.slice(equals + 1) }));
  });
}

function isTotal({ column, expression }: Assignment): boolean {
  const words = expression.map(canonicalWord);
  // `email = lower(new.email)` reads its own column too, but only tidies it.
  const accumulates =
    words.includes(column) && words.some((word) => ["+", "-", "*", "|"].includes(word) || /^json/.test(word));
  const inputs = new Set(words.filter((_, at) => words[at - 1] === "." && words[at - 2] === "new"));
  return accumulates || inputs.size > 1 || words.includes("select");
}

const CLOCK_FUNCTIONS = ["date", "time", "datetime", "julianday", "unixepoch", "strftime"];
const CLOCK_KEYWORDS = new Map([
  ["current_timestamp", "datetime"],
  ["current_date", "date"],
  ["current_time", "time"],
]);
const CONVERSIONS = ["cast", "as", "int", "integer", "real", "text", "round", "floor", "substr", "replace"];

/**
 * Ascending times, chosen so that a format with a smaller unit first, such as day before year,
 * sorts some of them wrongly.
 */
const PROBE_TIMES = [
  "2031-12-28 23:58:58",
  "2032-01-28 22:58:58",
  "2032-02-03 09:58:58",
  "2032-02-04 08:58:58",
  "2032-02-04 12:07:58",
  "2032-02-04 13:06:58",
  "2032-02-04 13:07:05",
];

/** The expression with `time` in place of the clock. Undefined if it reads anything else, such as a column. */
function atTime(expression: string[], time: string): string | undefined {
  const words = expression.map(fold);
  const parts = words.map((word, at) => {
    const clockFunction = CLOCK_KEYWORDS.get(word);
    if (clockFunction) return ` ${clockFunction}(${time}) `;
    if (word === "'now'" || word === '"now"') return time;
    if (/^'subsec(ond)?'$/.test(word) && words[at - 1] === "(") return `${time}, ${word}`;
    // A date function with no time among its arguments reads the clock.
    if (word === ")" && words[at - 1] === "(") return `${time})`;
    if (word === ")" && words[at - 3] === "strftime") return `, ${time})`;
    if (CLOCK_FUNCTIONS.includes(word) || CONVERSIONS.includes(word)) return ` ${word} `;
    return /^(['\d]|[-+*/|.,()]$)/.test(word) ? expression[at] : undefined;
  });
  return parts.includes(undefined) ? undefined : parts.join("");
}

/** Tries the expression at several times: it is a stamp if its values then sort as the times do. */
function stampTest(expression: string[]): ((value: string) => string) | undefined {
  const probes = PROBE_TIMES.map((time) => atTime(expression, literal(time)));
  if (probes.includes(undefined)) return undefined;
  using db = new Database(":memory:");
  let samples: (string | number)[];
  try {
    samples = probes.flatMap((probe) => selectColumn<string | number>(db, `SELECT ${probe}`));
  } catch (error) {
    if (isUnsupported(error)) return undefined;
    throw error;
  }
  const [first, last] = [samples[0] ?? 0, samples.at(-1) ?? 0];
  if (!(first < last) || samples.some((sample, at) => sample < (samples[at - 1] ?? sample))) return undefined;
  // The column's affinity may have turned a number into text, or digits into a number.
  if (Number.isFinite(Number(first))) {
    const [low, high] = [Number(first) / 4, Number(first) * 4];
    return (value) => `(CAST(${value} AS REAL) BETWEEN ${low} AND ${high})`;
  }
  const pattern = literal(String(first).replace(/\d/g, "[0-9]"));
  return (value) => `(typeof(${value}) = 'text' AND ${value} GLOB ${pattern})`;
}
