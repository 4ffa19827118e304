// Promote has two halves. The plan merges on trial and rehearses, and changes nothing. Once the user agrees, the plan is
// applied to the branch and the real databases. A promote that was interrupted is taken up where it stopped.

import { fold } from "../../database/sql.ts";
import { removeTree } from "../../files/folders.ts";
import { git } from "../../git/run.ts";
import type { TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { plural } from "../../protocol/wording.ts";
import { type MergeCheckOptions, prepareMergeChecks } from "../checks/on-merge.ts";
import { uncancellable } from "../context.ts";
import type { Allowed, Promotion, RowChoice, Sandbox } from "../ledger/records.ts";
import { lock, type Project, refusal } from "../project.ts";
import { currentChanges } from "../sandboxes/diff.ts";
import { refuseRunning } from "../sandboxes/discard.ts";
import { forksChangedSince } from "../sandboxes/forks.ts";
import { claimSandbox, isInTurn, refuseDiscarded } from "../sandboxes/lookup.ts";
import { promoteFolder } from "../sandboxes/remove.ts";
import { removeWorktree, scratchPath } from "../worktree/worktrees.ts";
import { landingFolder } from "./files.ts";
import { standingPromotions, unfinishedPromotions } from "./journal.ts";
import { applyPromote, finishLanding, type Landed } from "./landing/apply.ts";
import { previewRemainingRows } from "./landing/remaining-rows.ts";
import { findResumption, type Resumption } from "./landing/resume.ts";
import { type PlanOptions, planPromote, resumedChoice, trialOfLanded, updatePlan } from "./plan.ts";
import { describePlan, mergedRows, type PromoteReport, reportOf } from "./report.ts";
import { refuseConflicts } from "./rows/rows.ts";

export interface PromoteOptions extends PlanOptions, MergeCheckOptions {
  dryRun?: boolean | undefined;
  /** Lets a dry run judge the work so far, for the agent that is still at it. */
  despiteTurn?: boolean | undefined;
  /** Shows what would land, before the user is asked. */
  onReport(report: PromoteReport): void;
}

export interface Promoted {
  sandbox: Sandbox;
  report: PromoteReport;
}

export async function promote(project: Project, id: string, options: PromoteOptions): Promise<Promoted> {
  using _turn = await lock(project, "promote");
  using claim = await claimSandbox(project, id);
  const { sandbox } = claim;
  refuseDiscarded(sandbox);
  const isAtWork = (sandbox.command !== null && sandbox.exit_code === null) || isInTurn(project, sandbox);
  if (isAtWork && !(options.dryRun && options.despiteTurn)) refuseRunning(project, sandbox, "Let it end first.");
  const resumption = await findResumption(project, sandbox);
  await removeWorktree(project, scratchPath(project, id, "merge"));
  try {
    if (sandbox.state === "promoted") return await alreadyPromoted(project, sandbox, options.rows);
    if (resumption.from === "finish") return await finishPromotion(project, sandbox, resumption.promotion, options);
    return await planAndApply(project, sandbox, resumption, options);
  } finally {
    // An unfinished promote needs the rehearsal's result.
    if (unfinishedPromotions(project).length === 0) {
      await removeTree(promoteFolder(project, id));
      await removeTree(landingFolder(project, "promote"));
    }
  }
}

async function alreadyPromoted(project: Project, sandbox: Sandbox, rows: RowChoice | undefined): Promise<Promoted> {
  const { id } = sandbox;
  const promotion = standingPromotions(project).findLast(({ sandbox_id }) => sandbox_id === id) as Promotion;
  const changes = await currentChanges(project, sandbox, { samples: 0, patchBytes: 0 });
  const landed = promotion.merge_commit ? `${promotion.merge_commit}^2` : sandbox.base_commit;
  if (changes?.tree && changes.tree !== (await git(["rev-parse", `${landed}^{tree}`], { cwd: project.top }))) {
    const hint = `Run statebox undo ${id} and promote it again, or carry the edits over to a new sandbox.`;
    throw refusal("sandbox_promoted", `${id} has been promoted already, and was edited since.`, hint);
  }
  if (rows && changes?.tables.length !== 0) {
    const isEdited = forksChangedSince(project, sandbox, sandbox.final_fingerprint);
    if (isEdited || !coversTables(promotion.data, rows)) throw tooLateForRows(id, "has been promoted already");
  }
  return { sandbox, report: reportOf(promotion, "unchanged") };
}

function coversTables(merged: RowChoice | null, { tables }: RowChoice): boolean {
  if (!merged?.tables) return merged !== null;
  return tables?.every((name) => merged.tables?.map(fold).includes(fold(name))) ?? false;
}

function tooLateForRows(id: string, why: string): TasukuError {
  const hint = `Run statebox undo ${id}, then statebox promote ${id} --data.`;
  return refusal("sandbox_promoted", `${id} ${why}, without those rows.`, hint);
}

async function planAndApply(
  project: Project,
  sandbox: Sandbox,
  resumption: Exclude<Resumption, { from: "finish" }>,
  options: PromoteOptions,
): Promise<Promoted> {
  const runChecks = await prepareMergeChecks(project, sandbox, options);
  await using plan = await planPromote(project, sandbox, resumption, options);
  const report = await describePlan(project, plan, options.claims);
  report.checks = await runChecks(plan);
  options.onReport(report);
  if (options.dryRun) return { sandbox, report };
  await project.reporter.confirm(`Promote ${sandbox.id} into ${plan.merge.branch}?`);
  await updatePlan(project, plan);
  return withOutcome(project, report, await applyPromote(project, plan), plan.warnings);
}

/** For a promote whose merge and migrations have landed. */
async function finishPromotion(
  project: Project,
  sandbox: Sandbox,
  promotion: Promotion,
  options: PromoteOptions,
): Promise<Promoted> {
  const { id } = sandbox;
  const { step, data, databases } = promotion;
  const hasRowsLeft = data !== null && step !== "record";
  if (options.rows && !hasRowsLeft && !coversTables(data, options.rows)) throw tooLateForRows(id, "has all but landed");
  const choice = hasRowsLeft ? resumedChoice(data, options.rows) : undefined;
  project.reporter.note(`All of ${id} has landed already${choice ? ", except its rows" : ""}.`);
  const written = databases.map(({ name, rows }) => ({ database: name, handEdits: rows ?? [], settledCount: 0 }));
  const preview = choice ? await previewRemainingRows(project, sandbox, promotion, choice) : [];
  refuseConflicts(id, preview);
  const report = { ...reportOf(promotion, "dry_run"), ...mergedRows([...written, ...preview]) };
  if (options.dryRun) return { sandbox, report };
  const merging = choice ? `, merging ${plural(report.rows_promoted, "row")}` : "";
  await project.reporter.confirm(`Finish the promote of ${id}${merging}?`);

  await using trial = step === "verify" ? await trialOfLanded(project, sandbox, promotion) : undefined;
  const allowed = joinAllowed(promotion.allowed, options);
  const verification = trial && { trial, allowed, surroundings: undefined };
  const landed = await finishLanding(uncancellable(project), sandbox, promotion, { verification, choice });
  const finished = withOutcome(project, report, landed, []);
  return { ...finished, report: { ...finished.report, ...mergedRows([...written, ...landed.rows]) } };
}

function joinAllowed(earlier: Allowed, now: Allowed): Allowed {
  return {
    allowDrift: earlier.allowDrift || now.allowDrift,
    allowDataLoss: earlier.allowDataLoss || now.allowDataLoss,
    acceptLoss: [...(earlier.acceptLoss ?? []), ...(now.acceptLoss ?? [])],
  };
}

function withOutcome(project: Project, planned: PromoteReport, landed: Landed, later: Warning[]): Promoted {
  const { merge_commit, snapshot_name: snapshot } = landed.promotion;
  const warnings = [...planned.warnings];
  for (const warning of [...later, ...landed.warnings]) {
    if (warnings.some(({ message }) => message === warning.message)) continue;
    warnings.push(warning);
    project.reporter.warn(warning);
  }
  const report = { ...planned, ...mergedRows(landed.rows), merge_commit, snapshot, warnings };
  return { sandbox: landed.sandbox, report: { ...report, outcome: "promoted" } };
}
