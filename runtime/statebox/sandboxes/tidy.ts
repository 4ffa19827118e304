// Frees disk space at the end of a promote, an undo, a restore or a discard, however that ended. It never waits for
// another command and never fails its own: what is skipped now is done next time, or by `prune`.

import { join } from "node:path";
import { removeDeadCaptures } from "../../database/baseline-store.ts";
import { removeTree } from "../../files/folders.ts";
import { isLockedNow } from "../../files/lock.ts";
import { removeAbandonedFolders } from "../../files/temporary.ts";
import { toTasukuError } from "../../protocol/errors.ts";
import { baselineStore, lock, lockPath, type Project } from "../project.ts";
import { landingFolder } from "../promote/files.ts";
import { standingPromotions, unfinishedPromotions } from "../promote/journal.ts";
import { freeUnusedChunks } from "../timeline/storage.ts";
import { dropBaselines, unusedBaselines } from "./baseline-use.ts";
import { compact } from "./compact.ts";
import { liveSandboxes } from "./lookup.ts";
import { baselineDigests, storedIn } from "./snapshots.ts";

const LOCK_WAIT_MS = 20;

/** Tidies when it is disposed. By then the caller must hold no lock. */
export const tidyAfterwards = (project: Project): AsyncDisposable => ({ [Symbol.asyncDispose]: () => tidy(project) });

async function tidy(project: Project): Promise<void> {
  const lockIfFree = (name: "promote" | "baselines"): Promise<Disposable | undefined> =>
    lock({ ...project, signal: AbortSignal.timeout(LOCK_WAIT_MS) }, name).catch(() => undefined);
  try {
    using promoting = await lockIfFree("promote");
    if (!promoting) return;
    await removeLeftovers(project);
    using capturing = await lockIfFree("baselines");
    if (!capturing || project.signal.aborted) return;
    // A command on a sandbox may have taken a baseline that it has yet to record.
    if (liveSandboxes(project).some(({ id }) => isLockedNow(lockPath(project, `sandbox-${id}`)))) return;
    dropBaselines(project, unusedBaselines(project, [], keptUntilPrune(project)));
    if (project.config.storage.compact) await compact(project);
    await freeUnusedChunks(project);
  } catch (error) {
    if (project.signal.aborted) return;
    const { code, message } = toTasukuError(error);
    project.reporter.warn({ code, message: `Disk space could not be freed afterwards. ${message}` });
  }
}

/** The working copies of commands that have ended or were killed. Hold the lock `promote`. */
export async function removeLeftovers(project: Project): Promise<void> {
  removeAbandonedFolders();
  await removeDeadCaptures(baselineStore(project));
  const folders = [landingFolder(project, "unpacked"), landingFolder(project, "restore")];
  if (unfinishedPromotions(project).length === 0)
    folders.push(landingFolder(project, "promote"), landingFolder(project, "undo"), join(project.home, "promotes"));
  for (const folder of folders) await removeTree(folder);
}

/**
 * Baselines that only `prune` drops: the newest, which the next create may reuse; those that an undo needs; and
 * unnamed snapshots that the user took, until a sandbox has used them.
 */
function keptUntilPrune(project: Project): (string | null)[] {
  const { snapshots, sandboxes } = project.ledger;
  const unnamed = snapshots.all({ name: null });
  const hadUser = new Set(sandboxes.all().flatMap((sandbox) => Object.values(baselineDigests(sandbox))));
  const stored = unnamed.filter(({ method, sha256 }) => method === "vacuum" && !hadUser.has(sha256));
  const journalled = standingPromotions(project).flatMap(({ databases }) => databases);
  return [
    ...[...unnamed.slice(-1), ...stored].flatMap(storedIn),
    ...journalled.flatMap(({ before_sha256, after_sha256 }) => [before_sha256, after_sha256]),
  ];
}
