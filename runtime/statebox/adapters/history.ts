// Reading the table in which a migration tool records its runs.
import type { Connection } from "../../database/connection.ts";
import { fold, quote, selectColumn } from "../../database/sql.ts";

/** Empty if there is no such table. */
export function columnNames(db: Connection, table: string): string[] {
  return selectColumn<string>(db, "SELECT name FROM pragma_table_info(?)", table);
}

export function hasColumn(db: Connection, table: string, column: string): boolean {
  return columnNames(db, table).some((name) => fold(name) === fold(column));
}

/** The values of one column as text, or undefined if the table or the column is missing. */
export function readHistory(db: Connection, table: string, column: string, where = "1"): string[] | undefined {
  if (!hasColumn(db, table, column)) return undefined;
  const value = `coalesce(CAST(${quote(column)} AS TEXT), '')`;
  try {
    return selectColumn<string>(db, `SELECT ${value} FROM ${quote(table)} WHERE ${where}`);
  } catch (error) {
    // A table of the same name and another shape is not this tool's history.
    if (error instanceof Error && error.message.startsWith("no such column")) return undefined;
    throw error;
  }
}

export function hasRowWhere(db: Connection, table: string, column: string, where: string): boolean {
  return (readHistory(db, table, column, where) ?? []).length > 0;
}
