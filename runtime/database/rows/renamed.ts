// Lets a table be compared with what it became after renames, by giving its earlier version the later names.
import type { Rename } from "../../protocol/diff.ts";
import type { Connection } from "../connection.ts";
import type { Table } from "../schema.ts";
import { fold, quote } from "../sql.ts";

/** `old` with its renamed columns under their new names, as a temporary view that lasts until the next call. */
export function underNewNames(db: Connection, old: Table, renames: Rename[]): Table {
  const own = renames.filter(({ kind, table }) => kind === "column" && fold(table) === fold(old.name));
  if (own.length === 0) return old;
  const newName = (name: string): string => own.find(({ from }) => fold(from) === fold(name))?.to ?? name;
  const renamed = <Part extends { name: string }>(part: Part): Part => ({ ...part, name: newName(part.name) });
  const [columns, key] = [old.columns.map(renamed), old.key.map(renamed)];
  const cells = old.columns.map(({ name }) => `${quote(name)} AS ${quote(newName(name))}`);
  // A view has no rowid of its own, so the table's becomes a column.
  const rowid = old.rowid && quote(old.keyIsRowid ? (key[0]?.name ?? "") : `rowid ${crypto.randomUUID()}`);
  if (rowid && !old.keyIsRowid) cells.push(`${old.rowid} AS ${rowid}`);
  db.run(`DROP VIEW IF EXISTS temp.renamed; CREATE TEMP VIEW renamed AS SELECT ${cells} FROM ${old.ref}`);
  return { ...old, ref: "temp.renamed", columns, key, rowid };
}
