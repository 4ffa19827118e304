// Promote: merge on trial, rehearse, ask, and only then change the branch and the real database.

import { hasChangedSince } from "../../database/fingerprint.ts";
import { fold } from "../../database/sql.ts";
import { removeTree } from "../../files/folders.ts";
import { checkAdvance } from "../../git/merge.ts";
import { git } from "../../git/run.ts";
import { checkOutFiles } from "../../git/worktree.ts";
import type { TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { plural } from "../../protocol/wording.ts";
import { hasWork } from "../adapters/plan.ts";
import type { Promotion, RowChoice, Sandbox } from "../ledger/records.ts";
import type { Claims } from "../migrate/claims.ts";
import { lock, type Project, refusal } from "../project.ts";
import { currentChanges } from "../sandboxes/diff.ts";
import { refuseRunning } from "../sandboxes/discard.ts";
import { refuseUnsettled, stageWork } from "../sandboxes/finalize.ts";
import { claimSandbox, refuseDiscarded, sandboxPaths } from "../sandboxes/lookup.ts";
import { readableCheckout } from "../sandboxes/on-disk.ts";
import { promoteFolder } from "../sandboxes/remove.ts";
import { snapshotPath, takeSnapshot } from "../sandboxes/snapshots.ts";
import { baseBranchOf } from "../sandboxes/sync.ts";
import { protectedPaths } from "../worktree/prepare.ts";
import { removeWorktree, scratchPath, scratchWorktree } from "../worktree/worktrees.ts";
import type { Allowances } from "./checks/gates.ts";
import { type Rehearsal, rehearse } from "./checks/rehearse.ts";
import { standingPromotions, unfinishedPromotions } from "./journal.ts";
import { finishLanding, land } from "./landing/land.ts";
import { awaitCheckout } from "./landing/orphans.ts";
import { detectEscape, LOCK_WAIT_MS } from "./landing/real-database.ts";
import { findResumption, type Resumption } from "./landing/resume.ts";
import { describeTrial, mergedRows, type PromoteReport, reportOf } from "./report.ts";
import { prepareRowSources } from "./rows/row-sources.ts";
import type { RehearsedRows } from "./rows/rows.ts";
import { previewRows, refuseConflicts, rehearseRows } from "./rows/rows.ts";
import { type Merge, mergeOnTrial, prepareTrial } from "./trial.ts";

export interface PromoteOptions extends Allowances {
  dryRun?: boolean | undefined;
  rehearse: boolean;
  /** What --data is to merge. */
  rows?: RowChoice | undefined;
  claims?: Claims | undefined;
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
  if (sandbox.command && sandbox.exit_code === null) refuseRunning(project, sandbox, "Let it end first.");
  const resumption = await findResumption(project, sandbox);
  await removeWorktree(project, scratchPath(project, id, "merge"));
  try {
    if (sandbox.state === "promoted") return await alreadyPromoted(project, sandbox, options.rows);
    if (resumption.from === "finish") return await finishPromotion(project, sandbox, resumption, options);
    return await rehearseAndLand(project, sandbox, resumption, options);
  } finally {
    // An unfinished promote needs the rehearsal's result.
    if (unfinishedPromotions(project).length === 0) await removeTree(promoteFolder(project, id));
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
    const isEdited = hasChangedSince(sandboxPaths(project, sandbox).fork, sandbox.final_fingerprint);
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

/** For a promote whose merge and migrations have landed. */
async function finishPromotion(
  project: Project,
  sandbox: Sandbox,
  { promotion, expected }: Extract<Resumption, { from: "finish" }>,
  options: PromoteOptions,
): Promise<Promoted> {
  const { id } = sandbox;
  const { step, data } = promotion;
  if (options.rows && (!data || (step === "record" && !coversTables(data, options.rows)))) {
    throw tooLateForRows(id, "has all but landed");
  }
  const choice = data && step !== "record" ? resumedChoice(data, options.rows) : undefined;
  project.reporter.note(`All of ${id} has landed already${choice ? ", except its rows" : ""}.`);
  const written = { tables: data?.written ?? [], settledCount: 0 };
  const preview = choice ? refuseConflicts(id, previewRows(project, sandbox, promotion, choice)) : written;
  const report = { ...reportOf(promotion, "dry_run"), ...mergedRows(preview) };
  if (options.dryRun) return { sandbox, report };
  await project.reporter.confirm(
    `Finish the promote of ${id}${choice ? `, merging ${plural(report.rows_promoted, "row")}` : ""}?`,
  );
  const finished = await finishLanding(project, sandbox, promotion, { expected, choice });
  return {
    sandbox: finished.sandbox,
    report: { ...report, ...mergedRows(finished.rows ?? preview), outcome: "promoted" },
  };
}

/** An unfinished promote keeps its choice, in whatever is not chosen anew. */
function resumedChoice(earlier: RowChoice, chosen: RowChoice | undefined): RowChoice {
  return { tables: chosen?.tables ?? earlier.tables, on_conflict: chosen?.on_conflict ?? earlier.on_conflict };
}

async function rehearseAndLand(
  project: Project,
  sandbox: Sandbox,
  resumption: Exclude<Resumption, { from: "finish" }>,
  options: PromoteOptions,
): Promise<Promoted> {
  const { reporter } = project;
  const { id } = sandbox;
  await using stack = new AsyncDisposableStack();
  const checkout = stack.use(await readableCheckout(project, sandbox));
  await refuseUnsettled(sandbox, checkout);
  const work = stack.use(await stageWork(project, sandbox, checkout));
  const { branch, tip } = await baseBranchOf(project, sandbox);

  const landed = resumption.from === "migrate" ? resumption.promotion : undefined;
  const replaced = resumption.from === "start" ? resumption.stale : landed;
  const choice = replaced?.data ? resumedChoice(replaced.data, options.rows) : options.rows;
  if (choice && !options.rehearse) reporter.note("Rows are never merged without a rehearsal.");
  const rehearses = options.rehearse || choice !== undefined;
  const scratch = stack.use(
    await scratchWorktree(project, id, "merge", landed ? (landed.merge_commit ?? landed.onto_commit) : tip),
  );
  let merge: Merge;
  if (landed) {
    reporter.note(`The merge of ${id} has landed already, and the database is as it was.`);
    await checkOutFiles(scratch, reporter.warn);
    merge = { branch: landed.branch, onto: landed.onto_commit, commit: landed.merge_commit };
  } else {
    merge = await mergeOnTrial(project, sandbox, scratch, { branch, onto: tip, head: work.commit, base: work.base });
    await checkAdvance(project, { branch, from: tip, to: merge.commit ?? tip }, protectedPaths(project));
  }
  if (sandbox.origin === "remote") {
    await reporter.confirm(`${id} came from a remote run. Run its setup and migrations on this machine?`);
  }

  const first = await takeSnapshot(project);
  const trial = await prepareTrial(project, sandbox, scratch, { merge, snapshot: snapshotPath(project, first.sha256) });
  for (const warning of trial.plan.warnings) reporter.warn(warning);
  if (rehearses && trial.plan.command) reporter.note(`Rehearsing on a copy of the database: ${trial.plan.command}`);
  let sourceWarnings: Warning[] | undefined;
  const checkedRehearsal = async (sha256: string): Promise<Rehearsal & { rows?: RehearsedRows }> => {
    try {
      const rehearsal = await rehearse(project, sandbox, trial, sha256, options);
      if (!choice) return rehearsal;
      sourceWarnings ??= await prepareRowSources(project, sandbox, trial, rehearsal, options.claims);
      return { ...rehearsal, rows: await rehearseRows(project, sandbox, trial, rehearsal, choice, sourceWarnings) };
    } finally {
      await detectEscape(project, sha256);
    }
  };
  let rehearsal = rehearses ? await checkedRehearsal(first.sha256) : undefined;
  const report = await describeTrial(project, sandbox, { merge, work, trial, rehearsal }, options.claims);
  options.onReport(report);
  if (options.dryRun) return { sandbox, report };
  await reporter.confirm(`Promote ${id} into ${merge.branch}?`);
  if (!landed && merge.commit) await awaitCheckout(project, branch, LOCK_WAIT_MS);

  // The app may have written while the user read the report, and the migrations must hold for those rows too.
  let snapshot = await takeSnapshot(project);
  if (rehearsal && (choice || hasWork(trial.plan)) && snapshot.sha256 !== rehearsal.sha256) {
    reporter.note("The real database has changed since the rehearsal. Rehearsing again.");
    rehearsal = await checkedRehearsal(snapshot.sha256);
    snapshot = await takeSnapshot(project);
  }
  if (!landed && (await baseBranchOf(project, sandbox)).tip !== tip) {
    throw refusal("branch_moved", `${branch} moved during the rehearsal.`, `Run statebox promote ${id} again.`);
  }
  const landing = await land(project, sandbox, {
    merge,
    work: landed ? undefined : work,
    trial,
    rehearsal,
    snapshot,
    replaced,
  });
  const { merge_commit, snapshot_name } = landing.promotion;
  return {
    sandbox: landing.sandbox,
    report: { ...report, ...mergedRows(landing.rows), outcome: "promoted", merge_commit, snapshot: snapshot_name },
  };
}
