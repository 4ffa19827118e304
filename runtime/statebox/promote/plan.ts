// The plan of a promote: the merge, the migrations and the rows, each tried out on a copy. It changes nothing.

import { copyLiveDatabase, type PageCopy } from "../../database/live/page-copy.ts";
import { checkAdvance } from "../../git/merge.ts";
import { git } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import type { Warning } from "../../protocol/schema.ts";
import { migrationCommand } from "../adapters/migrations.ts";
import { type RealDatabase, realDatabases } from "../databases.ts";
import type { Allowed, Promotion, RowChoice, Sandbox } from "../ledger/records.ts";
import type { Claims } from "../migrate/claims.ts";
import { type Project, refusal } from "../project.ts";
import { refuseUnsettled, type StagedWork, stageWork } from "../sandboxes/finalize.ts";
import { distrust } from "../sandboxes/lookup.ts";
import { readableCheckout } from "../sandboxes/on-disk.ts";
import { asRefusal, snapshotPath, storedCopyOf } from "../sandboxes/snapshots.ts";
import { refuseStraysInUse } from "../sandboxes/strays.ts";
import { baseBranchOf } from "../sandboxes/sync.ts";
import { protectedPaths } from "../worktree/prepare.ts";
import { scratchWorktree } from "../worktree/worktrees.ts";
import { refuseBrokenConfig } from "./checks/merged-config.ts";
import { type Rehearsal, rehearse, type Source } from "./checks/rehearse.ts";
import { filesOf, rehearsalFiles } from "./files.ts";
import { awaitCheckout } from "./landing/orphans.ts";
import type { Resumption } from "./landing/resume.ts";
import { stateBefore } from "./landing/states.ts";
import { checkOutNeeded } from "./needs.ts";
import { hasRowSources, prepareRowSources } from "./rows/row-sources.ts";
import { type RehearsedRows, refuseConflicts, rehearseRows } from "./rows/rows.ts";
import { chosenTables } from "./table-names.ts";
import { type Merge, mergeOnTrial, prepareTrial, type Trial } from "./trial.ts";

export interface PlanOptions extends Allowed {
  rehearse: boolean;
  /** What --data is to merge. */
  rows?: RowChoice | undefined;
  claims?: Claims | undefined;
}

export interface DatabasePlan extends RealDatabase, Source {
  /** Brings `source` up to date. Undefined if that is a stored baseline, which a migration command never has. */
  copy: PageCopy | undefined;
  rehearsal?: Rehearsal | undefined;
  rows?: RehearsedRows | undefined;
}

export interface PromotePlan extends AsyncDisposable {
  sandbox: Sandbox;
  staged: StagedWork;
  /** The same, but undefined if the merge has landed already. */
  work: StagedWork | undefined;
  merge: Merge;
  trial: Trial;
  databases: DatabasePlan[];
  choice: RowChoice | undefined;
  allowed: Allowed;
  /** The journal entry of an earlier attempt that left the databases as they were. */
  replaced: Promotion | undefined;
  isAppWriting: boolean;
  warnings: Warning[];
}

export async function planPromote(
  project: Project,
  sandbox: Sandbox,
  resumption: Exclude<Resumption, { from: "finish" }>,
  options: PlanOptions,
): Promise<PromotePlan> {
  const { reporter } = project;
  const { id } = sandbox;
  await using stack = new AsyncDisposableStack();
  const checkout = stack.use(await readableCheckout(project, sandbox));
  await refuseUnsettled(project, sandbox, checkout);
  const staged = stack.use(await stageWork(project, sandbox, checkout));
  refuseStraysInUse(project, sandbox);
  const { branch, tip } = await baseBranchOf(project, sandbox);
  const landed = resumption.from === "migrate" ? resumption.promotion : undefined;
  const replaced = resumption.from === "start" ? resumption.stale : landed;
  const choice = replaced?.data ? resumedChoice(replaced.data, options.rows) : options.rows;
  if (choice && !options.rehearse) reporter.note("Rows are never merged without a rehearsal.");

  const scratch = stack.use(await scratchWorktree(project, id, "merge", landed ? resultOf(landed) : tip));
  let merge: Merge;
  if (landed) {
    reporter.note(`The merge of ${id} has landed already, and the database is as it was.`);
    await readHead(scratch);
    merge = mergeOf(landed);
  } else {
    merge = await mergeOnTrial(project, sandbox, scratch, {
      branch,
      onto: tip,
      head: staged.commit,
      base: staged.base,
    });
    await checkAdvance(project, { branch, from: tip, to: merge.commit ?? tip }, protectedPaths(project));
  }
  if (distrust(sandbox)) {
    await reporter.confirm(`${distrust(sandbox)} Run its setup and migrations on this machine?`);
  }

  const needs = await checkOutNeeded(project, sandbox, scratch, {
    onto: merge.onto,
    maySkipTool: !landed && !choice,
  }).catch((error: unknown) => Promise.reject(asRefusal(error)));
  if (!landed) await refuseBrokenConfig(project, id, scratch, needs);
  if (needs.command !== migrationCommand(project))
    reporter.note("Only documents change, and the database has had every migration, so the tool is not run.");
  const mayBeStored = needs.command === null && !choice;
  const databases = realDatabases(project).map((database) => copyForPlan(project, id, database, { mayBeStored }));
  stack.defer(() => databases.forEach(dropRows));
  const trial = await prepareTrial(project, sandbox, scratch, {
    merge,
    needs,
    sources: filesOf(databases, ({ source }) => source),
  });
  for (const warning of trial.plan.warnings) reporter.warn(warning);
  const { allowDrift, allowDataLoss, acceptLoss } = options;
  const plan: Draft = {
    sandbox,
    staged,
    work: landed ? undefined : staged,
    merge,
    trial,
    databases,
    choice,
    allowed: { allowDrift, allowDataLoss, acceptLoss },
    replaced,
    isAppWriting: false,
    warnings: [],
  };
  if (options.rehearse || choice) {
    if (trial.plan.command) reporter.note(`Rehearsing on a copy of the database: ${trial.plan.command}`);
    await rehearseMigrations(project, plan);
    const sources = {
      trial,
      rehearsals: databases.flatMap(({ rehearsal }) => rehearsal ?? []),
      claims: options.claims,
    };
    if (choice)
      plan.warnings.push(...(await prepareRowSources(project, sandbox, sources, chosenDatabases(project, choice))));
    await rehearseAllRows(project, plan);
  }
  if (trial.plan.command !== null && databases.some(({ copy }) => copy?.isStale())) warnOfWriter(project, plan);
  const held = stack.move();
  return { ...plan, [Symbol.asyncDispose]: () => held.disposeAsync() };
}

type Draft = Omit<PromotePlan, typeof Symbol.asyncDispose>;

const readHead = (scratch: Checkout): Promise<string> => git(["read-tree", "HEAD"], inCheckout(scratch));

const resultOf = ({ merge_commit, onto_commit }: Promotion): string => merge_commit ?? onto_commit;

function mergeOf({ branch, onto_commit, merge_commit }: Promotion): Merge {
  return { branch, onto: onto_commit, commit: merge_commit };
}

/** An unfinished promote keeps its choice, in whatever is not chosen anew. */
export function resumedChoice(earlier: RowChoice, chosen: RowChoice | undefined): RowChoice {
  return { tables: chosen?.tables ?? earlier.tables, on_conflict: chosen?.on_conflict ?? earlier.on_conflict };
}

function copyForPlan(
  project: Project,
  id: string,
  database: RealDatabase,
  { mayBeStored }: { mayBeStored: boolean },
): DatabasePlan {
  const { source } = rehearsalFiles(project, id, database.name);
  const storedCopy = (): string | undefined => storedCopyOf(project, database.path);
  try {
    const known = storedCopy();
    if (known && mayBeStored)
      return { ...database, source: snapshotPath(project, known), copy: undefined, sha256: known };
    const copy = copyLiveDatabase(database.path, [source]);
    return { ...database, source, copy, sha256: known === storedCopy() ? known : undefined };
  } catch (error) {
    throw asRefusal(error);
  }
}

/** All, unless --tables names none of a database's tables. */
function chosenDatabases(project: Project, choice: RowChoice): string[] {
  const names = realDatabases(project).map(({ name }) => name);
  return names.filter((name) => chosenTables(project, choice, name)?.length !== 0);
}

function dropRows(database: DatabasePlan): void {
  database.rows?.[Symbol.dispose]();
  database.rows = undefined;
}

async function rehearseMigrations(project: Project, plan: Draft): Promise<void> {
  const sources = plan.databases.map(({ name, source, sha256 }) => ({ name, source, sha256 }));
  const { rehearsals, warnings } = await rehearse(project, plan.sandbox, plan.trial, sources, plan.allowed);
  for (const [index, database] of plan.databases.entries()) database.rehearsal = rehearsals[index];
  plan.warnings.push(...warnings);
}

async function rehearseAllRows(project: Project, { sandbox, databases, choice, warnings }: Draft): Promise<void> {
  for (const database of databases) {
    if (!choice || !database.rehearsal || !hasRowSources(project, sandbox.id, database.name)) continue;
    dropRows(database);
    database.rows = await rehearseRows(project, sandbox, database.rehearsal, choice);
    warnings.push(...database.rows.warnings);
  }
  refuseConflicts(
    sandbox.id,
    databases.flatMap(({ rows }) => rows?.result ?? []),
  );
}

export function warnOfWriter({ reporter }: Project, plan: Draft): void {
  if (plan.isAppWriting) return;
  plan.isAppWriting = true;
  const warning: Warning = {
    code: "app_writing",
    message:
      "Another program is writing to the real database, and statebox can't keep it out while a migration command " +
      "runs. If the command rebuilds a table outside a transaction, rows written meanwhile can be lost without a " +
      "trace. To rule that out, stop the app first.",
  };
  plan.warnings.push(warning);
  reporter.warn(warning);
}

/**
 * Called once the user has agreed, who may have taken a while. SQL files and rows are judged again under the lock, but
 * a command can't be rolled back, so it is rehearsed again if the app has written meanwhile.
 */
export async function updatePlan(project: Project, plan: PromotePlan): Promise<void> {
  const { sandbox, merge, work, trial, databases } = plan;
  if (work && merge.commit) await awaitCheckout(project, merge.branch);
  const changed = trial.plan.command === null ? [] : databases.filter(({ copy }) => copy?.refresh());
  if (changed.length > 0) warnOfWriter(project, plan);
  if (changed.length > 0 && databases[0]?.rehearsal) {
    project.reporter.note("The real database has changed since the rehearsal. Rehearsing again.");
    for (const database of changed) database.sha256 = undefined;
    await rehearseMigrations(project, plan);
    await rehearseAllRows(project, plan);
  }
  if (work && (await baseBranchOf(project, sandbox)).tip !== merge.onto) {
    const hint = `Run statebox promote ${sandbox.id} again.`;
    throw refusal("branch_moved", `${merge.branch} moved during the rehearsal.`, hint);
  }
}

/** The tree from which a promote ran its migration command, made again in order to judge the result. */
export async function trialOfLanded(
  project: Project,
  sandbox: Sandbox,
  promotion: Promotion,
): Promise<Trial & AsyncDisposable> {
  await using stack = new AsyncDisposableStack();
  const scratch = stack.use(await scratchWorktree(project, sandbox.id, "merge", resultOf(promotion)));
  await readHead(scratch);
  const needs = await checkOutNeeded(project, sandbox, scratch, { onto: promotion.onto_commit, maySkipTool: false });
  const sources = filesOf(promotion.databases, (entry) => stateBefore(project, promotion, entry));
  const trial = await prepareTrial(project, sandbox, scratch, { merge: mergeOf(promotion), sources, needs });
  const held = stack.move();
  return { ...trial, [Symbol.asyncDispose]: () => held.disposeAsync() };
}
