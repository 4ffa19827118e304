// Putting a snapshot back. Programs may keep the real database open meanwhile.
import { existsSync } from "node:fs";
import { hasChangedSince, takeFingerprint } from "../../../database/fingerprint.ts";
import { restoreDatabase } from "../../../database/restore.ts";
import type { Snapshot } from "../../ledger/records.ts";
import { now, type Project, refusal } from "../../project.ts";
import { asRefusal, freeSnapshotName, recordSnapshot, snapshotPath, takeSnapshot } from "../../sandboxes/snapshots.ts";
import { compareFiles, LOCK_WAIT_MS } from "../landing/real-database.ts";

export interface Restoring {
  /** The stem of the name under which the present database is kept. */
  rescueName: string;
  /** May throw to refuse. It is given the file that holds the present database. */
  check?: ((present: string) => void) | undefined;
  /** Called once the database is locked, before it is changed. */
  onLocked?: (() => void) | undefined;
}

/** Snapshots the present database first, and refuses if that snapshot is not all that would be overwritten. */
export async function restoreRealDatabase(project: Project, source: string, restoring: Restoring): Promise<Snapshot> {
  const fingerprint = await takeFingerprint(project.database);
  const present = await takeSnapshot(project);
  const presentPath = snapshotPath(project, present.sha256);
  restoring.check?.(presentPath);
  const rescue = { ...present, name: freeSnapshotName(project, restoring.rescueName), created_at: now() };
  const guard = (): void => {
    if (existsSync(project.database) && hasChangedSince(project.database, fingerprint)) {
      const { schema, tables } = compareFiles(presentPath, project.database);
      if (schema.length + tables.length > 0) {
        throw refusal(
          "database_in_use",
          "The real database is being written to.",
          "Stop the program that writes to it, and try again.",
        );
      }
    }
    recordSnapshot(project, rescue);
    restoring.onLocked?.();
  };
  try {
    restoreDatabase(source, project.database, { busyTimeoutMs: LOCK_WAIT_MS, guard });
  } catch (error) {
    throw asRefusal(error);
  }
  return rescue;
}
