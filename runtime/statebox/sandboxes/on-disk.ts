// Reads what is really in a sandbox's folders, for diff and finalize. A user or an agent may have
// deleted or replaced any part, so nothing here assumes that the sandbox is intact.

import { existsSync, lstatSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { SandboxSite } from "../../changes/changes.ts";
import { visible } from "../../changes/report/text.ts";
import { listPaths, unmergedPaths } from "../../git/merge.ts";
import { isAncestor, resolveCommit } from "../../git/run.ts";
import { submodulesWithWork } from "../../git/submodules.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { checkOutFiles, findGitDir, isFolder, readGitFile } from "../../git/worktree.ts";
import type { Warning } from "../../protocol/schema.ts";
import { confinedPaths } from "../confine/paths.ts";
import { fileOf, MAIN } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { scratchWorktree } from "../worktree/worktrees.ts";
import { type DataChange, type DataFolder, dataChanges, dataFolders } from "./data-folders.ts";
import { allForks, forkFiles, forkIsInPlace, sandboxDatabases } from "./forks.ts";
import { sandboxPaths } from "./lookup.ts";
import { snapshotPath } from "./snapshots.ts";
import { describeStray, strayDatabases } from "./strays.ts";
import { unconfiguredDatabases } from "./unconfigured.ts";

export function intactCheckout(project: Project, sandbox: Sandbox): Checkout | undefined {
  const { worktree } = sandboxPaths(project, sandbox);
  const gitDir = isFolder(worktree) ? findGitDir(project, worktree) : undefined;
  const isUntrusted = sandbox.origin !== "local" && existsSync(confinedPaths(project, sandbox).armed);
  return gitDir === undefined ? undefined : { worktree, gitDir, isUntrusted };
}

/** For work that changes the sandbox's files or runs its code, which a scratch worktree can't stand in for. */
export function requireCheckout(project: Project, sandbox: Sandbox): Checkout {
  const checkout = intactCheckout(project, sandbox);
  if (checkout) return checkout;
  const { id } = sandbox;
  throw refusal("worktree_missing", `The worktree of ${id} is gone.`, `statebox discard ${id} removes the rest.`);
}

/** The sandbox's checkout. If its files or its git folder are gone, a scratch worktree supplies them. */
export async function readableCheckout(project: Project, sandbox: Sandbox): Promise<Checkout & AsyncDisposable> {
  const intact = intactCheckout(project, sandbox);
  if (intact) return { ...intact, async [Symbol.asyncDispose](): Promise<void> {} };
  const { worktree, branch } = sandboxPaths(project, sandbox);
  const tip = (await resolveCommit(`refs/heads/${branch}`, { cwd: project.top })) ?? sandbox.head_commit;
  const scratch = await scratchWorktree(project, sandbox.id, "rescue", tip ?? sandbox.base_commit);
  if (isFolder(worktree)) return { ...scratch, worktree };
  await using cleanup = new AsyncDisposableStack();
  cleanup.use(scratch);
  await checkOutFiles(scratch, project.reporter.warn);
  cleanup.move();
  return scratch;
}

/** The commit being synced is the base from when its merge starts, unless that merge is aborted. */
export async function currentBase({ base_commit, syncing_commit }: Sandbox, checkout: Checkout): Promise<string> {
  if (syncing_commit === null) return base_commit;
  if (readGitFile(checkout.gitDir, "MERGE_HEAD") === syncing_commit) return syncing_commit;
  const head = await resolveCommit("HEAD", inCheckout(checkout));
  return head && (await isAncestor(syncing_commit, head, inCheckout(checkout))) ? syncing_commit : base_commit;
}

/** Conflicted files that still hold markers, or that were not touched since the merge. */
export async function unsettledConflicts(checkout: Checkout): Promise<string[]> {
  const merged = lstatSync(join(checkout.gitDir, "MERGE_HEAD"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return (await unmergedPaths(checkout)).filter((path) => {
    const file = join(checkout.worktree, path);
    const stats = lstatSync(file, { throwIfNoEntry: false });
    return stats && (stats.ctimeMs <= merged || (stats.isFile() && /^<{7} /m.test(readFileSync(file, "latin1"))));
  });
}

/** For comparing the files alone. */
export async function filesSiteOf(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
): Promise<SandboxSite & { baseCommit: string }> {
  const baseCommit = await currentBase(sandbox, checkout);
  return { checkout, baseCommit, exclude: sandbox.excluded, samples: project.config.diff.samples };
}

export async function siteOf(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  samples = project.config.diff.samples,
): Promise<SandboxSite & { baseCommit: string }> {
  const strays = strayDatabases(project, sandbox);
  const sites = sandboxDatabases(project, sandbox).flatMap(({ name, fork, baseline_sha256 }) => {
    if (!baseline_sha256 || !forkIsInPlace(project, sandbox, fork)) return [];
    // A diff writes nothing, so a file that is yet to be adopted is compared where it lies.
    const successor = strays.find((stray) => stray.name === name && !stray.obstacle)?.path;
    return [[name, { baseline: snapshotPath(project, baseline_sha256), fork: successor ?? fork }] as const];
  });
  const { [MAIN]: database, ...databases } = Object.fromEntries(sites);
  const moreWarnings: SandboxSite["moreWarnings"] = async (files) => {
    const changed = files.then((all) => all.map(({ path }) => path));
    const unconfigured = await unconfiguredDatabases(project, checkout, forkFiles(project, sandbox), changed);
    return [
      ...changedDataFolders(project, sandbox).map((folder) => dataFolderWarning(project, folder)),
      ...unconfigured,
    ];
  };
  return {
    ...(await filesSiteOf(project, sandbox, checkout)),
    database,
    databases,
    samples,
    bookkeepingTables: project.config.migrations.bookkeepingTables,
    moreWarnings,
    mayUseHelper: true,
  };
}

type ChangedFolder = DataFolder & { changes: DataChange[] };

export function changedDataFolders(project: Project, sandbox: Sandbox): ChangedFolder[] {
  const forks = allForks(project, sandbox).map(({ fork }) => fork);
  const files = forkFiles(project, sandbox);
  return dataFolders(project, files)
    .filter(({ name }) => forkIsInPlace(project, sandbox, fileOf(files, name)))
    .map((folder) => ({ ...folder, changes: dataChanges(folder, forks) }))
    .filter(({ changes }) => changes.length > 0);
}

function dataFolderWarning({ root }: Project, { real, changes }: ChangedFolder): Warning {
  const list = listPaths(changes.map(({ path, status }) => `${visible(path)} (${status})`));
  const folder = relative(root, real) || ".";
  const message = `Files changed in the sandbox's copy of the folder ${visible(folder)}. A promote leaves them out, and a discard saves them:${list}`;
  return { code: "data_folder_changed", message };
}

/** Work that the diff does not show. */
export async function unseenWorkWarnings(project: Project, sandbox: Sandbox, checkout: Checkout): Promise<Warning[]> {
  const strays: Warning[] = strayDatabases(project, sandbox)
    .filter(({ obstacle }) => obstacle)
    .map((stray) => ({ code: "database_link_replaced", message: describeStray(stray) }));
  const inSubmodules: Warning[] = (await submodulesWithWork(checkout)).map((path) => ({
    code: "submodule_changed",
    message: `The work inside the submodule ${path} is neither shown nor promoted: commit and push it there. A discard keeps a copy.`,
  }));
  return [...strays, ...inSubmodules];
}
