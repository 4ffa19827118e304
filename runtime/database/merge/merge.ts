// A three-way merge of a sandbox's rows into the real database. The rules are in docs/merging-rows.md.
import type { Connection } from "../connection.ts";
import { closeParked } from "../descriptors.ts";
import { type DatabaseDiff, diffDatabases } from "../diff.ts";
import { databaseError } from "../errors.ts";
import { attachImmutable, openDatabase } from "../open.ts";
import { keyMayBeNull } from "../rows/pair.ts";
import { fold, runOne, selectNumber } from "../sql.ts";
import { deleteByKey, deleteByValue, insertByKey, insertByValue, updateByKey } from "./apply.ts";
import { type ConflictList, listConflicts, reportPlan } from "./conflicts.ts";
import { watchForeignKeys } from "./foreign-keys.ts";
import { appendCollisions, canTakeTheirs, rebuildExternalIndexes, triggerKeptIndexes } from "./indexes.ts";
import { planRandomRows } from "./migrated.ts";
import { planByKey, planByValue, type Sources } from "./plan.ts";
import { selectSides, tableFilter } from "./select.ts";
import { type Catalog, readCatalog, type SchemaName, type Sides } from "./sides.ts";
import { sourceFinder } from "./sources.ts";
import { readTriggers, type Trigger, triggerSwitch } from "./triggers.ts";
import type { ApplyOptions, MergedTable, MergeOptions, MergeResult, MergeRowsOptions } from "./types.ts";

const DEFAULT_MAX_CONFLICTS = 100;
const CACHE_KIB = 8192;

/** Good for any number of `applyMerge` calls, each on a connection of its own, while its files stay. */
export interface MergePlan extends Disposable {
  options: Omit<MergeOptions, "oursPath">;
  changes: DatabaseDiff;
}

/** Does the work that needs no lock on the real database. */
export function planMerge(options: MergeOptions): MergePlan {
  const changes = diffDatabases(options.basePath, options.theirsPath, { samples: 0 });
  return { options, changes, [Symbol.dispose]: closeParked };
}

/**
 * Writes the rows to `main`, or nothing if there is a conflict. `db` is in a write transaction with foreign keys
 * off, which the caller commits or rolls back. The plan's files stay attached until `db` is closed.
 */
export function applyMerge(db: Connection, plan: MergePlan, { unmigratedOursPath }: ApplyOptions): MergeResult {
  const { basePath, theirsPath, unmigrated } = plan.options;
  using cleanup = new DisposableStack();
  const files: [SchemaName, string][] = [
    ["base", basePath],
    ["theirs", theirsPath],
  ];
  if (unmigrated) {
    files.push(["old_base", unmigrated.basePath], ["old_ours", unmigratedOursPath ?? unmigrated.oursPath]);
  }
  for (const [schema, path] of files) attachImmutable(db, path, schema);
  for (const schema of ["main", "base", "theirs"]) db.run(`PRAGMA ${schema}.cache_size = -${CACHE_KIB}`);
  const catalog = readCatalog(db, ["main", ...files.map(([schema]) => schema)]);
  const sourcesOf = sourceFinder(db, { base: basePath, theirs: theirsPath }, cleanup);
  return mergeLocked(db, catalog, plan.changes, sourcesOf, plan.options);
}

/** Holds the target's write lock. Disposing of it rolls back whatever was not committed. */
export interface OpenMerge extends Disposable {
  result: MergeResult;
  /** Writes nothing unless `result.applied`. */
  commit(): void;
}

/** Plans, then takes the target's write lock and applies. */
export function beginMerge(options: MergeRowsOptions): OpenMerge {
  const { targetPath } = options;
  using cleanup = new DisposableStack();
  const plan = cleanup.use(planMerge({ ...options, oursPath: targetPath }));
  try {
    const db = cleanup.adopt(openDatabase(targetPath, "write", options.busyTimeoutMs), (opened) => opened.close(true));
    db.run("PRAGMA foreign_keys = OFF");
    // Exclusive, so that no reader can make the commit fail.
    db.run("BEGIN EXCLUSIVE");
    const merged = applyMerge(db, plan, { mayDiffer: () => true });
    const result = { ...merged, applied: merged.applied && !options.dryRun };
    const held = cleanup.move();
    const commit = (): void => {
      using _ = held;
      try {
        db.run(result.applied ? "COMMIT" : "ROLLBACK");
      } catch (error) {
        throw databaseError(error, targetPath);
      }
    };
    return { result, commit, [Symbol.dispose]: (): void => held.dispose() };
  } catch (error) {
    throw databaseError(error, targetPath);
  }
}

export function mergeRows(options: MergeRowsOptions): MergeResult {
  using merge = beginMerge(options);
  merge.commit();
  return merge.result;
}

const hasUnkeyedRows = ({ keyed, base, theirs, ours }: Sides): boolean =>
  !keyed || (!!ours.rowid && [base, theirs].some(keyMayBeNull));

function mergeLocked(
  db: Connection,
  catalog: Catalog,
  changes: DatabaseDiff,
  sourcesOf: (sides: Sides) => Sources,
  options: MergePlan["options"],
): MergeResult {
  const { onConflict, maxConflicts = DEFAULT_MAX_CONFLICTS } = options;
  const isSelected = tableFilter(catalog, options);
  const triggers = readTriggers(db);
  const kept = triggerKeptIndexes(catalog, triggers);
  const warnings = [...changes.warnings];
  const changed = changes.tables.map(({ name }) => name).filter(isSelected);
  const isContentless = (name: string): boolean => catalog.get("main")?.get(fold(name))?.virtual?.content === "";
  const candidates = changed
    .filter((name) => !(isContentless(name) && kept.has(fold(name))))
    .flatMap((name, number) => selectSides(db, catalog, name, number, warnings) ?? []);

  const plan = (sides: Sides): void => {
    const sources = sourcesOf(sides);
    if (hasUnkeyedRows(sides)) planByValue(sides, sources);
    if (!sides.keyed) return;
    planByKey(sides, sources, onConflict === "theirs");
    if (planRandomRows(sides)) return;
    const message = `A migration seems to have given rows of ${sides.name} random keys, so the table may hold them twice.`;
    warnings.push({ code: "migration_rows_doubled", message });
  };
  const countConflicts = (all: Sides[]): number =>
    all.reduce(
      (sum, { keyed, temp }) => sum + (keyed ? selectNumber(db, `SELECT count(conflict) FROM temp.${temp}_plan`) : 0),
      0,
    );

  const merged = candidates.filter(({ name }) => !kept.has(fold(name)));
  merged.forEach(plan);
  for (const sides of merged) appendCollisions(sides, merged);
  const rowConflicts = countConflicts(merged);
  // Taking theirs' index also carries what was written to it by hand; otherwise its triggers do the work.
  for (const index of candidates) {
    const writers = kept.get(fold(index.name));
    const isWhole = writers?.every(({ table, writes }) => isSelected(table) && new Set(writes).size === 1);
    if (!writers || !isWhole || rowConflicts > 0 || !canTakeTheirs(index, catalog, writers)) continue;
    kept.delete(fold(index.name));
    plan(index);
    merged.push(index);
  }

  const conflicts = listConflicts(db, catalog, maxConflicts);
  if (!onConflict) for (const sides of merged) if (sides.keyed) reportPlan(sides, conflicts, maxConflicts);
  // Even after a conflict the rest is tried, so that one report names the broken constraints too.
  db.run("SAVEPOINT applying");
  const firing = { all: triggers, indexing: [...kept.values()].flat() };
  const tables = applyPlans(db, catalog, merged, firing, conflicts, maxConflicts);
  raiseSequences(db, catalog, isSelected);
  const conflictCount = conflicts.count();
  if (conflictCount > 0) db.run("ROLLBACK TO applying");
  const applied = conflictCount === 0;
  return {
    applied,
    tables,
    conflicts: conflicts.describe(),
    conflictCount,
    settledCount: onConflict ? rowConflicts : 0,
    warnings,
  };
}

function applyPlans(
  db: Connection,
  catalog: Catalog,
  merged: Sides[],
  { all, indexing }: { all: Trigger[]; indexing: Trigger[] },
  conflicts: ConflictList,
  maxConflicts: number,
): MergedTable[] {
  if (merged.length === 0) return [];
  const firing = all.filter((trigger) => trigger.oursOnly || indexing.includes(trigger));
  const byTriggers = firing.flatMap(({ writes }) => writes);
  const checkForeignKeys = watchForeignKeys(
    db,
    catalog,
    new Set([...merged.map(({ name }) => fold(name)), ...byTriggers]),
  );
  const keepOnly = triggerSwitch(db, all);
  keepOnly(firing);
  const quietly = (step: () => void): void => {
    keepOnly(indexing);
    step();
    keepOnly(firing);
  };
  const tables = merged.map((sides) => {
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
  });
  keepOnly(all);
  const written = tables.filter(({ inserted, updated, deleted }) => inserted + updated + deleted > 0);
  rebuildExternalIndexes(db, catalog, new Set([...written.map(({ name }) => fold(name)), ...byTriggers]));
  checkForeignKeys(conflicts, maxConflicts);
  return written;
}

/** AUTOINCREMENT promises that no id is used twice, also one whose row the sandbox deleted again. */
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
