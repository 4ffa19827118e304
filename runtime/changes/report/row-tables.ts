// The changed rows of each table, as a grid whose header and keys stay in view.
import type { CellValue, Excerpt, RowSample } from "../../protocol/diff.ts";
import { plural } from "../../protocol/wording.ts";
import type { ReviewedTable } from "../review.ts";
import { block, cutNote, html, type Markup, rowTally, type SectionHeading, tally } from "./markup.ts";
import {
  excerptNote,
  formatBriefly,
  formatValue,
  type Grid,
  type GridCell,
  joinHunks,
  ROW_SIGNS,
  rowTotals,
  sampleGrid,
  unshownRows,
} from "./rows.ts";
import { changedRows } from "./text.ts";

const MAX_TABLES = 300;
const MAX_CELLS = 50_000;
/** A browser lays out only what is open, so a table that would go past this starts closed. */
const OPEN_CELLS = 10_000;
const NARROW_COLUMNS = 8;
const OPERATIONS = { insert: "inserted", update: "updated", delete: "deleted" } as const;

export function rowsSection(tables: ReviewedTable[], { id, title, index, more }: SectionHeading): Markup {
  const listed = tables.slice(0, MAX_TABLES).map((table) => ({ table, ...sampleGrid(table.samples) }));
  const share = fairShare(listed.map(({ columns, rows }) => columns.length * rows.length));
  let openCells = 0;
  const blocks = listed.map(({ table, columns, rows: sampled }) => {
    const { name } = table;
    const rows = sampled.slice(0, Math.floor(share / Math.max(1, columns.length)));
    const cells = rows.length * columns.length;
    const open = openCells + cells <= OPEN_CELLS;
    if (open) openCells += cells;
    const rest = unshownRows(table, rows.length);
    const change = table.deleted > 0 ? "deleted" : table.updated > 0 ? "modified" : "added";
    return block(
      html`<bdi class="name">${name}</bdi><small>${rowTotals(table)}</small>${rowTally(table)}`,
      html`${rows.length > 0 && rowGrid(name, { columns, rows })}${cutNote(rest && `${rest}.`, more?.rows(name))}`,
      { open, id: index?.add({ name, change, note: tally(["soft", changedRows(table), ""]) }) },
    );
  });
  const rest = tables.length - blocks.length;
  const note = cutNote(rest > 0 && `${plural(rest, "more table")} not shown.`, more?.tables);
  return html`<section id="${id}"><h2>${title}</h2>${note}${blocks}</section>`;
}

/** The most cells that one table may have. What the small tables don't need goes to the large ones. */
function fairShare(needs: number[]): number {
  let left = MAX_CELLS;
  for (const [at, need] of needs.toSorted((one, other) => one - other).entries()) {
    const share = left / (needs.length - at);
    if (need > share) return share;
    left -= need;
  }
  return MAX_CELLS;
}

/** The sign and the whole key share one cell: without a script, a second sticky cell could not know its offset. */
export function rowGrid(name: string, grid: Grid): Markup {
  const { columns, rows } = withUpdatesInView(grid);
  const keys = columns.filter(({ isKey }) => isKey);
  const listOf = (parts: Markup[]): Markup[] => parts.map((part, at) => html`${at > 0 && ", "}${part}`);
  const keyNames = listOf(keys.map((column) => html`<bdi>${column.name}</bdi>`));
  const corner =
    keys.length > 0
      ? html`<th scope="col"><div>${keyNames} <small>key</small></div></th>`
      : html`<th scope="col" aria-label="Change"></th>`;
  const head = columns.slice(keys.length).map((column) => html`<th scope="col"><bdi>${column.name}</bdi></th>`);
  const body = rows.map(({ op, cells }) => {
    const key = listOf(
      cells.slice(0, keys.length).map((part) => value(part.same ?? part.after ?? part.before ?? null)),
    );
    const sign = html`<b role="img" aria-label="${OPERATIONS[op]}">${ROW_SIGNS[op]}</b>`;
    const others = cells.slice(keys.length).map((item) => cell(item, op));
    return html`<tr class="${op}"><th scope="row"><div>${sign}${key}</div></th>${others}</tr>\n`;
  });
  // The tab stop lets the arrow keys scroll a wide table.
  return html`<div class="scroll" tabindex="0" role="region" aria-label="Changed rows of ${name}"><table class="rows">
<thead><tr>${corner}${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

/** Moves updated columns next to the key, unless the grid has whole rows and is narrow enough to show them as they are. */
function withUpdatesInView(grid: Grid): Grid {
  const { columns, rows } = grid;
  const updates = rows.filter(({ op }) => op === "update");
  if (updates.length < rows.length && columns.length <= NARROW_COLUMNS) return grid;
  const isUpdated = (at: number): boolean => updates.some(({ cells }) => cells[at]?.after !== undefined);
  const ranks = columns.map(({ isKey }, at) => (isKey ? 0 : isUpdated(at) ? 1 : 2));
  const reorder = <Item>(items: Item[]): Item[] =>
    [0, 1, 2].flatMap((rank) => items.filter((_, at) => ranks[at] === rank));
  return { columns: reorder(columns), rows: rows.map(({ op, cells }) => ({ op, cells: reorder(cells) })) };
}

function cell({ same, unchanged, before, after, excerpt }: GridCell, op: RowSample["op"]): Markup {
  if (unchanged !== undefined) return html`<td class="soft"><div><bdi>${formatBriefly(unchanged)}</bdi></div></td>`;
  if (excerpt) return html`<td class="changed"><div>${changedParts(excerpt)}</div></td>`;
  const shown = [same, before, after].find((side) => side !== undefined);
  if (shown === undefined) return html`<td></td>`;
  if (op !== "update" || same !== undefined) return html`<td><div>${value(shown)}</div></td>`;
  // A new column has no value before.
  const removed = before !== undefined && html`<del>${value(before)}</del>`;
  const added = after !== undefined && html`<ins>${value(after)}</ins>`;
  return html`<td class="changed"><div>${removed}${removed && added && " → "}${added}</div></td>`;
}

function changedParts(excerpt: Excerpt): Markup {
  const parts = joinHunks(excerpt, ({ lead, removed, added, trail }) => {
    return html`${lead}${removed && html`<del>${removed}</del>`}${added && html`<ins>${added}</ins>`}${trail}`;
  });
  return html`<bdi>${parts}</bdi><small>${excerptNote(excerpt)}</small>`;
}

function value(content: CellValue): Markup {
  return content === null ? html`<i>NULL</i>` : html`<bdi>${formatValue(content)}</bdi>`;
}
