// What an undo restores in each database: the tables and schema objects that the promote changed, and no others.
// Whatever anyone else has written to those is a loss, which needs the user's flag.

import { join } from "node:path";
import { compareSchemas, compareStates, redefinedTables } from "../../../database/changed-tables.ts";
import { wasCommitted } from "../../../database/live/commit-mark.ts";
import { objectKey, type Parts } from "../../../database/restore/parts.ts";
import { fold } from "../../../database/sql.ts";
import type { SchemaChange } from "../../../protocol/diff.ts";
import { realDatabase } from "../../databases.ts";
import type { DatabaseJournal, Promotion } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { landingFolder, rehearsalFiles } from "../files.ts";
import { type Effects, joinEffects, sharedEffects } from "../landing/effects.ts";
import { awaitWriters } from "../landing/orphans.ts";
import { ifPresent, recordedEffects } from "../landing/record.ts";
import { copyPresent, stateAfter, stateBefore } from "../landing/states.ts";
import { chooseParts, type Reversal, refuseLosses, type UndoOptions } from "./losses.ts";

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

function isReversed(project: Project, { name, undo_mark }: DatabaseJournal): boolean {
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
    recorded: isHalfDone ? present : recorded,
    present,
    own: partsOf(effects.changed, compareSchemas(before, isHalfDone ? present : recorded)),
    later: {
      schema: [...(effects.schema_by_others ?? []), ...since.schema],
      tables: [...effects.written_by_others, ...since.tables],
    },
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
