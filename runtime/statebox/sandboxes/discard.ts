// Removes one sandbox. Unless it is purged, its work is first saved to its artifacts.
import { lstatSync, mkdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isUnchanged, type SandboxChanges } from "../../changes/changes.ts";
import { saveDatabase } from "../../database/rescue.ts";
import { regainAccess, removeTree } from "../../files/folders.ts";
import { copySubmodule, submodulesWithWork } from "../../git/submodules.ts";
import type { Checkout } from "../../git/tree.ts";
import { isFolder } from "../../git/worktree.ts";
import { databaseArtifact } from "../../protocol/databases.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { fileOf, MAIN } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { now, type Project, refusal } from "../project.ts";
import { startChore } from "../worktree/background.ts";
import { emptyTrash, moveToTrash } from "../worktree/trash.ts";
import { copyDataFile } from "./data-folders.ts";
import { recordOutcome, type StagedWork, stageWork } from "./finalize.ts";
import { allForks, forkFiles, forkIsInPlace } from "./forks.ts";
import { isRunning, sandboxPaths, updateSandbox } from "./lookup.ts";
import { changedDataFolders, readableCheckout } from "./on-disk.ts";
import { claimForRemoval, type RemovalClaim } from "./removal-guard.ts";
import { removeParts } from "./remove.ts";
import { formerFork, strayDatabases } from "./strays.ts";
import { findUnconfigured } from "./unconfigured.ts";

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
  const { artifacts, folder, fork, worktree } = sandboxPaths(project, sandbox);
  const hasWork = sandbox.state !== "discarded" && sandbox.state !== "creating";
  // After a finished discard, a branch or folder with this name is not ours to remove.
  const hasParts = sandbox.state !== "discarded" || lstatSync(folder, { throwIfNoEntry: false });
  if (sandbox.state !== "discarded") markForRemoval(folder);
  if (purge) {
    // The databases go first: on a full disk, the ledger can't be written until there is room.
    if (isFolder(folder)) for (const path of [dirname(fork), join(folder, "databases")]) await removeTree(path);
    sandbox = updateSandbox(project, sandbox, { state: "discarded", purged_at: sandbox.purged_at ?? now() });
  } else if (sandbox.state !== "discarded") {
    sandbox = recordOutcome(project, hasWork ? await saveWork(project, sandbox) : sandbox, { state: "discarded" });
  }
  const isTrashed = hasParts && !purge && (await moveToTrash(project, sandbox.id, worktree));
  if (hasParts) await removeParts(project, sandbox);
  if (isTrashed) startChore(project, "trash");
  if (purge) await emptyTrash(project, sandbox.id.replace(/@\d+$/, ""));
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
    const unreadable = changedDataFolders(project, sandbox).filter(({ changes }) =>
      changes.some(({ status }) => status === "unreadable"),
    );
    for (const { copy } of unreadable) await regainAccess(copy);
    await using checkout = await readableCheckout(project, sandbox);
    using staged = await stageAll(project, sandbox, checkout);
    const saved = await staged.adopt();
    const { artifacts } = sandboxPaths(project, sandbox);
    saveData(project, sandbox, staged.changes);
    await saveUnconfigured(project, sandbox, checkout, staged.changes);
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

/** The databases that a diff warns of. Git would save none that is ignored, or that lies beside a fork. */
async function saveUnconfigured(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  { files }: SandboxChanges,
): Promise<void> {
  const { artifacts } = sandboxPaths(project, sandbox);
  const changed = Promise.resolve(files.map(({ path }) => path));
  const forks = forkFiles(project, sandbox);
  for (const { file, beside } of await findUnconfigured(project, checkout, forks, changed)) {
    if (beside && !forkIsInPlace(project, sandbox, fileOf(forks, beside.name))) continue;
    const place = beside ? ["data", beside.name, beside.path] : ["unconfigured", relative(checkout.worktree, file)];
    copyDataFile(file, join(artifacts, ...place));
  }
}

/** Every fork that may differ from its baseline, and the files around them that changed. */
function saveData(project: Project, sandbox: Sandbox, { comparisons }: SandboxChanges): void {
  const { artifacts } = sandboxPaths(project, sandbox);
  for (const { name, fork } of allForks(project, sandbox)) {
    saveDatabase(formerFork(project, sandbox, name, fork), join(artifacts, `replaced.${name}.db`));
    const comparison = comparisons.get(name);
    if ((comparison && isUnchanged(comparison)) || !forkIsInPlace(project, sandbox, fork)) continue;
    saveDatabase(fork, join(artifacts, databaseArtifact(name)));
  }
  for (const { name, path } of strayDatabases(project, sandbox)) {
    saveDatabase(path, join(artifacts, name === MAIN ? "worktree.db" : `worktree.${name}.db`));
  }
  for (const { name, copy, changes } of changedDataFolders(project, sandbox)) {
    const present = changes.filter(({ status }) => status !== "deleted");
    for (const { path } of present) copyDataFile(join(copy, path), join(artifacts, "data", name, path));
  }
}
