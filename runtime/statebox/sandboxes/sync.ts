// Merges the base branch into a sandbox, so that conflicts can be resolved there before a promote.
// Only files are merged: the sandbox's databases are not migrated.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { withChanges } from "../../changes/changes.ts";
import { listFileChanges } from "../../git/changes.ts";
import { commitWork } from "../../git/commit.ts";
import { refusePlaintextTree } from "../../git/encryption.ts";
import { listPaths, pinPaths, startMerge, unmergedPaths } from "../../git/merge.ts";
import { nulSeparated } from "../../git/nul.ts";
import { git, isAncestor, resolveCommit, tryGit } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { despiteFilters, uninterrupted } from "../../git/worktree.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { listMigrations } from "../adapters/plan.ts";
import { isDotenvFile } from "../config/dotenv.ts";
import { realFiles } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { pointAt } from "../worktree/prepare.ts";
import { headOf, moveBranch, refuseUnsettled, stageWork } from "./finalize.ts";
import { sandboxTarget } from "./forks.ts";
import { claimSandbox, refuseDiscarded, refusePromoted, updateSandbox } from "./lookup.ts";
import { filesSiteOf, requireCheckout } from "./on-disk.ts";
import { adoptStraysOrRefuse } from "./strays.ts";

export interface Synced {
  sandbox: Sandbox;
  moved: boolean;
  /** Migration files that came with the merge. The sandbox's database has not seen them. */
  migrations: string[];
}

/** The branch that a sandbox is promoted into, and its tip. One made on a detached HEAD takes the current branch. */
export async function baseBranchOf(
  { top: cwd }: Project,
  { id, base_branch }: Sandbox,
): Promise<{ branch: string; tip: string }> {
  const branch = base_branch ?? (await git(["branch", "--show-current"], { cwd }));
  if (!branch) {
    throw refusal(
      "no_base_branch",
      `${id} came from no branch, and none is checked out.`,
      "Check out the branch that it is for.",
    );
  }
  const tip = await resolveCommit(`refs/heads/${branch}`, { cwd });
  if (tip) return { branch, tip };
  const hint = `Make that branch again: git branch ${branch} COMMIT`;
  throw refusal("no_base_branch", `${id} came from the branch ${branch}, which is gone.`, hint);
}

/**
 * After an undo, git considers the sandbox's commits merged already, so the merge base must be given. It
 * is that of the first merge, or the sandbox's own base if it was synced since. Undefined if never undone.
 */
export async function baseAfterUndo(project: Project, id: string, base: string): Promise<string | undefined> {
  const { ledger, top: cwd } = project;
  const merges = ledger.promotions
    .all({ sandbox_id: id, undo_step: "done" })
    .flatMap(({ merge_commit }) => merge_commit ?? []);
  for (const merge of merges) {
    const isKnown = await resolveCommit(merge, { cwd });
    if (isKnown && (await isAncestor(base, merge, { cwd })))
      return git(["merge-base", `${merge}^1`, `${merge}^2`], { cwd });
  }
  return merges.length > 0 || (await sharesUndoneCommits(project, id, base)) ? base : undefined;
}

/** A sandbox that was forked from another has that one's commits, which its undone promote may have merged. */
async function sharesUndoneCommits({ ledger, top: cwd }: Project, id: string, base: string): Promise<boolean> {
  for (const { merge_commit } of ledger.promotions.all({ undo_step: "done" })) {
    if (merge_commit === null) continue;
    const shared = await tryGit(["merge-base", `refs/heads/statebox/${id}`, `${merge_commit}^2`], { cwd });
    if (shared.code === 0 && !(await isAncestor(shared.stdout.trim(), base, { cwd }))) return true;
  }
  return false;
}

export async function sync(project: Project, id: string): Promise<Synced> {
  using claim = await claimSandbox(project, id);
  refuseDiscarded(claim.sandbox);
  refusePromoted(project, claim.sandbox);
  const checkout = requireCheckout(project, claim.sandbox);
  await refuseUnsettled(project, claim.sandbox, checkout);
  const { branch, tip } = await baseBranchOf(project, claim.sandbox);
  let sandbox = await commitLooseWork(project, claim.sandbox, checkout, `Work of sandbox ${id}`);
  const options = inCheckout(checkout);

  if (!(await isAncestor(tip, sandbox.base_commit, options))) {
    sandbox = updateSandbox(project, sandbox, { syncing_commit: tip });
    const since = await baseAfterUndo(project, id, sandbox.base_commit);
    await withTrackedOriginals(project, sandbox, checkout, tip, () => startMerge(checkout, tip, since));
    const conflicts = await unmergedPaths(checkout);
    if (conflicts.length > 0) {
      const hint = `Settle them in ${checkout.worktree}, then run statebox sync ${id} again. To back out, run git merge --abort there.`;
      throw new TasukuError("merge_conflict", `Merging ${branch} into ${id} left conflicts:${listPaths(conflicts)}`, {
        hint,
      });
    }
    sandbox = await commitLooseWork(project, sandbox, checkout, `Merge ${branch} into sandbox ${id}`);
  }
  if (sandbox.state !== "active") {
    using staged = await stageWork(project, sandbox, checkout);
    sandbox = await staged.adopt();
  }
  const arrived = await listFileChanges(claim.sandbox.base_commit, sandbox.base_commit, options);
  return {
    sandbox,
    moved: sandbox.base_commit !== claim.sandbox.base_commit,
    migrations: listMigrations(project, arrived).files,
  };
}

/** Also concludes a merge in progress, because the new commit descends from the commit being merged. */
async function commitLooseWork(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  message: string,
): Promise<Sandbox> {
  const site = await filesSiteOf(project, sandbox, checkout);
  const base = site.baseCommit;
  const head = await headOf(project, sandbox, checkout);
  const commit = await despiteFilters(checkout, project.reporter.warn, (usable) =>
    withChanges({ ...site, checkout: usable }, { keepObjects: true, patchBytes: 0 }, async (_, { tree, reader }) => {
      await refusePlaintextTree(head ?? base, tree, reader);
      return commitWork({ tree, base, head, message }, reader);
    }),
  );
  await moveBranch(project, sandbox, checkout, commit ?? base);
  // Refresh the index, or the merge would take files with stale timestamps for uncommitted edits.
  await git(["update-index", "-q", "--ignore-submodules", "--refresh"], uninterrupted(inCheckout(checkout)));
  return updateSandbox(project, sandbox, { base_commit: base, syncing_commit: null });
}

/**
 * The sandbox has its own versions of some tracked files, such as the database. This puts the tracked
 * versions back while `merge` runs, so that git can update them, and then replaces them again.
 */
async function withTrackedOriginals(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  incoming: string,
  merge: () => Promise<void>,
): Promise<void> {
  const options = uninterrupted(inCheckout(checkout));
  const query = [
    "--literal-pathspecs",
    "diff-tree",
    "-r",
    "-z",
    "--name-only",
    "HEAD",
    incoming,
    "--",
    ...sandbox.excluded,
  ];
  const paths = sandbox.excluded.length > 0 ? nulSeparated(await git(query, options)) : [];
  if (paths.length === 0) return merge();
  await adoptStraysOrRefuse(project, sandbox, "kept");
  const literal = (args: string[]): Promise<string> => git(["--literal-pathspecs", ...args], options);
  const tracked = async (): Promise<string[]> => nulSeparated(await literal(["ls-files", "-z", "--", ...paths]));
  const files = paths.map((path) => join(checkout.worktree, path));
  try {
    for (const file of files) rmSync(file, { force: true });
    const before = await tracked();
    if (before.length > 0) {
      await literal(["update-index", "--no-skip-worktree", "--", ...before]);
      await literal(["checkout-index", "--index", "--force", "--", ...before]);
    }
    await merge();
  } finally {
    const dotenvFiles = files.filter((file) => isDotenvFile(file) && existsSync(file));
    pointAt(project, checkout.worktree, dotenvFiles, {
      from: realFiles(project),
      to: sandboxTarget(project, sandbox),
    });
  }
  await pinPaths(checkout, incoming, paths);
  const after = await tracked();
  if (after.length > 0) await literal(["update-index", "--skip-worktree", "--", ...after]);
}
