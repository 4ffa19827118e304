// Prints results that may not fit in memory.

/** A longer cell is printed whole, but does not widen its column for every other row. */
const MAX_COLUMN_WIDTH = 60;

/** Waits for each piece to be taken, and stops if the reader, such as `head`, has left. */
export async function print(pieces: Iterable<string>): Promise<void> {
  for (const piece of pieces) {
    const failure = await new Promise((resolve) => process.stdout.write(piece, resolve));
    if (failure) return;
  }
}

/** `head` as JSON, with one more field, `rows`, that has a line for each row. */
export function* streamJsonRows(head: object, batches: Iterable<unknown[]>): Iterable<string> {
  yield `${unclosedJson(head)},"rows":[`;
  let separator = "\n";
  for (const rows of batches) {
    yield separator + rows.map((row) => JSON.stringify(row)).join(",\n");
    separator = ",\n";
  }
  yield "]}";
}

/** Without the closing brace, so that more fields can follow. */
export const unclosedJson = (value: object): string => JSON.stringify(value).slice(0, -1);

/** Reads the rows twice, first for the widths. Cells may be coloured, and must be safe for a terminal. */
export function* streamTable(
  header: string[],
  batches: () => Iterable<string[][]>,
  paintHeader: (line: string) => string,
): Iterable<string> {
  const widths = header.map(() => 0);
  const widen = (cells: string[]): void => {
    for (const [column, cell] of cells.entries()) {
      widths[column] = Math.max(widths[column] ?? 0, Math.min(Bun.stringWidth(cell), MAX_COLUMN_WIDTH));
    }
  };
  widen(header);
  for (const rows of batches()) for (const row of rows) widen(row);
  const padded = (cell: string, column: number): string =>
    cell + " ".repeat(Math.max(0, (widths[column] ?? 0) - Bun.stringWidth(cell)));
  const line = (cells: string[]): string => cells.map(padded).join("  ").trimEnd();
  yield `${paintHeader(line(header))}\n`;
  for (const rows of batches()) yield rows.map((row) => `${line(row)}\n`).join("");
}
