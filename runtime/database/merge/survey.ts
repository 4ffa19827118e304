// Goes through the tables that the sandbox changed, and plans each. It runs twice: before the write lock is taken, on
// a copy of the real database, and again under the lock, where it reuses all of the first run that still holds.
import type { TableChange } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Connection } from "../connection.ts";
import { type DatabaseDiff, diffDatabases, notComparedText } from "../diff.ts";
import { fold } from "../sql.ts";
import { findChanges, type SandboxChanges, type Sources } from "./changes.ts";
import { appendCollisions, canTakeTheirs, triggerKeptIndexes } from "./indexes.ts";
import { planTable, type TableMerge } from "./plan.ts";
import { notMerged, selectSides, tableFilter } from "./select.ts";
import { type Catalog, exists, hasUnkeyedRows, type Sides } from "./sides.ts";
import { readTriggerColumns } from "./trigger-columns.ts";
import { readTriggers, type Trigger } from "./triggers.ts";
import type { MergeOptions } from "./types.ts";
import { findUnits, judgeUnit, type Unit, type UnitVerdict } from "./units.ts";

export type Settings = Omit<MergeOptions, "oursPath">;

/** What the sandbox's files show without the real database. */
export interface Differences {
  /** Theirs against the base. */
  changed: DatabaseDiff;
  /** The second run of the migrations against the first, by folded name. */
  noise: Map<string, TableChange>;
  /** The folded names of the tables into which the migrations inserted rows. */
  seeded: Set<string>;
}

export function findDifferences({ basePath, secondBasePath, theirsPath, unmigrated }: Settings): Differences {
  const compare = (before: string, after: string): DatabaseDiff => diffDatabases(before, after, { samples: 0 });
  const noise = secondBasePath ? compare(basePath, secondBasePath).tables : [];
  const migrated = unmigrated ? compare(unmigrated.basePath, basePath).tables : [];
  return {
    changed: compare(basePath, theirsPath),
    noise: new Map(noise.map((table) => [fold(table.name), table])),
    seeded: new Set(migrated.filter(({ inserted }) => inserted > 0).map(({ name }) => fold(name))),
  };
}

/** What the first run leaves to the second, by table name. Its tables are in the schema `SAVED`. */
export interface Saved {
  tables: Map<string, { definitions: string; changes: SandboxChanges; hasPlan: boolean }>;
  units: Map<string, UnitVerdict>;
}

export const SAVED = "merge_saved";

export interface SurveyContext {
  db: Connection;
  catalog: Catalog;
  settings: Settings;
  differences: Differences;
  saved: Saved;
  /** Whether this is the first run, which fills `saved`. */
  saves: boolean;
  mayDiffer(table: string): boolean;
  sourcesOf(sides: Sides): Sources;
}

export interface Survey {
  merged: TableMerge[];
  triggers: Trigger[];
  /** The triggers that must fire to keep a full-text table or an R-tree right. */
  indexing: Trigger[];
  /** The virtual tables, of a module that we lack, that both sides changed. */
  refusedUnits: Unit[];
  isSelected(table: string): boolean;
  warnings: Warning[];
}

export function surveyTables(context: SurveyContext): Survey {
  const { db, catalog, settings, differences } = context;
  const changed = differences.changed.tables.map(({ name }) => name);
  const units = findUnits(catalog, changed);
  const isSelected = tableFilter(catalog, settings, units);
  const triggers = readTriggers(db);
  const kept = triggerKeptIndexes(catalog, triggers);
  // The diff can't read such a virtual table, but the merge does move the tables behind it.
  const foreign = [...(catalog.get("theirs")?.values() ?? [])].filter(({ virtual }) => virtual?.kind === "foreign");
  const warnings = differences.changed.warnings.filter(
    ({ message }) => !foreign.some(({ name }) => message.startsWith(notComparedText(name))),
  );

  const verdicts = new Map(
    units.filter(({ name }) => isSelected(name)).map((unit) => [unit, unitVerdict(context, unit, warnings)]),
  );
  const inUnits = new Set(units.flatMap(({ tables }) => tables));
  const taken = units.filter((unit) => verdicts.get(unit) === "take").flatMap(({ tables }) => tables);
  const isContentless = (name: string): boolean => catalog.get("main")?.get(fold(name))?.virtual?.content === "";
  const candidates = changed
    .filter((name) => isSelected(name) && !inUnits.has(name) && !(isContentless(name) && kept.has(fold(name))))
    .concat(taken)
    .flatMap((name, number) => selectSides(db, catalog, name, number, warnings) ?? []);

  const merged = candidates.filter(({ name }) => !kept.has(fold(name))).map((sides) => plan(context, sides, triggers));
  for (const table of merged) appendCollisions(table, merged);
  // Taking theirs' index also carries what was written to it by hand; otherwise its triggers do the work.
  const hasConflicts = (): boolean =>
    merged.some(({ keyed, temp }) => keyed && exists(db, `temp.${temp}_plan WHERE conflict IS NOT NULL`));
  for (const index of candidates) {
    const writers = kept.get(fold(index.name));
    const isWhole = writers?.every(({ table, writes }) => isSelected(table) && new Set(writes).size === 1);
    if (!writers || !isWhole || hasConflicts() || !canTakeTheirs(index, catalog, writers)) continue;
    kept.delete(fold(index.name));
    merged.push(plan(context, index, triggers));
  }
  const refusedUnits = units.filter((unit) => verdicts.get(unit) === "conflict");
  return { merged, triggers, indexing: [...kept.values()].flat(), refusedUnits, isSelected, warnings };
}

function unitVerdict(context: SurveyContext, unit: Unit, warnings: Warning[]): UnitVerdict | undefined {
  const { db, catalog, saved, saves, mayDiffer } = context;
  if (!catalog.get("main")?.has(fold(unit.name))) {
    warnings.push(notMerged(`The table ${unit.name}`, "the real database does not have it"));
    return undefined;
  }
  const earlier = unit.tables.some(mayDiffer) ? undefined : saved.units.get(unit.name);
  const verdict = earlier ?? judgeUnit(db, catalog, unit);
  if (saves) saved.units.set(unit.name, verdict);
  return verdict;
}

function plan(context: SurveyContext, sides: Sides, triggers: Trigger[]): TableMerge {
  const { db, settings, differences, saved, saves } = context;
  const { name, temp } = sides;
  const writers = triggers.filter(({ writes }) => writes.includes(fold(name)));
  const definitions = JSON.stringify([sides.ours, ...writers].map(({ sql }) => sql));
  const earlier = saved.tables.get(name)?.definitions === definitions ? saved.tables.get(name) : undefined;
  const noise = differences.noise.get(fold(name));
  const changes = earlier?.changes ?? findChanges(sides, `${saves ? SAVED : "temp"}.${temp}`, context.sourcesOf, noise);
  const hasSeeds = differences.seeded.has(fold(name));
  const table = { ...sides, changes, hasSeeds, triggerColumns: readTriggerColumns(sides, writers) };
  // Other plans depend on more than the table's rows: on its rowids, or on what it held before the migrations.
  const isReusable = !hasUnkeyedRows(sides) && !noise && !hasSeeds;
  if (earlier?.hasPlan && !context.mayDiffer(name)) {
    db.run(`CREATE TABLE temp.${temp}_plan AS SELECT * FROM ${changes.tables}_plan`);
  } else planTable(table, settings.onConflict === "theirs");
  if (saves) {
    if (isReusable) db.run(`CREATE TABLE ${changes.tables}_plan AS SELECT * FROM temp.${temp}_plan`);
    saved.tables.set(name, { definitions, changes, hasPlan: isReusable });
  }
  return table;
}
