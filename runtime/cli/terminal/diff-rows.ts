import {
  excerptNote,
  excerptSide,
  formatBriefly,
  formatValue,
  type Grid,
  type GridCell,
  ROW_SIGNS,
  sampleGrid,
} from "../../changes/report/rows.ts";
import type { RowSample, SampleInContext } from "../../protocol/diff.ts";
import { type Colors, visible } from "./style.ts";
import { renderTable } from "./table.ts";

/**
 * A table if it fits in `width`. Otherwise each row is listed downwards, so that no value is cut.
 */
export function renderSamples(samples: SampleInContext[], paint: Colors, width: number): string {
  const grid = sampleGrid(samples);
  const header = ["", ...grid.columns.map(({ name }) => visible(name))];
  const rows = grid.rows.map(({ op, cells }) => [sign(op, paint), ...cells.map((cell) => renderCell(cell, paint))]);
  const table = renderTable([header, ...rows], { indent: "  ", header: paint.dim });
  const fits = table.split("\n").every((line) => Bun.stringWidth(line) <= width);
  return fits ? table : renderRecords(grid, paint);
}

function renderRecords({ columns, rows }: Grid, paint: Colors): string {
  const lines = rows.flatMap(({ op, cells }) =>
    cells
      .map((cell, index) => [paint.dim(visible(columns[index]?.name ?? "")), renderCell(cell, paint)])
      .filter(([, value]) => value !== "")
      .map((field, index) => [index === 0 ? sign(op, paint) : "", ...field]),
  );
  return renderTable(lines, { indent: "  " });
}

export function sign(op: RowSample["op"], { green, yellow, red, bold }: Colors): string {
  return bold({ insert: green, update: yellow, delete: red }[op](ROW_SIGNS[op]));
}

export function renderCell({ same, unchanged, before, after, excerpt }: GridCell, { red, green, dim }: Colors): string {
  if (unchanged !== undefined) return dim(formatBriefly(unchanged));
  if (excerpt) {
    const [removed, added] = [visible(excerptSide(excerpt, "removed")), visible(excerptSide(excerpt, "added"))];
    return `${red(removed)}${dim(" → ")}${green(added)} ${dim(excerptNote(excerpt))}`;
  }
  if (same !== undefined) return formatValue(same);
  const sides = [before !== undefined && red(formatValue(before)), after !== undefined && green(formatValue(after))];
  return sides.filter(Boolean).join(dim(" → "));
}
