// A diff's losses and renames. loss/ decides them, as it does for promote. This file hands it what the diff has
// already measured, so that it reads no table that can't have lost anything, and of the others only the changed pages.
import type { DatabaseChange, Rename, RenamedRows, SampleInContext, TableChange } from "../protocol/diff.ts";
import { findLosses } from "./loss/losses.ts";
import { IS_CERTAIN, type LossScope } from "./loss/types.ts";
import { exists, readVersions, type Versions } from "./loss/versions.ts";
import type { Narrow } from "./pages/scope.ts";
import { compareTables } from "./rows/compare.ts";
import { hasWholeKey } from "./rows/keyed.ts";
import { type Context, keyMayBeNull } from "./rows/pair.ts";
import { underNewNames } from "./rows/renamed.ts";
import type { Table } from "./schema.ts";
import { fold } from "./sql.ts";

export type DiffVerdict = Required<Pick<DatabaseChange, "losses" | "renames">> & Pick<DatabaseChange, "renamed_rows">;

export interface Measured extends Pick<DatabaseChange, "schema" | "tables"> {
  context: Context;
  /** The schemas under which `context.db` has the two versions. */
  schemas: { old: string; now: string };
  narrow: Narrow | undefined;
  /** The tables whose rows could not be compared. */
  notCompared: string[];
}

const mayHaveRenamed = (schema: DatabaseChange["schema"]): boolean =>
  schema.some(({ type, change }) => type === "table" && change !== "created");

export function judgeDiff(measured: Measured, isBookkeeping: LossScope["isBookkeeping"]): DiffVerdict {
  const { schema, tables, notCompared } = measured;
  const mayHaveLost =
    notCompared.length > 0 || tables.some(({ updated, deleted }) => updated + deleted > 0) || mayHaveRenamed(schema);
  if (!mayHaveLost) return { losses: [], renames: [] };

  const versions = measuredVersions(measured, isBookkeeping);
  const { losses, renames } = findLosses(versions);
  const renamedTables = [...new Set(renames.map(({ table }) => table))];
  const renamed_rows = renamedTables.flatMap((name) => renamedRows(measured, versions, name, renames));
  return {
    losses: losses.map((loss) => ({ ...loss, certain: IS_CERTAIN[loss.kind] })),
    renames,
    ...(renamed_rows.length > 0 && { renamed_rows }),
  };
}

function measuredVersions(measured: Measured, isBookkeeping: LossScope["isBookkeeping"]): Versions {
  const { context, schemas, narrow } = measured;
  const changes = new Map(measured.tables.map((table) => [fold(table.name), table]));
  const unsure = new Set(measured.notCompared.map(fold));
  const mayHaveChanged = (name: string): boolean => changes.has(fold(name)) || unsure.has(fold(name));
  const versions = readVersions(context.db, { isBookkeeping, mayHaveChanged }, schemas);
  const changeOf = ({ name }: Table): TableChange | undefined => changes.get(fold(name));
  return {
    ...versions,
    keptItsRows: (table) => !versions.isWritten(table) || (changeOf(table)?.updated === 0 && !changeOf(table)?.deleted),
    countRows(table) {
      const side = versions.old.get(fold(table.name)) === table ? "rows_before" : "rows_after";
      return changeOf(table)?.[side] ?? versions.countRows(table);
    },
    measuredEdits(old, now) {
      const [change, columns] = [changeOf(now), context.edits?.get(now.name)];
      if (!change || !columns || fold(old.name) !== fold(now.name)) return undefined;
      // The diff matches keys exactly. A row that it takes for deleted may be there under a key that means the same.
      if (change.deleted > 0 && !(old.keyIsRowid && now.keyIsRowid)) return undefined;
      const unkeyed = `SELECT 1 FROM ${old.ref} AS b WHERE NOT ${hasWholeKey(old, "b")}`;
      if (keyMayBeNull(old) && exists(context.db, unkeyed)) return undefined;
      return { missing: change.deleted, paired: change.rows_before - change.deleted, columns };
    },
    rowsThatMayDiffer(old, now) {
      const scope = old.virtual || now.virtual ? undefined : narrow?.(old, now);
      if (scope !== "unchanged") return scope && { b: scope.b.from, a: scope.a.from };
      const none = "(SELECT 1 LIMIT 0) CROSS JOIN";
      return { b: `${none} ${old.ref} AS b`, a: `${none} ${now.ref} AS a` };
    },
  };
}

/** Compares `old` with what it became, as if it had always had the later names. */
export function compareRenamed(
  { context, narrow }: Pick<Measured, "context" | "narrow">,
  old: Table,
  now: Table,
  renames: Rename[],
): TableChange | undefined {
  const aligned = underNewNames(context.db, old, renames);
  // Comparing pages is valid only if both tables store their columns alike. `narrow` assumes so when their SQL
  // is equal, which proves nothing after a rename, so the old SQL is blanked.
  const scope = narrow?.({ ...aligned, sql: "" }, now);
  return scope === "unchanged" ? undefined : compareTables({ ...context, edits: undefined }, aligned, now, scope);
}

function renamedRows(measured: Measured, versions: Versions, name: string, renames: Rename[]): RenamedRows[] {
  const newName = renames.find(({ kind, table }) => kind === "table" && table === name)?.to ?? name;
  const [old, now] = [versions.old.get(fold(name)), versions.now.get(fold(newName))];
  if (!old || !now) return [];
  const rows = versions.countRows(old);
  const unchanged = { rows_before: rows, rows_after: rows, inserted: 0, updated: 0, deleted: 0, samples: [] };
  return [{ old_name: old.name, name: now.name, ...(compareRenamed(measured, old, now, renames) ?? unchanged) }];
}

type Rows = Pick<DatabaseChange, "tables" | "renamed_rows" | "row_context">;

/** Moves the samples' context to a field of its own. */
export function withContextApart({ tables, renamed_rows }: Rows): Rows {
  const shown = new Map([...tables, ...(renamed_rows ?? [])].map((table) => [table.name, table.samples]));
  const row_context = [...shown]
    .map(([table, samples]) => ({ table, samples: samples.map(({ context }: SampleInContext) => context ?? null) }))
    .filter(({ samples }) => samples.some(Boolean));
  const bare = <Change extends TableChange>(table: Change): Change => {
    return { ...table, samples: table.samples.map(({ context: _, ...sample }: SampleInContext) => sample) };
  };
  return {
    tables: tables.map(bare),
    ...(renamed_rows && { renamed_rows: renamed_rows.map(bare) }),
    ...(row_context.length > 0 && { row_context }),
  };
}
