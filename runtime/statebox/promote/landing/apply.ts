// Applying a plan: the steps that change the user's branch and the real databases. Each is journalled first.

import { redefinedTables } from "../../../database/changed-tables.ts";
import { removeTree } from "../../../files/folders.ts";
import { advanceBranch, checkAdvance } from "../../../git/merge.ts";
import { TasukuError, toTasukuError } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { hasWork } from "../../adapters/plan.ts";
import { uncancellable } from "../../context.ts";
import type { DatabaseJournal, Promotion, RowChoice, Sandbox } from "../../ledger/records.ts";
import { now, type Project } from "../../project.ts";
import { recordOutcome } from "../../sandboxes/finalize.ts";
import { promoteFolder } from "../../sandboxes/remove.ts";
import {
  asRefusal,
  freeSnapshotName,
  nameSnapshot,
  storeCopy,
  storeDatabase,
  storedCopyOf,
} from "../../sandboxes/snapshots.ts";
import { protectedPaths } from "../../worktree/prepare.ts";
import { landingFolder } from "../files.ts";
import { countsByTable, journal } from "../journal.ts";
import type { DatabasePlan, PromotePlan } from "../plan.ts";
import type { DatabaseMerge } from "../rows/rows.ts";
import { runCommand } from "./command.ts";
import { awaitWriters } from "./orphans.ts";
import { isMerged, migrationProgress, remedies } from "./progress.ts";
import { recordCommits } from "./record.ts";
import { beginRemainingRows } from "./remaining-rows.ts";
import { storeSnapshotBefore } from "./states.ts";
import { beginTransactions, type DatabaseWork, isInvolved } from "./transaction.ts";
import { type Verification, verifyCommand } from "./verify.ts";

export interface Landed {
  sandbox: Sandbox;
  promotion: Promotion;
  /** What this call merged, for each database. */
  rows: DatabaseMerge[];
  warnings: Warning[];
}

export async function applyPromote(project: Project, plan: PromotePlan): Promise<Landed> {
  const { sandbox, merge, work, trial, allowed, choice } = plan;
  const advance = work && merge.commit ? { branch: merge.branch, from: merge.onto, to: merge.commit } : undefined;
  const checked = advance && (await checkAdvance(project, advance, protectedPaths(project)));
  const byCommand = trial.plan.command !== null;
  const runsFiles = !byCommand && hasWork(trial.plan);

  // All that can refuse comes before the branch moves, so that a refusal never leaves half a promote.
  await removeTree(landingFolder(project, "promote"));
  const stored = await storeUntouched(project, plan);
  if (byCommand) await readyForCommand(project, plan);
  const databases = byCommand ? [] : plan.databases.map(workOf);
  await using open = await beginTransactions(project, {
    id: sandbox.id,
    trial: runsFiles ? trial : undefined,
    databases,
    allowed,
  });
  project.signal.throwIfAborted();

  const landing = uncancellable(project);
  const finalized = work ? await work.adopt() : sandbox;
  const promotion = openJournal(project, plan, stored);
  let verification: Verification | undefined;
  try {
    if (advance) await advanceBranch(project, advance, protectedPaths(project), checked);
    if (byCommand) verification = { trial, allowed, surroundings: await runCommand(landing, promotion, plan) };
    else await open.commit(promotion);
  } catch (error) {
    await open[Symbol.asyncDispose]();
    throw await landingFailure(landing, promotion, error);
  }
  const rest = await finishLanding(landing, finalized, promotion, {
    verification,
    choice: byCommand ? choice : undefined,
  });
  return { ...rest, rows: [...open.rows, ...rest.rows], warnings: [...open.warnings, ...rest.warnings] };
}

function workOf({ name, path, source, copy, rehearsal, rows }: DatabasePlan): DatabaseWork {
  // Merging rows still reads the source, and a stored baseline is not ours to use up.
  const seed = { path: source, isKept: !copy || rows !== undefined };
  const gates = rehearsal && { sandbox: rehearsal.sandbox };
  return {
    name,
    path,
    gates,
    rows: rows && { plan: rows.plan, source },
    seed,
  };
}

/** A database that nothing will be written to needs no lock, so its part of the snapshot is taken as usual. */
async function storeUntouched(project: Project, { trial, databases }: PromotePlan): Promise<Record<string, string>> {
  const stored: Record<string, string> = {};
  for (const database of databases) {
    if (isInvolved(workOf(database), hasWork(trial.plan) ? trial : undefined)) continue;
    stored[database.name] = await storePresent(project, database);
  }
  return stored;
}

function storePresent(project: Project, { path, source, copy }: DatabasePlan): Promise<string> {
  if (!copy || storedCopyOf(project, path)) return storeDatabase(project, path);
  try {
    copy.refresh();
  } catch (error) {
    throw asRefusal(error);
  }
  return storeCopy(project, source);
}

async function readyForCommand(project: Project, { databases }: PromotePlan): Promise<void> {
  // Now, so that little is left to write to the disk between the last look at the database and the command.
  for (const { copy } of databases) copy?.sync();
  await awaitWriters(project);
}

function openJournal(project: Project, plan: PromotePlan, stored: Record<string, string>): Promotion {
  const { ledger } = project;
  const { sandbox, merge, trial, replaced } = plan;
  const stem = `before-promote-${sandbox.id}`;
  const byCommand = trial.plan.command !== null;
  const promotion: Promotion = {
    number: (ledger.promotions.all().at(-1)?.number ?? 0) + 1,
    sandbox_id: sandbox.id,
    step: "merge",
    undo_step: null,
    branch: merge.branch,
    onto_commit: merge.onto,
    merge_commit: merge.commit,
    snapshot_name: freeSnapshotName(project, stem),
    command_pid: null,
    updated_at: now(),
    migrations: null,
    data: plan.choice ?? null,
    allowed: plan.allowed,
    databases: plan.databases.map((database) => newEntry(database, stored[database.name] ?? null)),
  };
  if (hasWork(trial.plan)) promotion.migrations = byCommand ? "stepwise" : "atomic";
  ledger.transaction(() => {
    if (promotion.databases.every(({ before_sha256 }) => before_sha256 !== null)) nameSnapshot(project, stem, stored);
    if (replaced) ledger.promotions.remove({ number: replaced.number });
    ledger.promotions.insert(promotion);
  });
  return promotion;
}

function newEntry({ name, rehearsal }: DatabasePlan, before_sha256: string | null): DatabaseJournal {
  const redefined = redefinedTables(rehearsal?.schema ?? []).map((table) => ({
    name: table,
    inserted: 0,
    updated: 0,
    deleted: 0,
  }));
  return {
    name,
    before_sha256,
    after_sha256: null,
    changed: [],
    written_by_others: [],
    rehearsed: rehearsal ? countsByTable([...redefined, ...rehearsal.tables]) : null,
    rows: null,
    pending: null,
    undo_mark: null,
  };
}

export interface Finishing {
  /** Needed at the step `verify`. */
  verification: Verification | undefined;
  /** Undefined if no rows are left to merge. */
  choice: RowChoice | undefined;
}

/** All that follows the migrations, from the journal's step on. */
export async function finishLanding(
  project: Project,
  sandbox: Sandbox,
  promotion: Promotion,
  { verification, choice }: Finishing,
): Promise<Landed> {
  try {
    const warnings = verification ? await verifyCommand(project, promotion, verification) : [];
    await recordCommits(project, promotion);
    let rows: DatabaseMerge[] = [];
    if (choice) {
      journal(project, promotion, { step: "rows", data: choice });
      await using open = await beginRemainingRows(project, sandbox, promotion, choice);
      await open.commit(promotion);
      await recordCommits(project, promotion);
      rows = open.rows;
    }
    return { sandbox: await completePromotion(project, promotion, sandbox), promotion, rows, warnings };
  } catch (error) {
    throw await landingFailure(project, promotion, error);
  }
}

async function completePromotion(project: Project, promotion: Promotion, sandbox: Sandbox): Promise<Sandbox> {
  let promoted = sandbox;
  project.ledger.transaction(() => {
    journal(project, promotion, { step: "done" });
    promoted = recordOutcome(project, sandbox, { state: "promoted" });
  });
  await removeTree(promoteFolder(project, sandbox.id));
  return promoted;
}

/** Names the step, and the ways back. It is never a refusal: something may have changed. */
async function landingFailure(project: Project, promotion: Promotion, thrown: unknown): Promise<TasukuError> {
  const { code, message, hint } = toTasukuError(thrown);
  const { step, sandbox_id: id } = promotion;
  // Whatever fails here, the next promote or undo does again.
  await storeSnapshotBefore(project, promotion).catch(() => {});
  if (step === "migrate" && code === "migration_failed") await noteRollback(project, promotion).catch(() => {});
  // These findings are about what the command has already done, so promoting again would only repeat them.
  const isVerdict = step === "verify" && ["schema_mismatch", "foreign_key_broken", "migration_not_run"].includes(code);
  const how = code === "data_loss" ? "with that flag" : "once the cause is fixed";
  const retry = isVerdict ? undefined : `To finish ${how}: statebox promote ${id}`;
  const ways = [hint, retry, remedies(promotion, await isMerged(project, promotion))];
  return new TasukuError(code, `The promote failed at the step "${step}". ${message}`, {
    hint: ways.filter(Boolean).join("\n"),
    cause: thrown,
  });
}

/** Records that a failed migration left the database untouched, so the user can fix its rows and promote again. */
async function noteRollback(project: Project, promotion: Promotion): Promise<void> {
  const isUntouched = migrationProgress(project, promotion) === "untouched";
  journal(project, promotion, { command_pid: null, ...(isUntouched ? { step: "rolled_back" } : {}) });
}
