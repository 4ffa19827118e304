// The commit that reverts a promote's merge, made in a scratch tree.

import { commitTree } from "../../../git/commit.ts";
import { mergeIfDisjoint } from "../../../git/disjoint.ts";
import { type Advance, checkAdvance, listPaths, startRevert } from "../../../git/merge.ts";
import { git, resolveCommit } from "../../../git/run.ts";
import { inCheckout } from "../../../git/tree.ts";
import { checkOutFiles } from "../../../git/worktree.ts";
import type { Promotion } from "../../ledger/records.ts";
import { type Project, refusal } from "../../project.ts";
import { protectedPaths } from "../../worktree/prepare.ts";
import { scratchWorktree } from "../../worktree/worktrees.ts";
import { isMerged, isRevertedByHand } from "../landing/progress.ts";
import { settle } from "../trial.ts";

export const tipOf = ({ top }: Project, branch: string): Promise<string> =>
  git(["rev-parse", `refs/heads/${branch}`], { cwd: top });

/** Undefined if the merge never landed, or nothing of it is left. After a rebase, its changes are still reverted. */
export async function prepareRevert(project: Project, promotion: Promotion): Promise<Advance | undefined> {
  const { branch, merge_commit, sandbox_id: id } = promotion;
  if (!merge_commit || (promotion.step === "merge" && !(await isMerged(project, promotion)))) return undefined;
  const tip = await resolveCommit(`refs/heads/${branch}`, { cwd: project.top });
  if (!tip) {
    const hint = `If you renamed it, rename it back for the undo: git branch -m NEW-NAME ${branch}`;
    throw refusal("no_base_branch", `${id} was promoted into the branch ${branch}, which is gone.`, hint);
  }
  if (!(await resolveCommit(merge_commit, { cwd: project.top }))) {
    const message = `Git no longer has the merge ${merge_commit.slice(0, 8)}, so the code of ${id} was not reverted.`;
    project.reporter.warn({ code: "merge_gone", message });
    return undefined;
  }
  await using scratch = await scratchWorktree(project, id, "merge", tip);
  if (!(await mergeIfDisjoint(scratch, { base: merge_commit, ours: tip, theirs: `${merge_commit}^1` }))) {
    await checkOutFiles(scratch, project.reporter.warn);
    await startRevert(scratch, merge_commit);
  }
  const tree = await settle(project, scratch, tip);
  if (typeof tree !== "string") {
    const hint = `Run git revert -m 1 ${merge_commit}, settle the conflict and commit, with --allow-empty if nothing is left. Then statebox undo ${id} does the rest.`;
    // A revert that was settled by hand would conflict again.
    if (await isRevertedByHand(project, promotion)) return undefined;
    throw refusal("revert_conflict", `Later commits on ${branch} conflict with the revert in:${listPaths(tree)}`, hint);
  }
  if (tree === (await git(["rev-parse", `${tip}^{tree}`], inCheckout(scratch)))) return undefined;
  const message = `Revert the merge of sandbox ${id}\n\nThis reverts commit ${merge_commit}.`;
  const revert = { branch, from: tip, to: await commitTree(tree, [tip], message, inCheckout(scratch)) };
  await checkAdvance(project, revert, protectedPaths(project));
  return revert;
}
