// Reverting a promote, whole or half done. All that can refuse comes before the first change.

import { removeTree } from "../../../files/folders.ts";
import { commitTree } from "../../../git/commit.ts";
import { type Advance, advanceBranch, checkAdvance, listPaths, startRevert } from "../../../git/merge.ts";
import { git } from "../../../git/run.ts";
import { inCheckout } from "../../../git/tree.ts";
import { checkOutFiles } from "../../../git/worktree.ts";
import { TasukuError, toTasukuError } from "../../../protocol/errors.ts";
import type { Promotion, Sandbox } from "../../ledger/records.ts";
import { lock, type Project, refusal } from "../../project.ts";
import { recordOutcome } from "../../sandboxes/finalize.ts";
import { claimSandbox } from "../../sandboxes/lookup.ts";
import { promoteFolder } from "../../sandboxes/remove.ts";
import { snapshotPath, takeSnapshot } from "../../sandboxes/snapshots.ts";
import { protectedPaths } from "../../worktree/prepare.ts";
import { removeWorktree, scratchPath, scratchWorktree } from "../../worktree/worktrees.ts";
import { journal, leftDatabaseAlone, standingPromotions } from "../journal.ts";
import { isMerged } from "../landing/land.ts";
import { awaitCheckout, awaitOrphans } from "../landing/orphans.ts";
import { LOCK_WAIT_MS, snapshotBefore } from "../landing/real-database.ts";
import { asReached } from "../landing/resume.ts";
import { settle } from "../trial.ts";
import { restoreRealDatabase } from "./restore.ts";
import { isRestored, refuseLoss } from "./undo-loss.ts";

export interface UndoReport {
  /** `unchanged`: it had been undone already. */
  outcome: "undone" | "unchanged";
  base_branch: string;
  revert_commit: string | null;
  /** The snapshot that the database was restored from; null if the promote had not changed it. */
  restored: string | null;
  /** The snapshot that holds the database as it was before the undo. */
  snapshot: string | null;
}

export async function undo(
  project: Project,
  id: string,
  { allowDataLoss }: { allowDataLoss?: boolean | undefined },
): Promise<{ sandbox: Sandbox; report: UndoReport }> {
  using _turn = await lock(project, "promote");
  using claim = await claimSandbox(project, id);
  let { sandbox } = claim;
  const promotion = project.ledger.promotions.all({ sandbox_id: id }).at(-1);
  if (!promotion) throw refusal("not_promoted", `${id} has not been promoted, so there is nothing to undo.`);
  await awaitOrphans(project, promotion);
  await removeWorktree(project, scratchPath(project, id, "merge"));
  const report: UndoReport = {
    outcome: "unchanged",
    base_branch: promotion.branch,
    revert_commit: null,
    restored: null,
    snapshot: null,
  };
  if (promotion.undo_step === "done") return { sandbox, report };
  const later = standingPromotions(project).findLast(({ number }) => number > promotion.number)?.sandbox_id;
  if (later) throw refusal("later_promote", `${later} was promoted after ${id}.`, `Run statebox undo ${later} first.`);

  const revert = await prepareRevert(project, promotion);
  const presentPath = async (): Promise<string> => snapshotPath(project, (await takeSnapshot(project)).sha256);
  const reached = (promotion.undo_step === null && (await asReached(project, sandbox, promotion))) || promotion;
  const needsRestore =
    promotion.undo_step === null
      ? !leftDatabaseAlone(reached)
      : promotion.undo_step === "restore" && !isRestored(project, promotion, await presentPath());
  const check = (present: string): void => (allowDataLoss ? undefined : refuseLoss(project, reached, present));
  if (needsRestore) check(await presentPath());
  const effects = [
    revert && `revert its merge on ${promotion.branch}`,
    needsRestore && `restore the database from ${promotion.snapshot_name}`,
  ];
  await project.reporter.confirm(
    `Undo ${id}${effects.some(Boolean) ? `: ${effects.filter(Boolean).join(", and ")}` : ""}?`,
  );
  if (revert) {
    await awaitCheckout(project, revert.branch, LOCK_WAIT_MS);
    if ((await tipOf(project, revert.branch)) !== revert.from) {
      throw refusal("branch_moved", `${revert.branch} moved meanwhile.`, `Run statebox undo ${id} again.`);
    }
    await checkAdvance(project, revert, protectedPaths(project));
  }

  if (needsRestore) {
    const onLocked = (): void => journal(project, promotion, { step: reached.step, undo_step: "restore" });
    const rescue = await restoreRealDatabase(project, snapshotBefore(project, promotion), {
      rescueName: `before-undo-${id}`,
      check,
      onLocked,
    });
    Object.assign(report, { restored: promotion.snapshot_name, snapshot: rescue.name });
  }
  journal(project, promotion, { undo_step: "revert" });
  try {
    if (revert) await advanceBranch(project, revert, protectedPaths(project));
  } catch (thrown) {
    const { code, message } = toTasukuError(thrown);
    throw new TasukuError(code, `The undo failed at the step "revert". ${message}`, {
      hint: `Fix that, then run statebox undo ${id} again.`,
    });
  }
  project.ledger.transaction(() => {
    journal(project, promotion, { undo_step: "done" });
    if (sandbox.state !== "discarded") sandbox = recordOutcome(project, sandbox, { state: "completed" });
  });
  await removeTree(promoteFolder(project, id));
  return { sandbox, report: { ...report, outcome: "undone", revert_commit: revert?.to ?? null } };
}

const tipOf = ({ top }: Project, branch: string): Promise<string> =>
  git(["rev-parse", `refs/heads/${branch}`], { cwd: top });

/** Undefined if the merge never landed, or was reverted by hand. */
async function prepareRevert(project: Project, promotion: Promotion): Promise<Advance | undefined> {
  const { branch, merge_commit, sandbox_id: id } = promotion;
  if (!merge_commit || !(await isMerged(project, promotion))) return undefined;
  const tip = await tipOf(project, branch);
  await using scratch = await scratchWorktree(project, id, "merge", tip);
  await checkOutFiles(scratch, project.reporter.warn);
  await startRevert(scratch, merge_commit);
  const tree = await settle(project, scratch, tip);
  if (typeof tree !== "string") {
    const hint = `Run git revert -m 1 ${merge_commit}, settle the conflict and commit. Then statebox undo ${id} does the rest.`;
    // A revert that was settled by hand would conflict again.
    const grep = ["log", "--format=%H", `--grep=This reverts commit ${merge_commit}`, `${merge_commit}..${tip}`];
    if (await git(grep, inCheckout(scratch))) return undefined;
    throw refusal("revert_conflict", `Later commits on ${branch} conflict with the revert in:${listPaths(tree)}`, hint);
  }
  if (tree === (await git(["rev-parse", `${tip}^{tree}`], inCheckout(scratch)))) return undefined;
  const message = `Revert the merge of sandbox ${id}\n\nThis reverts commit ${merge_commit}.`;
  const revert = { branch, from: tip, to: await commitTree(tree, [tip], message, inCheckout(scratch)) };
  await checkAdvance(project, revert, protectedPaths(project));
  return revert;
}
