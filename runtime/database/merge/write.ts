// Carries out the plans of all tables inside the caller's transaction, and checks the result. After any conflict,
// everything is rolled back to a savepoint.
import type { Connection } from "../connection.ts";
import { fold, runOne, selectNumber } from "../sql.ts";
import { deleteByKey, deleteByValue, insertByKey, insertByValue, updateByKey } from "./apply.ts";
import { type ConflictList, listConflicts } from "./conflicts.ts";
import { readReferences, watchForeignKeys } from "./foreign-keys.ts";
import { rebuildExternalIndexes } from "./indexes.ts";
import { separateLoggedEvents } from "./logs.ts";
import { CLASH, SAME_TOTAL, type TableMerge } from "./plan.ts";
import { columnsKeptUnsure, mayHideRowEdits, warnOfKeptValues } from "./random-edits.ts";
import { findFollowers, followDroppedValues, listDroppedValues, reportDroppedValues } from "./random-keys.ts";
import { countSwappedCopies, isListed, reportRandomRows } from "./random-rows.ts";
import { watchMeanings } from "./references.ts";
import { type Catalog, exists, hasUnkeyedRows } from "./sides.ts";
import type { Survey, SurveyContext } from "./survey.ts";
import { acceptEqualTotals, reportUnkeyedTotals, TOTAL_MESSAGE, warnOfTotals } from "./totals.ts";
import { triggerSwitch } from "./triggers.ts";
import type { ConflictKind, MergedTable, MergeResult } from "./types.ts";

const DEFAULT_MAX_CONFLICTS = 100;

export function writeRows(context: SurveyContext, survey: Survey): MergeResult {
  const { db, catalog, settings } = context;
  const { onConflict, maxConflicts = DEFAULT_MAX_CONFLICTS } = settings;
  const { merged } = survey;
  const conflicts = listConflicts(db, catalog, maxConflicts);
  acceptEqualTotals(merged);
  for (const table of merged) separateLoggedEvents(table, survey, conflicts);
  // Taking theirs' version of a displaced row would overwrite an unrelated row of ours.
  const unsettled = { ours: "0", theirs: "conflict = 'displaced'", neither: "conflict IS NOT NULL" }[
    onConflict ?? "neither"
  ];
  let settledCount = 0;
  for (const table of merged) {
    reportRandomRows(table, table.changes, conflicts);
    reportUnkeyedTotals(table, merged, conflicts);
    if (!table.keyed) continue;
    reportPlan(table, unsettled, conflicts, maxConflicts);
    if (onConflict)
      settledCount += selectNumber(db, `SELECT count(conflict) FROM temp.${table.temp}_plan WHERE NOT ${unsettled}`);
  }
  for (const { name } of survey.refusedUnits) {
    conflicts.addTable(
      name,
      "virtual_table",
      "Both sides changed this virtual table, and only its own module could merge it",
    );
  }
  const warnings = [...survey.warnings, ...(onConflict ? warnOfTotals(merged) : [])];
  warnings.push(...warnOfKeptValues(merged.flatMap(placesKeptUnsure)));

  // Even after a conflict the rest is tried, so that one report names the broken constraints too.
  db.run("SAVEPOINT merge_rows");
  const tables = merged.length > 0 ? applyPlans(context, survey, conflicts) : [];
  const handEdits = merged.flatMap((table) => withoutRandomValues(table, tables));
  raiseSequences(db, catalog, survey.isSelected);
  const conflictCount = conflicts.count();
  if (conflictCount > 0) db.run("ROLLBACK TO merge_rows");
  db.run("RELEASE merge_rows");
  return {
    applied: conflictCount === 0,
    tables,
    handEdits,
    conflicts: conflicts.describe(),
    conflictCount,
    settledCount,
    warnings,
  };
}

/**
 * The tables and columns where ours keeps its random values, though theirs may hold a manual edit.
 */
function placesKeptUnsure(table: TableMerge): string[] {
  const { db, name, theirs, changes } = table;
  const skipsRows =
    changes.stable && exists(db, `${theirs.ref} AS t WHERE ${isListed(table, changes, "skipped", "t")}`);
  // In a table that this promote makes, a row is skipped only because the app changed what it was made from.
  const isNewTable = table.unmigrated !== undefined && !table.unmigrated.ours;
  if (skipsRows && (table.recorded || !isNewTable) && mayHideRowEdits(table)) return [name];
  return columnsKeptUnsure(table, `${changes.tables}_changed`, changes.random).map((column) => `${name}.${column}`);
}

function withoutRandomValues(table: TableMerge, written: MergedTable[]): MergedTable[] {
  const { db, name, changes, temp } = table;
  const counts = written.find((other) => other.name === name);
  if (!counts) return [];
  const onlyRandom = `SELECT count(*) FROM temp.${temp}_plan WHERE op IN ('update', 'move') AND NOT by_hand`;
  const updated = counts.updated - (changes.random.includes(true) ? selectNumber(db, onlyRandom) : 0);
  const swapped = Math.min(countSwappedCopies(table, changes), counts.inserted, counts.deleted);
  const [inserted, deleted] = [counts.inserted - swapped, counts.deleted - swapped];
  return inserted + updated + deleted > 0 ? [{ name, inserted, updated, deleted }] : [];
}

/** By the value of a plan's column `conflict`. */
const PLANNED_CONFLICTS = {
  cell: ["cell", "Both sides gave the same cell different values"],
  total: ["cell", TOTAL_MESSAGE],
  update_delete: ["update_delete", "One side changed the row and the other deleted it"],
  key_collision: ["key_collision", "Both sides inserted different rows under one key"],
  logged: ["key_collision", "A trigger logged a different change on each side under one key"],
  displaced: ["key_collision", "A migration's rows got other ids in the real database, so only ours can be kept"],
} satisfies Record<string, [ConflictKind, string]>;

function reportPlan(table: TableMerge, condition: string, conflicts: ConflictList, limit: number): void {
  const { db, temp, columns } = table;
  const from = `temp.${temp}_plan WHERE ${condition}`;
  using statement = db.prepare<{ id: number; conflict: keyof typeof PLANNED_CONFLICTS; cells: string }>(
    `SELECT rowid AS id, conflict, cells FROM ${from} ORDER BY rowid LIMIT ${limit + 1}`,
  );
  const rows = statement.all();
  for (const { id, conflict, cells } of rows) {
    const [kind, message] = PLANNED_CONFLICTS[conflict];
    const only =
      kind === "cell" ? columns.filter((_, at) => cells[at] === CLASH || cells[at] === SAME_TOTAL) : undefined;
    conflicts.addPlanned(table, id, kind, message, only);
  }
  if (rows.length > limit) conflicts.skip(selectNumber(db, `SELECT count(*) FROM ${from}`) - rows.length);
}

function applyPlans(context: SurveyContext, survey: Survey, conflicts: ConflictList): MergedTable[] {
  const { db, catalog, settings, differences } = context;
  const { triggers, indexing } = survey;
  const merged = new Map(survey.merged.map((table) => [fold(table.name), table]));
  const firing = triggers.filter((trigger) => trigger.oursOnly || indexing.includes(trigger));
  const byTriggers = new Set(firing.flatMap(({ writes }) => writes));
  const references = readReferences(db, catalog, new Set([...merged.keys(), ...byTriggers]));
  const { onConflict } = settings;
  const changedByTheirs = new Set(differences.changed.tables.map(({ name }) => fold(name)));
  const checkMeanings = watchMeanings(
    { db, catalog, triggers, merged, seeded: differences.seeded, changed: changedByTheirs, onConflict },
    references,
    conflicts,
  );
  const checkForeignKeys = watchForeignKeys(db, references, merged, byTriggers);
  const dropped = survey.merged.flatMap(listDroppedValues);

  const keepOnly = triggerSwitch(db, triggers);
  keepOnly(firing);
  const quietly = (step: () => void): void => {
    keepOnly(indexing);
    step();
    keepOnly(firing);
  };
  const tables = survey.merged.map((table) => applyPlan(table, conflicts, quietly));
  const followers = findFollowers(references, dropped);
  for (const [reference, values] of followers) quietly(() => followDroppedValues(db, reference, values));
  keepOnly(triggers);

  const written = tables.filter(({ inserted, updated, deleted }) => inserted + updated + deleted > 0);
  const changed = [...written, ...followers.map(([{ child }]) => child)].map(({ name }) => fold(name));
  rebuildExternalIndexes(db, catalog, new Set([...changed, ...byTriggers]));
  checkMeanings();
  checkForeignKeys(conflicts);
  // A row that is in conflict already would be reported twice.
  if (conflicts.count() > 0) return written;
  const holders = new Set([...merged.keys(), ...differences.noise.keys()]);
  for (const values of dropped) reportDroppedValues(db, catalog, values, holders, conflicts);
  return written;
}

function applyPlan(sides: TableMerge, conflicts: ConflictList, quietly: (step: () => void) => void): MergedTable {
  const work = { sides, conflicts, counts: { name: sides.name, inserted: 0, updated: 0, deleted: 0 } };
  // Deletes come first and inserts last, as each may free a UNIQUE value for the next.
  if (hasUnkeyedRows(sides)) deleteByValue(work);
  if (sides.keyed) {
    deleteByKey(work);
    updateByKey(work, quietly);
    insertByKey(work);
  }
  if (hasUnkeyedRows(sides)) insertByValue(work);
  return work.counts;
}

/**
 * AUTOINCREMENT never reuses an id, even that of a row that the sandbox inserted and then deleted.
 */
function raiseSequences(db: Connection, catalog: Catalog, isSelected: (name: string) => boolean): void {
  if (!catalog.get("main")?.has("sqlite_sequence") || !catalog.get("theirs")?.has("sqlite_sequence")) return;
  for (const { name, sql } of catalog.get("main")?.values() ?? []) {
    if (!isSelected(name) || !/\bAUTOINCREMENT\b/i.test(sql)) continue;
    const theirs = "(SELECT max(seq) FROM theirs.sqlite_sequence WHERE name = ?1 AND typeof(seq) = 'integer')";
    runOne(db, `UPDATE main.sqlite_sequence SET seq = ${theirs} WHERE name = ?1 AND seq < ${theirs}`, name);
    const isMissing = `NOT EXISTS (SELECT 1 FROM main.sqlite_sequence WHERE name = ?1) AND ${theirs} IS NOT NULL`;
    runOne(db, `INSERT INTO main.sqlite_sequence SELECT ?1, ${theirs} WHERE ${isMissing}`, name);
  }
}
