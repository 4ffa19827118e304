// What an undo restores in each database: the tables and schema objects that the promote changed, and no others.
// Whatever anyone else has written to those is a loss, which needs the user's flag.

import { join } from "node:path";
import {
  compareSchemas,
  compareStates,
  objectsIn,
  redefinedTables,
  type StateChanges,
} from "../../../database/changed-tables.ts";
import { wasCommitted } from "../../../database/live/commit-mark.ts";
import { tablesWrittenBy } from "../../../database/merge/triggers.ts";
import { objectKey, type Parts, withShadows } from "../../../database/restore/parts.ts";
import type { SchemaObject } from "../../../database/schema.ts";
import { fold, tokenize, unquote } from "../../../database/sql.ts";
import { listPaths } from "../../../git/merge.ts";
import type { SchemaChange } from "../../../protocol/diff.ts";
import { type RealDatabase, realDatabase } from "../../databases.ts";
import type { DatabaseJournal, Promotion } from "../../ledger/records.ts";
import { type Project, refusal } from "../../project.ts";
import { describeCounts, sumByTable } from "../counts.ts";
import { landingFolder, rehearsalFiles } from "../files.ts";
import { type Effects, joinEffects, sharedEffects } from "../landing/effects.ts";
import { awaitWriters } from "../landing/orphans.ts";
import { ifPresent, recordedEffects } from "../landing/record.ts";
import { copyPresent, stateAfter, stateBefore } from "../landing/states.ts";
import { qualified } from "../table-names.ts";

export interface Reversal extends RealDatabase {
  /** The promote's snapshot. */
  before: string;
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

/** For the databases that have something to restore. Refuses if that would lose a later write. */
export async function planReversals(project: Project, promotion: Promotion, options: UndoOptions): Promise<Reversal[]> {
  const { step, undo_step } = promotion;
  if (step === "merge" || step === "rolled_back" || undo_step === "revert") return [];
  if (undo_step === "restore") await awaitWriters(project);
  const reversals: Reversal[] = [];
  for (const entry of promotion.databases) {
    const reversal = isReversed(project, entry) ? undefined : await planReversal(project, promotion, entry);
    if (reversal && reversal.own.tables.size + reversal.own.objects.size > 0) reversals.push(reversal);
  }
  refuseLosses(
    reversals.flatMap((reversal) => chooseParts(reversal).losses),
    options,
  );
  return reversals;
}

export function isReversed(project: Project, { name, undo_mark }: DatabaseJournal): boolean {
  return undo_mark !== null && wasCommitted(realDatabase(project, name).path, undo_mark) === true;
}

async function planReversal(
  project: Project,
  promotion: Promotion,
  entry: DatabaseJournal,
): Promise<Reversal | undefined> {
  const { name, after_sha256 } = entry;
  const { step } = promotion;
  const isHalfDone = step === "migrate" || step === "commit" || (step === "verify" && after_sha256 === null);
  if (!isHalfDone && after_sha256 === null) return undefined;
  const before = stateBefore(project, promotion, entry);
  const recorded = stateAfter(project, promotion, entry);
  const present = copyPresent(project, name, join(landingFolder(project, "undo"), "planned", `${name}.sqlite`));
  const effects = joinEffects(
    await recordedEffects(project, promotion, entry),
    ...(isHalfDone ? [await unrecordedEffects(project, promotion, entry, recorded, present)] : []),
  );
  const since = isHalfDone ? { schema: [], tables: [] } : compareStates(recorded, present);
  const reversal = {
    ...realDatabase(project, name),
    before,
    present,
    own: partsOf(effects.changed, compareSchemas(before, isHalfDone ? present : recorded)),
    later: { schema: since.schema, tables: [...effects.written_by_others, ...since.tables] },
  };
  return chooseParts(reversal).losses.length > 0 ? withoutRestoredParts(reversal) : reversal;
}

function unrecordedEffects(
  project: Project,
  { sandbox_id }: Promotion,
  { name, pending, rehearsed, after_sha256 }: DatabaseJournal,
  recorded: string,
  present: string,
): Promise<Effects> {
  const tables = pending?.tables ?? (rehearsed && Object.keys(rehearsed));
  const hasResult = rehearsed !== null && after_sha256 === null;
  const result = hasResult ? ifPresent(rehearsalFiles(project, sandbox_id, name).migrated) : undefined;
  return sharedEffects(project, recorded, present, { tables, result });
}

export function partsOf(tables: string[], schema: SchemaChange[]): Parts {
  const whole = new Set([...tables, ...redefinedTables(schema)].map(fold));
  const others = schema.filter(({ type, name }) => type !== "table" || !whole.has(fold(name)));
  return { tables: whole, objects: new Set(others.map(objectKey)) };
}

/** What is as the snapshot has it already, as after a restore by hand, needs no restoring and loses nothing. */
function withoutRestoredParts(reversal: Reversal): Reversal {
  const { schema, tables } = compareStates(reversal.before, reversal.present);
  const differing = partsOf(
    tables.map(({ name }) => name),
    schema,
  );
  const own = {
    tables: new Set(reversal.own.tables).intersection(differing.tables),
    objects: new Set(schema.map(objectKey)).intersection(reversal.own.objects),
  };
  return { ...reversal, own };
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

  const isDropped = (word: string): boolean => tables.has(word) && !old.some(({ name }) => fold(name) === word);
  const needsDroppedTable = ({ type, after }: SchemaChange): boolean =>
    (type === "view" || type === "trigger") && tokenize(after ?? "").some((token) => isDropped(fold(unquote(token))));
  const tableOf = (change: SchemaChange): string =>
    fold(all.find((object) => objectKey(object) === objectKey(change))?.table ?? change.name);
  const lostSchema = later.schema.filter(
    (change) => own.objects.has(objectKey(change)) || tables.has(tableOf(change)) || needsDroppedTable(change),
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
