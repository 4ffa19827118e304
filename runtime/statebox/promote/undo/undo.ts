// Reverting a promote, whole or half done. All that can refuse comes before the first change.

import { removeTree } from "../../../files/folders.ts";
import { advanceBranch, checkAdvance } from "../../../git/merge.ts";
import { TasukuError, toTasukuError } from "../../../protocol/errors.ts";
import { uncancellable } from "../../context.ts";
import type { Promotion, Sandbox, TableCounts } from "../../ledger/records.ts";
import { lock, type Project, refusal } from "../../project.ts";
import { recordOutcome } from "../../sandboxes/finalize.ts";
import { claimSandbox } from "../../sandboxes/lookup.ts";
import { promoteFolder } from "../../sandboxes/remove.ts";
import { protectedPaths } from "../../worktree/prepare.ts";
import { removeWorktree, scratchPath } from "../../worktree/worktrees.ts";
import { landingFolder } from "../files.ts";
import { journal, requireConfigured, standingPromotions } from "../journal.ts";
import { awaitCheckout, awaitOrphans } from "../landing/orphans.ts";
import { asReached } from "../landing/progress.ts";
import { planReversals } from "./reversal.ts";
import { reverseDatabases, storeSnapshotBeforeUndo } from "./reverse.ts";
import { prepareRevert, tipOf } from "./revert.ts";

export interface UndoReport {
  /** `unchanged`: it had been undone already. */
  outcome: "undone" | "unchanged";
  base_branch: string;
  revert_commit: string | null;
  /** The snapshot that the database was restored from; null if the promote had not changed it. */
  restored: string | null;
  /** The snapshot that holds the database as it was before the undo. */
  snapshot: string | null;
  /** What others have written since the promote, and the undo has kept. */
  tables_kept: TableCounts[];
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
    tables_kept: [],
  };
  if (promotion.undo_step === "done") return { sandbox, report };
  const later = standingPromotions(project).findLast(({ number }) => number > promotion.number)?.sandbox_id;
  if (later) throw refusal("later_promote", `${later} was promoted after ${id}.`, `Run statebox undo ${later} first.`);

  requireConfigured(project, promotion.databases);
  const revert = await prepareRevert(project, promotion);
  const reached = (promotion.undo_step === null && (await asReached(project, sandbox, promotion))) || promotion;
  await using _copies = { [Symbol.asyncDispose]: () => removeUnneededCopies(project, promotion) };
  const reversals = await planReversals(project, reached, { allowDataLoss });
  const effects = [
    ...(revert ? [`revert its merge on ${promotion.branch}`] : []),
    ...(reversals.length > 0 ? [`restore what it changed in the database from ${promotion.snapshot_name}`] : []),
  ];
  await project.reporter.confirm(effects.length > 0 ? `Undo ${id}: ${effects.join(", and ")}?` : `Undo ${id}?`);

  if (revert) {
    await awaitCheckout(project, revert.branch);
    if ((await tipOf(project, revert.branch)) !== revert.from) {
      throw refusal("branch_moved", `${revert.branch} moved meanwhile.`, `Run statebox undo ${id} again.`);
    }
    await checkAdvance(project, revert, protectedPaths(project));
  }

  if (reversals.length > 0)
    report.tables_kept = await reverseDatabases(project, promotion, reversals, { allowDataLoss });
  const snapshot = await storeSnapshotBeforeUndo(uncancellable(project), promotion);
  if (snapshot) Object.assign(report, { restored: promotion.snapshot_name, snapshot });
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
  for (const folder of [promoteFolder(project, id), landingFolder(project, "promote")]) await removeTree(folder);
  return { sandbox, report: { ...report, outcome: "undone", revert_commit: revert?.to ?? null } };
}

/** An undo that stopped while it restored needs its copies to finish. */
async function removeUnneededCopies(project: Project, { undo_step }: Promotion): Promise<void> {
  if (undo_step !== "restore") await removeTree(landingFolder(project, "undo"));
}
