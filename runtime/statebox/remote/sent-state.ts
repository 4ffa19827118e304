// A remote run that starts from a sandbox's own work: a later turn, or a fork of a point. The work is committed and
// checkpointed first. Its commits go as a bundle on top of the base, and each changed fork takes its baseline's place.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { captureBaseline } from "../../database/baseline.ts";
import { sha256OfFile } from "../../files/sha256.ts";
import { bundleChanges } from "../../git/bundle.ts";
import { createGitFolder, inGitFolder } from "../../git/git-folder.ts";
import type { Transfer } from "../../transfer/transfer.ts";
import { uploadFile } from "../../transfer/upload.ts";
import type { Checkpoint } from "../ledger/checkpoints.ts";
import { type Project, refusal } from "../project.ts";
import { committedDotenvFiles, finalize } from "../sandboxes/finalize.ts";
import type { SandboxDatabase } from "../sandboxes/forks.ts";
import { readableCheckout } from "../sandboxes/on-disk.ts";
import { isVacuumed, snapshotPath } from "../sandboxes/snapshots.ts";
import { checkpoint } from "../timeline/checkpoint.ts";
import { savedDatabase } from "../timeline/points.ts";

/** Returns the checkpoint that is to be sent, whose head commit holds all of its files. */
export async function freezeState(project: Project, id: string, message: string): Promise<Checkpoint> {
  const { sandbox } = await finalize(project, id);
  await using checkout = await readableCheckout(project, sandbox);
  const [leak] = await committedDotenvFiles(sandbox, checkout, `${sandbox.base_commit}..${sandbox.head_commit}`);
  if (leak) throw refusal(leak.code, `A dotenv file of this machine is never sent to another. ${leak.message}`);
  return (await checkpoint(project, sandbox, { message })).checkpoint;
}

/** Returns the bundle's digest, or undefined if the sandbox has no commit of its own. */
export async function uploadChanges(
  project: Project,
  { base_commit: base, head_commit: head }: Checkpoint,
  folder: string,
  transfer: Transfer,
): Promise<string | undefined> {
  if (head === base) return undefined;
  const [gitDir, path, branch] = [join(folder, "changes.git"), join(folder, "changes.bundle"), "sandbox"];
  mkdirSync(folder, { recursive: true });
  const borrowedObjects = join(project.commonDir, "objects");
  await createGitFolder({ gitDir, bare: true, branch, borrowedObjects, sampleId: base }, { cwd: folder });
  await bundleChanges({ base, head, branch }, { path }, inGitFolder(gitDir));
  const digest = await sha256OfFile(path);
  await uploadFile(transfer, "sandbox's commits", path, digest);
  return digest;
}

/** The file that a run's database starts as. A baseline is preferred, because the host may have it already. */
export async function databaseToSend(
  project: Project,
  database: SandboxDatabase,
  sent: Checkpoint | undefined,
  folder: string,
): Promise<{ path: string; sha256: string }> {
  const sha256 = database.baseline_sha256 ?? "";
  const image = sent && savedDatabase(sent, database).image;
  const isBaseline = !sent || (image?.root === null && image.baseline === sha256);
  if (!isBaseline) return await captureBaseline(database.fork, folder);
  const path = snapshotPath(project, sha256);
  return isVacuumed(project, sha256) ? { path, sha256 } : await captureBaseline(path, folder);
}
