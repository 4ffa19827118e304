// `snapshot restore`: putting a whole snapshot back. Programs may keep the real databases open meanwhile.

import { join } from "node:path";
import { beginRestore, type OpenRestore } from "../../../database/restore/whole.ts";
import { removeTree } from "../../../files/folders.ts";
import { TasukuError } from "../../../protocol/errors.ts";
import { type DatabaseFiles, realDatabases } from "../../databases.ts";
import type { Snapshot } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { asRefusal, nameSnapshot, storeCopy, storeDatabase } from "../../sandboxes/snapshots.ts";
import { landingFolder } from "../files.ts";
import { refuseUnfinished, unfinishedPromotions } from "../journal.ts";
import { storeSnapshotBefore } from "../landing/states.ts";
import { storeSnapshotBeforeUndo } from "./reverse.ts";

/** Returns the snapshot of what it replaced. That is taken under the write lock, so it misses no write. */
export async function restoreRealDatabase(
  project: Project,
  sources: DatabaseFiles,
  { rescueName }: { rescueName: string },
): Promise<Snapshot> {
  const folder = landingFolder(project, "restore");
  await using locks = new AsyncDisposableStack();
  locks.defer(() => removeTree(folder));
  await removeTree(folder);
  const restores: OpenRestore[] = [];
  const digests: Record<string, string> = {};
  for (const { name, path } of realDatabases(project)) {
    const snapshot = Object.hasOwn(sources, name) ? sources[name] : undefined;
    const opening = snapshot === undefined ? undefined : beginRestore(snapshot, path, join(folder, name));
    const restore = locks.use(await opening?.catch((error: unknown) => Promise.reject(explained(error, path))));
    if (restore) restores.push(restore);
    digests[name] = restore ? await storeCopy(project, restore.present) : await storeDatabase(project, path);
  }
  const rescue = nameSnapshot(project, rescueName, digests);
  for (const restore of restores) await restore.commit();
  return rescue;
}

function explained(error: unknown, real: string): unknown {
  const isDamaged = error instanceof TasukuError && error.code === "not_a_database" && error.message.startsWith(real);
  if (!isDamaged) return asRefusal(error);
  const hint = "Stop the app, move the file aside with its -wal and -shm, and restore again.";
  return new TasukuError(error.code, error.message, { hint, cause: error });
}

/** At these steps the journal alone says what has landed, and would go on saying so of a restored database. */
export function refuseRestoreMidPromote(project: Project): void {
  for (const promotion of unfinishedPromotions(project)) {
    const { step, undo_step } = promotion;
    const reliesOnJournal = undo_step === null ? ["rows", "commit", "record"].includes(step) : undo_step === "restore";
    if (reliesOnJournal) refuseUnfinished(project, promotion);
  }
}

/** Before a reset drops the journal: the only exact copies from before an unfinished promote or undo become snapshots. */
export async function keepUnfinishedCopies(project: Project): Promise<void> {
  for (const promotion of unfinishedPromotions(project)) {
    await storeSnapshotBefore(project, promotion);
    if (promotion.undo_step === "restore") await storeSnapshotBeforeUndo(project, promotion);
  }
  for (const of of ["promote", "undo"] as const) await removeTree(landingFolder(project, of));
}
