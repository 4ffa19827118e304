// Reads what is really in a sandbox's folders, for diff and finalize. A user or an agent may have
// deleted or replaced any part, so nothing here assumes that the sandbox is intact.
import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { SandboxSite } from "../../changes/changes.ts";
import { unmergedPaths } from "../../git/merge.ts";
import { isAncestor, resolveCommit } from "../../git/run.ts";
import { submodulesWithWork } from "../../git/submodules.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { checkOutFiles, findGitDir, isFolder, readGitFile } from "../../git/worktree.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { scratchWorktree } from "../worktree/worktrees.ts";
import { ownDatabasePaths } from "./database-paths.ts";
import { sandboxPaths } from "./lookup.ts";
import { snapshotPath } from "./snapshots.ts";

export function intactCheckout(project: Project, sandbox: Sandbox): Checkout | undefined {
  const { worktree } = sandboxPaths(project, sandbox);
  const gitDir = isFolder(worktree) ? findGitDir(project, worktree) : undefined;
  return gitDir === undefined ? undefined : { worktree, gitDir };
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

/** False if a folder on the way to the fork was replaced by a link. */
export function forkIsInPlace(project: Project, sandbox: Sandbox): boolean {
  const folder = dirname(sandboxPaths(project, sandbox).fork);
  return (
    !existsSync(folder) ||
    realpathSync(folder) === join(realpathSync(join(project.home, "sandboxes")), sandbox.id, basename(folder))
  );
}

export async function siteOf(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  samples = project.config.diff.samples,
): Promise<SandboxSite & { baseCommit: string }> {
  const { baseline_sha256, excluded } = sandbox;
  const { fork } = sandboxPaths(project, sandbox);
  const database =
    baseline_sha256 && forkIsInPlace(project, sandbox)
      ? { baseline: snapshotPath(project, baseline_sha256), fork }
      : undefined;
  const baseCommit = await currentBase(sandbox, checkout);
  return { checkout, baseCommit, exclude: excluded, database, samples, mayUseHelper: true };
}

/** A file that took the place of the link to the fork, as when an app deletes its database and makes a new one. */
export function strayDatabase(project: Project, sandbox: Sandbox): string | undefined {
  const { worktree } = sandboxPaths(project, sandbox);
  if (!isFolder(worktree)) return undefined;
  const isStray = (own: string): boolean => {
    const path = join(worktree, own);
    const isReal =
      isFolder(dirname(path)) && realpathSync(dirname(path)) === dirname(join(realpathSync(worktree), own));
    return isReal && lstatSync(path, { throwIfNoEntry: false })?.isFile() === true;
  };
  const own = ownDatabasePaths(project)
    .map(({ path }) => path)
    .find(isStray);
  return own && join(worktree, own);
}

/** `action` is what would not be done to it, such as "migrated". */
export function refuseStrayDatabase(project: Project, sandbox: Sandbox, action: string): void {
  const stray = strayDatabase(project, sandbox);
  if (!stray) return;
  const message = `${stray} is a file of its own, not a link to the sandbox's database, so it would not be ${action}.`;
  throw refusal("database_link_replaced", message, `Move it to ${sandboxPaths(project, sandbox).fork}, or delete it.`);
}

/** Work that the diff does not show. */
export async function unseenWorkWarnings(project: Project, sandbox: Sandbox, checkout: Checkout): Promise<Warning[]> {
  const stray = strayDatabase(project, sandbox);
  const message = `${stray} is now a file of its own, not a link to the sandbox's database. It was not compared.`;
  const inSubmodules: Warning[] = (await submodulesWithWork(checkout)).map((path) => ({
    code: "submodule_changed",
    message: `The work inside the submodule ${path} is neither shown nor promoted: commit and push it there. A discard keeps a copy.`,
  }));
  return stray ? [{ code: "database_link_replaced", message }, ...inSubmodules] : inSubmodules;
}
