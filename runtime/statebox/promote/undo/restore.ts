// `snapshot restore`: putting a whole snapshot back. Programs may keep the real databases open meanwhile.
import { join } from "node:path";
import { beginRestore, type OpenRestore } from "../../../database/restore/whole.ts";
import { removeTree } from "../../../files/folders.ts";
import { type DatabaseFiles, realDatabases } from "../../databases.ts";
import type { Snapshot } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { asRefusal, nameSnapshot, storeDatabase } from "../../sandboxes/snapshots.ts";
import { landingFolder } from "../files.ts";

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
    const restore = locks.use(await opening?.catch((error: unknown) => Promise.reject(asRefusal(error))));
    if (restore) restores.push(restore);
    digests[name] = await storeDatabase(project, restore?.present ?? path);
  }
  const rescue = nameSnapshot(project, rescueName, digests);
  for (const restore of restores) await restore.commit();
  return rescue;
}
