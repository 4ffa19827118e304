// Recording what a promote's writes did, once they have landed. Each function can be repeated after a kill.
import { existsSync } from "node:fs";
import { compareSchemas, compareStates } from "../../../database/changed-tables.ts";
import type { DatabaseJournal, Promotion } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { packFile } from "../../sandboxes/packed.ts";
import { landingFiles, rehearsalFiles } from "../files.ts";
import { journalDatabase } from "../journal.ts";
import { type Effects, effectsByCounts, joinEffects, ownEffects, sharedEffects } from "./effects.ts";
import { clearLandingFiles, copyPresent, stateAfter, stateBefore, storeSnapshotBefore } from "./states.ts";

export const ifPresent = (path: string): string | undefined => (existsSync(path) ? path : undefined);

export async function recordedEffects(
  project: Project,
  promotion: Promotion,
  entry: DatabaseJournal,
): Promise<Effects> {
  const { changed, written_by_others, schema_by_others, rehearsed } = entry;
  if (changed !== null || entry.after_sha256 === null)
    return { changed: changed ?? [], written_by_others, schema_by_others };
  return effectsByCounts(
    project,
    stateBefore(project, promotion, entry),
    stateAfter(project, promotion, entry),
    rehearsed,
  );
}

/** `effects` are all that happened from the promote's snapshot up to the state `after`. */
export async function recordEffects(
  project: Project,
  promotion: Promotion,
  entry: DatabaseJournal,
  { after, effects }: { after: string; effects: Effects },
): Promise<void> {
  const record = (result: Partial<DatabaseJournal>): void =>
    journalDatabase(project, promotion, entry.name, { ...result, pending: null });
  const before = stateBefore(project, promotion, entry);
  // A tool often runs to no effect. An undo then has no reason to touch the database.
  if (effects.changed.length === 0 && compareSchemas(before, after).length === 0) {
    return record({
      after_sha256: null,
      after_image: undefined,
      changed: [],
      written_by_others: [],
      schema_by_others: [],
    });
  }
  await packFile(project, after, entry.before_sha256, (after_image) =>
    record({ after_sha256: after_image.root ?? after_image.baseline, after_image, ...effects }),
  );
}

/** Every transaction that the journal still lists as pending must be known to have committed. */
export async function recordCommits(project: Project, promotion: Promotion): Promise<void> {
  const isFirstWrite = promotion.databases.some(({ before_sha256 }) => before_sha256 === null);
  await storeSnapshotBefore(project, promotion);
  for (const entry of promotion.databases) {
    const { name, pending } = entry;
    if (!pending) continue;
    const files = landingFiles(project, "promote", name);
    const earlier = await recordedEffects(project, promotion, entry);
    // Between a migration command and the rows, only others wrote.
    const between = isFirstWrite
      ? { schema: [], tables: [] }
      : compareStates(stateAfter(project, promotion, entry), files.before);
    const exact = ifPresent(files.after);
    const after = exact ?? copyPresent(project, name, files.partial);
    // Without its exact result, as after a kill, the transaction's changes have to be told from later ones.
    const { migrated, merged } = rehearsalFiles(project, promotion.sandbox_id, name);
    const expected = { tables: pending.tables, result: ifPresent(entry.rows ? merged : migrated) };
    const own = exact ? ownEffects(files.before, after) : await sharedEffects(project, files.before, after, expected);
    const effects = joinEffects(
      earlier,
      { changed: [], written_by_others: between.tables, schema_by_others: between.schema },
      own,
    );
    await recordEffects(project, promotion, entry, { after, effects });
    clearLandingFiles(project, name);
  }
}
