// `diff --rows`: every changed row of one table, printed some at a time.
import { sampleGrid } from "../../changes/report/rows.ts";
import type { RowSample } from "../../protocol/diff.ts";
import { type RowsHead, rowsOperation } from "../../statebox/operations/rows.ts";
import { renderCell, sign } from "../terminal/diff-rows.ts";
import { print, streamJsonRows, streamTable } from "../terminal/stream.ts";
import { colors, plural, visible } from "../terminal/style.ts";
import { contextFor, type Flags, note } from "./context.ts";

export interface RowFlags extends Flags {
  rows?: string;
  db?: string;
  from?: string;
  to?: string;
  against?: string;
  kind?: RowSample["op"];
  key?: string;
  jsonl?: boolean;
}

type Batches = () => Iterable<RowSample[]>;

export async function printRows(id: string | undefined, table: string, flags: RowFlags): Promise<void> {
  const { db, from, to, against, kind, key } = flags;
  const format = flags.jsonl ? asLines : flags.json ? asJson : asTable;
  const readRows = (batches: Batches, head: RowsHead): Promise<void> => print(format(batches, head));
  const head = await rowsOperation.run(
    { id, table, db, from, to, against, kind, key, context: format === asTable },
    { ...contextFor(flags), readRows },
  );
  if (format !== asTable) return;
  const matching = kind !== undefined || key !== undefined ? "matching " : "";
  note(`${plural(head.total, `${matching}changed row`)} in ${visible(head.table)}.`);
}

function* asLines(batches: Batches): Iterable<string> {
  for (const rows of batches()) yield rows.map((row) => `${JSON.stringify(row)}\n`).join("");
}

function* asJson(batches: Batches, head: RowsHead): Iterable<string> {
  yield* streamJsonRows(head, batches());
  yield "\n";
}

function asTable(batches: Batches, head: RowsHead): Iterable<string> {
  if (head.total === 0) return [];
  const paint = colors(process.stdout);
  // An update holds only some columns, so which ones to print is known only after the last row.
  const isKey = new Map<string, boolean>();
  for (const rows of batches()) for (const column of sampleGrid(rows).columns) isKey.set(column.name, column.isKey);
  const rank = (name: string): number => (isKey.get(name) ? -1 : head.columns.indexOf(name));
  const names = [...isKey.keys()].sort((one, other) => rank(one) - rank(other));
  function* lines(): Iterable<string[][]> {
    for (const batch of batches()) {
      const { columns, rows } = sampleGrid(batch);
      const places = names.map((name) => columns.findIndex((column) => column.name === name));
      yield rows.map(({ op, cells }) => [sign(op, paint), ...places.map((at) => renderCell(cells[at] ?? {}, paint))]);
    }
  }
  return streamTable(["", ...names.map(visible)], lines, paint.bold);
}
