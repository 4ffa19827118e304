// Removes one sandbox. Unless it is purged, its work is first saved to its artifacts.
import { copyFileSync, lstatSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { exportDatabase } from "../../database/export.ts";
import { withSidecars } from "../../database/sidecars.ts";
import { regainAccess, removeTree } from "../../files/folders.ts";
import { copySubmodule, submodulesWithWork } from "../../git/submodules.ts";
import type { Checkout } from "../../git/tree.ts";
import { isFolder } from "../../git/worktree.ts";
import { errorCode, TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Sandbox } from "../ledger/records.ts";
import { now, type Project, refusal } from "../project.ts";
import { recordOutcome, type StagedWork, stageWork } from "./finalize.ts";
import { isRunning, sandboxPaths, updateSandbox } from "./lookup.ts";
import { forkIsInPlace, readableCheckout, strayDatabase } from "./on-disk.ts";
import { claimForRemoval, type RemovalClaim } from "./removal-guard.ts";
import { removeParts } from "./remove.ts";

export interface DiscardOptions {
  purge?: boolean | undefined;
  /** Even while a command runs in it. */
  force?: boolean | undefined;
}

export function refuseRunning(project: Project, sandbox: Sandbox, hint: string): void {
  if (isRunning(project, sandbox)) throw refusal("sandbox_running", `A command is running in ${sandbox.id}.`, hint);
}

export async function discard(project: Project, id: string, options: DiscardOptions): Promise<Sandbox> {
  using claim = await claimForRemoval(project, id);
  return await discardClaimed(project, claim, options);
}

/** Saves, then records, then removes. If it is interrupted, nothing is lost, and running it again finishes it. */
export async function discardClaimed(
  project: Project,
  claim: RemovalClaim,
  { purge, force }: DiscardOptions,
): Promise<Sandbox> {
  let { sandbox } = claim;
  if (!force) refuseRunning(project, sandbox, "Let it end first, or pass --force.");
  const { artifacts, folder, fork } = sandboxPaths(project, sandbox);
  const hasWork = sandbox.state !== "discarded" && sandbox.state !== "creating";
  // After a finished discard, a branch or folder with this name is not ours to remove.
  const hasParts = sandbox.state !== "discarded" || lstatSync(folder, { throwIfNoEntry: false });
  if (sandbox.state !== "discarded") markForRemoval(folder);
  if (purge) {
    // The database goes first: on a full disk, the ledger can't be written until there is room.
    if (isFolder(folder)) await removeTree(dirname(fork));
    sandbox = updateSandbox(project, sandbox, { state: "discarded", purged_at: sandbox.purged_at ?? now() });
  } else if (sandbox.state !== "discarded") {
    sandbox = recordOutcome(project, hasWork ? await saveWork(project, sandbox) : sandbox, { state: "discarded" });
  }
  if (hasParts) await removeParts(project, sandbox);
  await removeTree(join(project.home, "runs", `.${sandbox.id}`));
  if (sandbox.purged_at !== null) await removeTree(artifacts);
  return sandbox;
}

/** The folder is removed last, so its presence marks an unfinished discard. Recreate it if it is gone. */
function markForRemoval(folder: string): void {
  if (!lstatSync(folder, { throwIfNoEntry: false })) mkdirSync(folder, { recursive: true });
}

/** An unreadable file would be removed unsaved, so its permissions are reset and staging is repeated. */
async function stageAll(project: Project, sandbox: Sandbox, checkout: Checkout): Promise<StagedWork> {
  const warnings: Warning[] = [];
  const quiet = { ...project, reporter: { ...project.reporter, warn: (warning: Warning) => warnings.push(warning) } };
  const staged = await stageWork(quiet, sandbox, checkout).catch(() => undefined);
  if (staged && !warnings.some(({ code }) => code === "unreadable_file")) {
    warnings.forEach(project.reporter.warn);
    return staged;
  }
  await regainAccess(checkout.worktree);
  return stageWork(project, sandbox, checkout);
}

async function saveWork(project: Project, sandbox: Sandbox): Promise<Sandbox> {
  try {
    await using checkout = await readableCheckout(project, sandbox);
    using staged = await stageAll(project, sandbox, checkout);
    const saved = await staged.adopt();
    const { fork, artifacts } = sandboxPaths(project, sandbox);
    const { schema, tables, warnings, databaseCompared } = staged.changes;
    const mayDiffer = schema.length + tables.length + warnings.length > 0 || !databaseCompared;
    if (mayDiffer && forkIsInPlace(project, sandbox)) saveDatabase(fork, join(artifacts, "sandbox.db"));
    const stray = strayDatabase(project, sandbox);
    if (stray && stray !== fork) saveDatabase(stray, join(artifacts, "worktree.db"));
    for (const path of await submodulesWithWork(checkout)) {
      await copySubmodule(join(checkout.worktree, path), join(artifacts, "submodules", path));
    }
    return saved;
  } catch (thrown) {
    const { code, message } = toTasukuError(thrown);
    const hint = `Fix that and try again, or give the work up: statebox discard ${sandbox.id} --purge`;
    throw new TasukuError(code, `The work in ${sandbox.id} could not be saved, so nothing was removed. ${message}`, {
      hint,
    });
  }
}

function saveDatabase(source: string, destination: string): void {
  const kinds = withSidecars(source).map((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (!kinds[0]?.isFile()) return;
  try {
    if (kinds.every((stats) => !stats || stats.isFile())) {
      exportDatabase(source, destination);
      return;
    }
  } catch (error) {
    if (errorCode(error) === "disk_full") throw error;
  }
  // SQLite can't read the file. Keep its bytes, from which data may still be recovered.
  copyFileSync(source, destination);
  if (kinds[1]?.isFile()) copyFileSync(`${source}-wal`, `${destination}-wal`);
}
