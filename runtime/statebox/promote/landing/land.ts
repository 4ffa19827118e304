// The steps that change the user's branch and the real database.

import type { OpenMerge } from "../../../database/merge/merge.ts";
import type { MergeResult } from "../../../database/merge/types.ts";
import { type Structure, storedStructure, structureDifferences } from "../../../database/structure.ts";
import { removeTree } from "../../../files/folders.ts";
import { advanceBranch, checkAdvance } from "../../../git/merge.ts";
import { isAncestor, resolveCommit } from "../../../git/run.ts";
import { TasukuError, toTasukuError } from "../../../protocol/errors.ts";
import { hasWork } from "../../adapters/plan.ts";
import type { Promotion, RowChoice, Sandbox, Snapshot } from "../../ledger/records.ts";
import { now, type Project } from "../../project.ts";
import { recordOutcome, type StagedWork } from "../../sandboxes/finalize.ts";
import { promoteFolder } from "../../sandboxes/remove.ts";
import { freeSnapshotName, recordSnapshot, snapshotPath, takeSnapshot } from "../../sandboxes/snapshots.ts";
import { protectedPaths } from "../../worktree/prepare.ts";
import type { Rehearsal } from "../checks/rehearse.ts";
import { countsByTable, journal } from "../journal.ts";
import type { RehearsedRows } from "../rows/rows.ts";
import { beginRows } from "../rows/rows.ts";
import type { Merge, Trial } from "../trial.ts";
import { compareFiles, holdDatabase, migrationProgress, snapshotBefore } from "./real-database.ts";

export async function isMerged({ top: cwd }: Project, { branch, merge_commit }: Promotion): Promise<boolean> {
  const [tip, merge] = await Promise.all(
    [`refs/heads/${branch}`, merge_commit].map((name) => name && resolveCommit(name, { cwd })),
  );
  return !!tip && !!merge && isAncestor(merge, tip, { cwd });
}

export interface Landing {
  merge: Merge;
  /** Undefined if the merge has landed already. */
  work: StagedWork | undefined;
  trial: Trial;
  rehearsal: (Rehearsal & { rows?: RehearsedRows }) | undefined;
  /** The real database as it is now. */
  snapshot: Snapshot;
  /** The journal entry of an earlier attempt that left the database as it was. */
  replaced: Promotion | undefined;
}

export interface Landed {
  sandbox: Sandbox;
  promotion: Promotion;
  /** What this call merged. */
  rows: MergeResult | undefined;
}

export async function land(project: Project, sandbox: Sandbox, landing: Landing): Promise<Landed> {
  const { merge, work, trial, rehearsal, snapshot } = landing;
  const advance = work && merge.commit ? { branch: merge.branch, from: merge.onto, to: merge.commit } : undefined;
  if (advance) await checkAdvance(project, advance, protectedPaths(project));
  const choice = rehearsal?.rows?.choice;
  // Held from before the merge, so that a locked database never leaves half a promote. With no migrations to wait
  // for, the rows are merged under this same lock, and a late conflict leaves none either.
  using hold = new DisposableStack();
  let open: OpenMerge | undefined;
  if (hasWork(trial.plan)) hold.use(holdDatabase(project));
  else if (choice)
    open = hold.use(beginRows(project, sandbox, { migrations: null, before_sha256: snapshot.sha256 }, choice));
  const finalized = work ? await work.adopt() : sandbox;
  const promotion = openJournal(project, sandbox, landing);
  let hasMigrated = false;
  try {
    if (advance) await advanceBranch(project, advance, protectedPaths(project));
    if (hasWork(trial.plan)) {
      if (trial.plan.command) project.reporter.note(`Migrating the real database: ${trial.plan.command}`);
      journal(project, promotion, { step: "migrate" });
      hold.dispose();
      await trial.migrate(project.database, { onStart: (command_pid) => journal(project, promotion, { command_pid }) });
      hasMigrated = true;
      journal(project, promotion, { step: "verify", command_pid: null });
    }
  } catch (error) {
    hold.dispose();
    const failure = await landingFailure(project, promotion, error);
    // Known now, this lets the user fix the rows that a migration tripped on, and promote again.
    if (promotion.step === "migrate" && !hasMigrated) await noteRollback(project, promotion).catch(() => {});
    throw failure;
  }
  return finishLanding(project, finalized, promotion, { expected: rehearsal?.structure, choice, open });
}

interface Finishing {
  expected: Structure | undefined;
  /** Undefined if no rows are left to merge. */
  choice: RowChoice | undefined;
  open?: OpenMerge | undefined;
}

/** All that follows the migrations, from the journal's step on. */
export async function finishLanding(
  project: Project,
  sandbox: Sandbox,
  promotion: Promotion,
  { expected, choice, open }: Finishing,
): Promise<Landed> {
  try {
    if (promotion.step === "verify") await verifyResult(project, promotion, expected);
    let rows: MergeResult | undefined;
    if (choice && promotion.data) {
      const data = { ...promotion.data, ...choice, written: null };
      if (!open) journal(project, promotion, { step: "rows", data });
      using merge = open ?? beginRows(project, sandbox, promotion, choice);
      rows = merge?.result;
      journal(project, promotion, { step: "commit", data: { ...data, written: rows?.tables ?? [] } });
      merge?.commit();
      journal(project, promotion, { step: "record" });
    }
    if (promotion.step === "record" && promotion.data?.written?.length) {
      journal(project, promotion, { after_sha256: (await takeSnapshot(project)).sha256 });
    }
    return { sandbox: await completePromotion(project, promotion, sandbox), promotion, rows };
  } catch (error) {
    open?.[Symbol.dispose]();
    throw await landingFailure(project, promotion, error);
  }
}

async function noteRollback(project: Project, promotion: Promotion): Promise<void> {
  const isUntouched =
    promotion.migrations === "atomic" || (await migrationProgress(project, promotion, undefined)) === "untouched";
  journal(project, promotion, { command_pid: null, ...(isUntouched ? { step: "rolled_back" } : {}) });
}

function openJournal(
  project: Project,
  { id }: Sandbox,
  { merge, trial, rehearsal, snapshot, replaced }: Landing,
): Promotion {
  const { ledger } = project;
  const unchanged = { inserted: 0, updated: 0, deleted: 0 };
  const altered = (rehearsal?.schema ?? [])
    .filter(({ type }) => type === "table")
    .map(({ name }) => ({ name, ...unchanged }));
  const rows = rehearsal?.rows;
  const promotion: Promotion = {
    number: (ledger.promotions.all().at(-1)?.number ?? 0) + 1,
    sandbox_id: id,
    step: "merge",
    undo_step: null,
    branch: merge.branch,
    onto_commit: merge.onto,
    merge_commit: merge.commit,
    snapshot_name:
      replaced?.before_sha256 === snapshot.sha256
        ? replaced.snapshot_name
        : freeSnapshotName(project, `before-promote-${id}`),
    before_sha256: snapshot.sha256,
    after_sha256: null,
    rehearsed: rehearsal ? countsByTable([...altered, ...rehearsal.tables]) : null,
    command_pid: null,
    updated_at: now(),
    migrations: !hasWork(trial.plan) ? null : trial.isAtomic ? "atomic" : "stepwise",
    data: rows ? { ...rows.choice, rehearsed: countsByTable([...altered, ...rows.changed]), written: null } : null,
  };
  ledger.transaction(() => {
    recordSnapshot(project, { ...snapshot, name: promotion.snapshot_name, created_at: now() });
    if (replaced) ledger.promotions.remove({ number: replaced.number });
    ledger.promotions.insert(promotion);
  });
  return promotion;
}

/** Stores the migrated database, by which an undo knows what has changed since, and checks it against the rehearsal. */
async function verifyResult(project: Project, promotion: Promotion, expected: Structure | undefined): Promise<void> {
  journal(project, promotion, { command_pid: null });
  const { sha256 } = await takeSnapshot(project);
  const differences = expected
    ? structureDifferences(expected, storedStructure(snapshotPath(project, sha256), project.isBookkeeping))
    : [];
  if (differences.length > 0) {
    throw new TasukuError(
      "schema_mismatch",
      `The real database's schema is not the rehearsal's in: ${differences.join(", ")}.`,
    );
  }
  // A tool runs at every promote, mostly to no effect. An undo then has no reason to touch the database.
  const mayBeIdle = Object.keys(promotion.rehearsed ?? {}).length === 0;
  const since = mayBeIdle && compareFiles(snapshotBefore(project, promotion), snapshotPath(project, sha256));
  const isIdle = since && since.schema.length + since.tables.length + since.warnings.length === 0;
  journal(project, promotion, { after_sha256: isIdle ? null : sha256 });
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

export function remedies({ sandbox_id: id, merge_commit, snapshot_name }: Promotion, merged: boolean): string {
  const revert = merged ? [`To revert only the merge: git revert -m 1 ${merge_commit}`] : [];
  return [
    `To revert ${merged ? "the merge and " : ""}the database (from snapshot ${snapshot_name}): statebox undo ${id}`,
    ...revert,
  ].join("\n");
}

/** Names the step, and the ways back. It is never a refusal: something may have changed. */
async function landingFailure(project: Project, promotion: Promotion, thrown: unknown): Promise<TasukuError> {
  const { code, message, hint } = toTasukuError(thrown);
  const retry = `To finish once the cause is fixed: statebox promote ${promotion.sandbox_id}`;
  const ways = [hint, retry, remedies(promotion, await isMerged(project, promotion))];
  return new TasukuError(code, `The promote failed at the step "${promotion.step}". ${message}`, {
    hint: ways.filter(Boolean).join("\n"),
    cause: thrown,
  });
}
