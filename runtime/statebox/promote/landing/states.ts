// The states of a real database that a promote's journal refers to, and moving its exact copies into the store.
import { existsSync, fsyncSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { withFile } from "../../../database/copy.ts";
import { copyLiveDatabase } from "../../../database/live/page-copy.ts";
import { realDatabase } from "../../databases.ts";
import type { DatabaseJournal, Promotion } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { unpackImage } from "../../sandboxes/packed.ts";
import { asRefusal, existingSnapshotPath, nameSnapshot, storeCopy } from "../../sandboxes/snapshots.ts";
import { landingFiles, landingFolder } from "../files.ts";
import { journal, journalDatabase } from "../journal.ts";

export function stateBefore(project: Project, promotion: Promotion, entry: DatabaseJournal): string {
  if (entry.before_sha256 === null) return landingFiles(project, "promote", entry.name).before;
  return existingSnapshotPath(project, entry.before_sha256, `snapshot ${promotion.snapshot_name}`);
}

/** The last state that the journal accounts for. */
export function stateAfter(project: Project, promotion: Promotion, entry: DatabaseJournal): string {
  if (entry.after_sha256 === null) return stateBefore(project, promotion, entry);
  if (!entry.after_image) return existingSnapshotPath(project, entry.after_sha256, "the promoted database");
  // The image is read against that file, which may have to be unpacked first.
  stateBefore(project, promotion, entry);
  return unpackImage(project, entry.after_image, join(landingFolder(project, "unpacked"), crypto.randomUUID()));
}

/** Copies a real database as it is now, to a file that nothing else writes to. */
export function copyPresent(project: Project, name: string, destination: string): string {
  try {
    copyLiveDatabase(realDatabase(project, name).path, [destination]);
    return destination;
  } catch (error) {
    throw asRefusal(error);
  }
}

/** Syncs the finished copy `partial`, and renames it to `after`. */
export function keepResult(project: Project, name: string): string {
  const { partial, after } = landingFiles(project, "promote", name);
  withFile(partial, fsyncSync);
  renameSync(partial, after);
  return after;
}

export function clearLandingFiles(project: Project, name: string): void {
  rmSync(dirname(landingFiles(project, "promote", name).before), { recursive: true, force: true });
}

/**
 * Turns the exact copies from before the promote into its named snapshot. Hashing them is slow, so it
 * is done only once the app can write again, or by the next command if this one was killed.
 */
export async function storeSnapshotBefore(project: Project, promotion: Promotion): Promise<void> {
  const unstored = promotion.databases.filter(({ before_sha256 }) => before_sha256 === null);
  const sources = unstored.map((entry) => ({ name: entry.name, path: stateBefore(project, promotion, entry) }));
  if (unstored.length === 0 || !sources.every(({ path }) => existsSync(path))) return;
  const stored: [string, string][] = [];
  for (const { name, path } of sources) stored.push([name, await storeCopy(project, path)]);
  project.ledger.transaction(() => {
    for (const [name, before_sha256] of stored) journalDatabase(project, promotion, name, { before_sha256 });
    const digests = Object.fromEntries(
      promotion.databases.map(({ name, before_sha256 }) => [name, before_sha256 ?? ""]),
    );
    const { name } = nameSnapshot(project, `before-promote-${promotion.sandbox_id}`, digests);
    journal(project, promotion, { snapshot_name: name });
  });
}
