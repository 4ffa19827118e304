import type { CellValue, RowSample, TableChange } from "../../protocol/diff.ts";
import { plural } from "../../protocol/wording.ts";
import { cutNote, html, type Markup, rowTally, type SectionHeading } from "./markup.ts";
import { formatValue, type Grid, type GridCell, ROW_SIGNS, rowTotals, sampleGrid, unshownRows } from "./rows.ts";

const MAX_TABLES = 300;
const MAX_CELLS = 40_000;
const MAX_TABLE_CELLS = 10_000;
const OPEN_CELLS = 5000;
const OPERATIONS = { insert: "inserted", update: "updated", delete: "deleted" } as const;

export function rowsSection(tables: TableChange[], { id, title }: SectionHeading): Markup {
  let cells = 0;
  const blocks = tables.slice(0, MAX_TABLES).map((table) => {
    const { columns, rows: sampled } = sampleGrid(table.samples);
    const room = Math.min(MAX_TABLE_CELLS, MAX_CELLS - cells);
    const rows = sampled.slice(0, Math.floor(room / Math.max(1, columns.length)));
    const open = cells < OPEN_CELLS;
    cells += rows.length * columns.length;
    const rest = unshownRows(table, rows.length);
    return html`<details${open && " open"}>
<summary><bdi class="name">${table.name}</bdi><small>${rowTotals(table)}</small>${rowTally(table)}</summary>
${rows.length > 0 && grid(table.name, { columns, rows })}${cutNote(rest && `${rest}.`)}</details>\n`;
  });
  const rest = tables.length - blocks.length;
  const note = cutNote(rest > 0 && `${plural(rest, "more table")} not shown. The artifact db.diff.json has them all.`);
  return html`<section id="${id}"><h2>${title}</h2>${note}${blocks}</section>`;
}

function grid(name: string, { columns, rows }: Grid): Markup {
  const head = columns.map(
    ({ name, isKey }) => html`<th scope="col">${name}${isKey && html` <small>key</small>`}</th>`,
  );
  const body = rows.map(
    ({ op, cells }) =>
      html`<tr class="${op}"><th scope="row" aria-label="${OPERATIONS[op]}">${ROW_SIGNS[op]}</th>${cells.map((item) => cell(item, op))}</tr>\n`,
  );
  // The tab stop lets the arrow keys scroll a wide table.
  return html`<div class="scroll" tabindex="0" role="region" aria-label="Changed rows of ${name}"><table class="rows">
<thead><tr><th scope="col" aria-label="Change"></th>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

function cell({ same, before, after }: GridCell, op: RowSample["op"]): Markup {
  const shown = [same, before, after].find((side) => side !== undefined);
  if (shown === undefined) return html`<td></td>`;
  if (op !== "update" || same !== undefined) return html`<td><div>${value(shown)}</div></td>`;
  // A new column has no value before.
  const removed = before !== undefined && html`<del>${value(before)}</del>`;
  const added = after !== undefined && html`<ins>${value(after)}</ins>`;
  return html`<td class="changed"><div>${removed}${removed && added && " → "}${added}</div></td>`;
}

function value(content: CellValue): Markup {
  return content === null ? html`<i>NULL</i>` : html`<bdi>${formatValue(content)}</bdi>`;
}
