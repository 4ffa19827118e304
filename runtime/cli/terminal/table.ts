export interface TableOptions {
  /** Put before every line. */
  indent?: string | undefined;
  /** By column; left unless given. */
  align?: ("left" | "right")[] | undefined;
  /** Styles the cells of the first row, such as `colors(stream).bold`. */
  header?: ((cell: string) => string) | undefined;
}

const GAP = "  ";

/**
 * Lines with their columns aligned by display width, without a last line break. Cells may be
 * coloured, so pass untrusted text through `visible` first.
 */
export function renderTable(rows: string[][], { indent = "", align = [], header }: TableOptions = {}): string {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, Bun.stringWidth(cell));
  }
  const renderRow = (row: string[], index: number): string => {
    const cells = row.map((cell, column) => {
      const padding = " ".repeat((widths[column] ?? 0) - Bun.stringWidth(cell));
      const text = header && index === 0 && cell ? header(cell) : cell;
      return align[column] === "right" ? padding + text : text + padding;
    });
    return (indent + cells.join(GAP)).trimEnd();
  };
  return rows.map(renderRow).join("\n");
}
