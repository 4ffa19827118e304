// Finalize commits a sandbox's uncommitted work and writes its artifacts. It has two steps. Staging
// prepares both and changes nothing that the user can see, so a promote can still be refused after it.
// Adopting then moves the branch and updates the ledger.

import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeMetadata } from "../../changes/artifacts.ts";
import type { SandboxChanges } from "../../changes/changes.ts";
import { finalizeSandbox } from "../../changes/finalize.ts";
import { commitTree } from "../../git/commit.ts";
import { listPaths } from "../../git/merge.ts";
import { trustCleanCheckout } from "../../git/recent.ts";
import { git, isAncestor, resolveCommit, withIndex } from "../../git/run.ts";
import { type Checkout, copyIndex, inCheckout } from "../../git/tree.ts";
import { despiteFilters, uninterrupted } from "../../git/worktree.ts";
import type { Warning } from "../../protocol/schema.ts";
import { isDotenvFile } from "../config/dotenv.ts";
import type { Sandbox } from "../ledger/records.ts";
import { now, type Project, refusal } from "../project.ts";
import { refuseUnfinishedRewind } from "../timeline/unfinished.ts";
import { fingerprintForks } from "./forks.ts";
import { claimSandbox, refuseDiscarded, sandboxPaths, updateSandbox } from "./lookup.ts";
import { reviewMigrations } from "./migration-review.ts";
import { readableCheckout, siteOf, unseenWorkWarnings, unsettledConflicts } from "./on-disk.ts";
import { adoptStrays } from "./strays.ts";

export interface StagedWork extends Disposable {
  /** Holds all the sandbox's work. No ref leads to it until `adopt`. */
  commit: string;
  base: string;
  changes: SandboxChanges;
  /** Moves the branch, puts the artifacts in place, and records the sandbox as finalized. */
  adopt(): Promise<Sandbox>;
}

export async function refuseUnsettled(project: Project, sandbox: Sandbox, checkout: Checkout): Promise<void> {
  const { id } = sandbox;
  refuseUnfinishedRewind(project, sandbox);
  const paths = await unsettledConflicts(checkout);
  if (paths.length === 0) return;
  const hint = `Edit and git add them in ${checkout.worktree}, or run git merge --abort there.`;
  throw refusal("conflict_unsettled", `${id} has conflicts that are not settled yet:${listPaths(paths)}`, hint);
}

/** The sandbox's lock must be held. */
export async function stageWork(project: Project, sandbox: Sandbox, checkout: Checkout): Promise<StagedWork> {
  const { artifacts } = sandboxPaths(project, sandbox);
  const { id, command, exit_code } = sandbox;
  const state = sandbox.state !== "active" ? sandbox.state : exit_code ? "failed" : "completed";
  const folder = join(project.home, "runs", `.${id}`);
  const clear = (): void => rmSync(folder, { recursive: true, force: true });
  clear();
  try {
    await adoptStrays(project, sandbox);
    // Taken first: a write during the diff then counts as an edit since.
    const final_fingerprint = await fingerprintForks(project, sandbox);
    const site = await siteOf(project, sandbox, checkout);
    const base = site.baseCommit;
    const head = await headOf(project, sandbox, checkout);
    const { headCommit, changes } = await despiteFilters(checkout, project.reporter.warn, (usable) =>
      finalizeSandbox(
        { ...site, checkout: usable },
        {
          head,
          folder,
          outcome: { id, state, command, exit_code, base_commit: base },
          reviewMigrations: (changes) => reviewMigrations(project, sandbox, changes).warnings,
        },
      ),
    );
    const commit = headCommit ?? base;
    const unseen = await unseenWorkWarnings(project, sandbox, checkout);
    const committed = await committedDotenvFiles(sandbox, checkout, `${base}..${commit}`);
    for (const warning of [...unseen, ...committed, ...changes.warnings]) project.reporter.warn(warning);
    const adopt = async (): Promise<Sandbox> => {
      await moveBranch(project, sandbox, checkout, commit);
      mkdirSync(artifacts, { recursive: true });
      for (const name of readdirSync(folder)) renameSync(join(folder, name), join(artifacts, name));
      const isSame = changes.tree === sandbox.final_tree && final_fingerprint === sandbox.final_fingerprint;
      return recordOutcome(project, sandbox, {
        state,
        exit_code,
        base_commit: base,
        syncing_commit: null,
        head_commit: commit,
        final_tree: changes.tree,
        final_fingerprint,
        finished_at: isSame ? sandbox.finished_at : now(),
      });
    };
    return { commit, base, changes, adopt, [Symbol.dispose]: clear };
  } catch (error) {
    clear();
    throw error;
  }
}

/** A promote leaves included files out of the merged tree, but the sandbox's own commits may hold them. */
export async function committedDotenvFiles(
  { id, excluded }: Sandbox,
  checkout: Checkout,
  range: string,
): Promise<Warning[]> {
  const found: Warning[] = [];
  for (const path of excluded.filter(isDotenvFile)) {
    const commit = await git(["--literal-pathspecs", "rev-list", "--reverse", range, "--", path], inCheckout(checkout));
    const message = `Commit ${commit.slice(0, 8)} of ${id} holds ${path}, and a promote would bring it into your history. To drop the sandbox's commits and keep their work, run there: git reset ${range.slice(0, 8)}`;
    if (commit) found.push({ code: "dotenv_committed", message });
  }
  return found;
}

/**
 * The worktree's HEAD. If the user switched away from the sandbox's branch, a commit that joins
 * both, so that no commit is lost.
 */
export async function headOf(project: Project, sandbox: Sandbox, checkout: Checkout): Promise<string | null> {
  const options = inCheckout(checkout);
  const { branch } = sandboxPaths(project, sandbox);
  const [head, tip] = await Promise.all(["HEAD", `refs/heads/${branch}`].map((name) => resolveCommit(name, options)));
  if (!head || !tip || head === tip || (await isAncestor(tip, head, options)))
    return head ?? tip ?? sandbox.head_commit;
  return commitTree(`${head}^{tree}`, [head, tip], `Join the branches of sandbox ${sandbox.id}`, options);
}

/** Leaves the worktree on the sandbox's branch at `commit`, its files untouched. */
export async function moveBranch(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  commit: string,
): Promise<void> {
  const { gitDir } = checkout;
  const options = uninterrupted(inCheckout(checkout));
  const ref = `refs/heads/${sandboxPaths(project, sandbox).branch}`;
  await git(["update-ref", "--no-deref", "-m", "statebox", ref, commit], options);
  await git(["symbolic-ref", "HEAD", ref], options);
  // Work on a copy of the index: a git that was killed in the sandbox may have left an index.lock.
  const scratch = join(gitDir, `statebox-index-${process.pid}`);
  mkdirSync(scratch, { recursive: true });
  try {
    copyIndex(gitDir, scratch);
    trustCleanCheckout(gitDir, join(scratch, "index"));
    const reset = ["-c", "core.splitIndex=false", "read-tree", "--reset", "--no-recurse-submodules", commit];
    await git(reset, withIndex(options, join(scratch, "index")));
    renameSync(join(scratch, "index"), join(gitDir, "index"));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  for (const name of ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE"]) rmSync(join(gitDir, name), { force: true });
}

/** Changes the ledger, and metadata.json with it. */
export function recordOutcome(project: Project, before: Sandbox, change: Partial<Sandbox>): Sandbox {
  const { id, state, command, exit_code, base_commit, head_commit, baseline_sha256, created_at, finished_at, env } = {
    ...before,
    ...change,
  };
  const { artifacts } = sandboxPaths(project, before);
  if (finished_at !== null && existsSync(artifacts)) {
    const outcome = { id, state, command, exit_code, base_commit };
    writeMetadata(artifacts, { ...outcome, head_commit, baseline_sha256, created_at, finished_at, env });
  }
  return updateSandbox(project, before, change);
}

export interface Finalized {
  sandbox: Sandbox;
  changes: SandboxChanges;
}

/** Pass `exitCode` after the sandbox's command has ended. Its work is then saved even if it has conflicts. */
export async function finalize(project: Project, id: string, exitCode?: number): Promise<Finalized> {
  using claim = await claimSandbox(project, id);
  let { sandbox } = claim;
  refuseDiscarded(sandbox);
  if (exitCode !== undefined) {
    const isOpen = sandbox.state !== "promoted";
    sandbox = updateSandbox(project, sandbox, { exit_code: exitCode, state: isOpen ? "active" : sandbox.state });
  }
  await using checkout = await readableCheckout(project, sandbox);
  const { worktree } = sandboxPaths(project, sandbox);
  if (checkout.worktree !== worktree) {
    const message = `${worktree} is gone, so only what was committed there is kept.`;
    project.reporter.warn({ code: "worktree_missing", message });
  }
  if (exitCode === undefined) await refuseUnsettled(project, sandbox, checkout);
  using staged = await stageWork(project, sandbox, checkout);
  return { sandbox: await staged.adopt(), changes: staged.changes };
}
