// Prints the conflicts of a row merge.

import { formatValue } from "../../changes/report/rows.ts";
import type { JsonRow } from "../../database/rows/values.ts";
import { qualified } from "../../protocol/databases.ts";
import type { TasukuError } from "../../protocol/errors.ts";
import type { Conflicts } from "../../statebox/promote/rows/rows.ts";
import { reportError } from "../terminal/errors.ts";
import { type Colors, colors, plural, visible } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { type Flags, note } from "./context.ts";

const MAX_SHOWN = 20;
const SIDES = ["base", "ours", "theirs"] as const;
const HEADINGS = { base: "base", ours: "ours (real)", theirs: "theirs (sandbox)" };

/** Like `reportError`, with the conflicts: laid out on stderr, and as data in the JSON. */
export function reportConflicts(error: TasukuError, { conflicts, conflictCount }: Conflicts, { json }: Flags): number {
  const paint = colors(process.stderr);
  const shown = conflicts.slice(0, MAX_SHOWN);
  for (const conflict of shown) note(`${renderConflict(conflict, paint, process.stderr.columns || 120)}\n`);
  const rest = conflictCount - shown.length;
  const listed = conflicts.length < conflictCount ? `the first ${conflicts.length}` : "all";
  if (rest > 0) note(paint.dim(`${plural(rest, "more conflict")}: --json lists ${listed}.\n`));
  const { code, message, hint } = error;
  const value = { error: { code, message, hint, conflicts, conflict_count: conflictCount } };
  if (json) process.stdout.write(`${JSON.stringify(value)}\n`);
  return reportError(error);
}

/** A column for each side if that fits in `width`, and otherwise a line, so that no value is cut. */
function renderConflict(
  conflict: Conflicts["conflicts"][number],
  { bold, dim, yellow }: Colors,
  width: number,
): string {
  const { database, table, key, message } = conflict;
  const keyText = Object.entries(key).map(([name, value]) => `${visible(name)} = ${formatValue(value)}`);
  const title = `${bold([visible(qualified(database, table)), keyText.join(", ")].join(" ").trim())}  ${visible(message)}`;
  // A column may be called `constructor`.
  const cell = (row: JsonRow | null, name: string): string =>
    row === null ? dim("(no row)") : Object.hasOwn(row, name) ? formatValue(row[name] ?? null) : "";
  const all = [...new Set(SIDES.flatMap((side) => Object.keys(conflict[side] ?? {})))];
  // After a UNIQUE conflict, ours' row has another key than the one in the title, so that key is shown.
  const isInTitle = (name: string): boolean =>
    Object.hasOwn(key, name) &&
    SIDES.every((side) => !conflict[side] || cell(conflict[side], name) === cell(key, name));
  if (all.length === 0) return title;
  const names = all.every(isInTitle) ? all : all.filter((name) => !isInTitle(name));
  const rows = names.map((name) => {
    const values = SIDES.map((side) => cell(conflict[side], name));
    const differs = new Set(values.filter((_, at) => conflict[SIDES[at] ?? "base"] !== null)).size > 1;
    return [differs ? yellow(visible(name)) : dim(visible(name)), ...values];
  });
  const across = renderTable([["", ...Object.values(HEADINGS)], ...rows], { indent: "  ", header: dim });
  if (across.split("\n").every((line) => Bun.stringWidth(line) <= width)) return `${title}\n${across}`;
  const down = rows.flatMap(([name = "", ...values]) =>
    SIDES.map((side, at) => [at === 0 ? name : "", dim(side), values[at] ?? ""]),
  );
  return `${title}\n${renderTable(down, { indent: "  " })}`;
}
