import { openDatabase } from "./open.ts";
import { anyOf, quote, selectColumn } from "./sql.ts";

/**
 * Calls `take` with each text (as UTF-8) and blob in the tables, until it returns false. Searching
 * the file's bytes would miss a value that spans pages. Nothing may be writing to `path`.
 */
export function readValues(path: string, tables: string[], take: (value: Uint8Array) => boolean): void {
  const db = openDatabase(path, "immutable");
  try {
    for (const table of tables) {
      const columns = selectColumn<string>(db, "SELECT name FROM pragma_table_info(?)", table).map(quote);
      if (columns.length === 0) continue;
      const hasContent = anyOf(columns.map((column) => `typeof(${column}) IN ('text', 'blob')`));
      const selected = columns.map((column, index) => `${column} AS c${index}`).join(", ");
      using rows = db.prepare<Record<string, unknown>, []>(
        `SELECT ${selected} FROM ${quote(table)} WHERE ${hasContent}`,
      );
      for (const row of rows.iterate()) {
        for (const value of Object.values(row)) {
          const bytes = typeof value === "string" ? Buffer.from(value) : value;
          if (bytes instanceof Uint8Array && !take(bytes)) return;
        }
      }
    }
  } finally {
    db.close(true);
  }
}
