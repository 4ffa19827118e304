// Which parts of a database an undo must restore, and which later changes that takes away.

import { objectsIn, type StateChanges } from "../../../database/changed-tables.ts";
import { tablesWrittenBy } from "../../../database/merge/triggers.ts";
import { readImmutable } from "../../../database/read.ts";
import { objectKey, type Parts, withShadows } from "../../../database/restore/parts.ts";
import type { SchemaObject } from "../../../database/schema.ts";
import { fold, selectColumn, tokenize, unquote } from "../../../database/sql.ts";
import { listPaths } from "../../../git/merge.ts";
import type { SchemaChange } from "../../../protocol/diff.ts";
import type { RealDatabase } from "../../databases.ts";
import { refusal } from "../../project.ts";
import { describeCounts, sumByTable } from "../counts.ts";
import { qualified } from "../table-names.ts";

export interface Reversal extends RealDatabase {
  /** The promote's snapshot. */
  before: string;
  /** The last state that the journal accounts for. */
  recorded: string;
  /** A copy of the real database, up to which `later` goes. */
  present: string;
  /** What the promote changed. */
  own: Parts;
  /** What others have changed since the promote began. */
  later: StateChanges;
}

export interface UndoOptions {
  allowDataLoss?: boolean | undefined;
}

export interface Choice {
  parts: Parts;
  /** A line for each later change that restoring those parts takes away. */
  losses: string[];
}

/** `tied` are tables that the promote left alone, but whose later rows can't stay without its changes. */
export function chooseParts({ name: database, before, present, own, later }: Reversal, tied: string[] = []): Choice {
  const [old, now] = [objectsIn(before), objectsIn(present)];
  const all = [...old, ...now];
  const redefinedTwice = later.schema.filter((change) => change.type === "table" && own.objects.has(objectKey(change)));
  const chosen = [...own.tables, ...tied, ...redefinedTwice.map(({ name }) => name)].map(fold);
  // An external-content full-text table holds no rows of its own, and is rebuilt if need be.
  const written = sumByTable(later.tables).filter(
    ({ name }) => !all.some((object) => object.name === name && object.virtual?.content),
  );
  const isWritten = (table: string): boolean => written.some(({ name }) => fold(name) === table);
  const direct = withShadows(new Set(chosen), all);
  const tables = withShadows(withTriggerEffects(direct, now, isWritten), all);

  const isBroken = usesWhatGoes(before, present, tables);
  const tableOf = (change: SchemaChange): string =>
    fold(all.find((object) => objectKey(object) === objectKey(change))?.table ?? change.name);
  const lostSchema = later.schema.filter(
    (change) => own.objects.has(objectKey(change)) || tables.has(tableOf(change)) || isBroken(change),
  );
  const reasonFor = (name: string): string => {
    if (tied.map(fold).includes(fold(name))) return ", which would not fit the restored tables";
    return direct.has(fold(name)) ? "" : ", which triggers tie to the above";
  };
  const lostRows = written.filter(({ name }) => tables.has(fold(name)));
  const inOrder = lostRows.toSorted(
    (one, other) => Number(!direct.has(fold(one.name))) - Number(!direct.has(fold(other.name))),
  );
  return {
    parts: { tables, objects: new Set([...own.objects, ...lostSchema.map(objectKey)]) },
    losses: [
      ...inOrder.map((table) => describeCounts({ ...table, database }) + reasonFor(table.name)),
      ...lostSchema.map(({ type, name, change }) => `${type} ${qualified(database, name)}: ${change}`),
    ],
  };
}

/** Tells a later view or trigger that names a table, or a table's column, that the restore takes away. */
function usesWhatGoes(before: string, present: string, restored: Set<string>): (change: SchemaChange) => boolean {
  const columnsIn = (path: string, table: string): string[] =>
    readImmutable(path, ({ db }) =>
      selectColumn<string>(db, "SELECT name FROM pragma_table_xinfo(?)", table).map(fold),
    );
  const isPlainTable = (path: string, table: string): boolean =>
    objectsIn(path).some(({ name, virtual }) => fold(name) === table && !virtual);
  return ({ type, after }) => {
    if (type !== "view" && type !== "trigger") return false;
    const words = new Set(tokenize(after ?? "").map((token) => fold(unquote(token))));
    return [...words.intersection(restored)].some((table) => {
      if (!objectsIn(before).some(({ name }) => fold(name) === table)) return true;
      if (!isPlainTable(before, table) || !isPlainTable(present, table)) return false;
      const staying = columnsIn(before, table);
      return columnsIn(present, table).some((column) => words.has(column) && !staying.includes(column));
    });
  };
}

/** When later writes to a table are taken away, so is what their triggers wrote, such as a total or a search index. */
function withTriggerEffects(
  chosen: Set<string>,
  objects: SchemaObject[],
  isWritten: (table: string) => boolean,
): Set<string> {
  const tables = new Set(chosen);
  // The loop also visits what it adds.
  for (const table of tables) {
    const triggers = objects.filter((object) => object.type === "trigger" && fold(object.table) === table);
    if (isWritten(table)) for (const target of triggers.flatMap(tablesWrittenBy).filter(isWritten)) tables.add(target);
  }
  return tables;
}

export function refuseLosses(losses: string[], { allowDataLoss }: UndoOptions): void {
  if (losses.length === 0 || allowDataLoss) return;
  const message = `An undo would lose changes that are not known to be the promote's:${listPaths(losses)}`;
  const hint =
    "Pass --allow-data-loss to undo all the same. Other tables keep their later rows, and the present database is kept as a snapshot.";
  throw refusal("data_loss", message, hint);
}
