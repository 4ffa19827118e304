// A promote's checks: on the merged code, and on the real databases as the rehearsal left them.
import { forkDatabase } from "../../database/fork.ts";
import { usageError } from "../../protocol/errors.ts";
import { plural } from "../../protocol/wording.ts";
import { fileOf } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { rehearsalFiles } from "../promote/files.ts";
import type { PlanOptions, PromotePlan } from "../promote/plan.ts";
import { fillDataFolders } from "../sandboxes/data-folders.ts";
import { combinePackages } from "../worktree/packages/combine.ts";
import type { CheckResult } from "./result.ts";
import { type CheckHooks, runChecks, type Subject } from "./run.ts";
import { stampUntracked } from "./stamp.ts";
import { configuredChecks, resultOf } from "./store.ts";

export interface MergeCheckOptions extends CheckHooks {
  /** False for --no-checks. */
  checks?: boolean | undefined;
}

/** Refuses with `check_failed`. Those that it skips have the status `not_run`. */
type CheckPlan = (plan: PromotePlan) => Promise<CheckResult[]>;

const SHOWN_LINES = 20;

/** Call it before the plan reads the sandbox: an edit from then on makes the stored results outdated. */
export async function prepareMergeChecks(
  project: Project,
  sandbox: Sandbox,
  options: MergeCheckOptions & PlanOptions,
): Promise<CheckPlan> {
  const checks = configuredChecks(project);
  const skipped = checks.map((check) => resultOf(check, null));
  if (checks.length === 0 || options.checks === false) return async () => skipped;
  if (!options.rehearse && !options.rows) {
    const message = "The project's checks run on the rehearsed database, and --no-rehearse makes none.";
    throw usageError(message, "Add --no-checks, or leave it out.");
  }
  const untracked = await stampUntracked(project, sandbox);
  return async (plan) => {
    // The merge landed in an earlier attempt, which the checks had let through. Only its migrations are left.
    if (!plan.work) return skipped;
    const results = await runChecks(project, sandbox, subjectOf(project, plan, untracked), { ...options, checks });
    refuseFailed(sandbox.id, results);
    return results;
  };
}

function subjectOf(project: Project, plan: PromotePlan, untracked: string): Subject {
  const { sandbox, staged, merge, trial, databases } = plan;
  return {
    stamp: { tree: staged.changes.tree, untracked, merge: { branch: merge.branch, onto: merge.onto } },
    commit: merge.commit ?? merge.onto,
    async copyIncludes(worktree) {
      const changed = trial.files.map(({ path }) => path);
      const warnings = await combinePackages(project, sandbox, { worktree, changed, isUsed: true });
      warnings.forEach(project.reporter.warn);
    },
    async copyData(copies) {
      for (const { name, rows, rehearsal, source } of databases) {
        const result = rows ? rehearsalFiles(project, sandbox.id, name).merged : (rehearsal?.path ?? source);
        await forkDatabase(result, fileOf(copies, name));
      }
      fillDataFolders(project, copies);
    },
  };
}

function refuseFailed(id: string, results: CheckResult[]): void {
  const failed = results.flatMap(({ name, last_run }) => (last_run?.passed === false ? { name, ...last_run } : []));
  if (failed.length === 0) return;
  const details = failed.flatMap(({ name, failure, output_tail, output_path }) => [
    `  - ${name} ${failure}${output_tail ? `. Its output is in ${output_path}` : ""}`,
    ...(output_tail ? output_tail.split("\n").slice(-SHOWN_LINES) : []).map((line) => `      ${line}`),
  ]);
  const opening = `${plural(failed.length, "check")} failed on the merged code and the rehearsed database:`;
  const hint = `Fix that in the sandbox (statebox sync ${id} brings in the branch's newer work), or pass --no-checks.`;
  throw refusal("check_failed", [opening, ...details, "Nothing was changed."].join("\n"), hint);
}
