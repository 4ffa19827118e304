// What a promote says of itself, before the user is asked and in --json.

import { checkoutOf } from "../../git/worktree.ts";
import type { FileChange } from "../../protocol/diff.ts";
import { type Changes, changesByDatabase } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { CheckResult } from "../checks/result.ts";
import type { Promotion, TableCounts } from "../ledger/records.ts";
import type { Claims } from "../migrate/claims.ts";
import type { Project } from "../project.ts";
import type { Rehearsal } from "./checks/rehearse.ts";
import { totalRows } from "./counts.ts";
import type { PromotePlan } from "./plan.ts";
import { findHandEdits } from "./rows/hand-edits.ts";
import type { DatabaseMerge } from "./rows/rows.ts";
import { countsIn } from "./table-names.ts";

export interface PromoteReport {
  /** `unchanged`: it had been promoted already. */
  outcome: "promoted" | "dry_run" | "unchanged";
  base_branch: string;
  merge_commit: string | null;
  snapshot: string | null;
  files: FileChange[];
  migrations: string[];
  migration_command: string | null;
  /** What the migrations did to a copy of the real database. */
  rehearsal: Omit<Changes, "files"> | null;
  /** The project's checks, on the merged code and the rehearsed databases. */
  checks: CheckResult[];
  /** With the next two, what --data merged, or would. */
  rows_promoted: number;
  tables_promoted: TableCounts[];
  conflicts_settled: number;
  rows_not_promoted: number;
  rows_not_promoted_exact: boolean;
  tables_not_promoted: TableCounts[];
  warnings: Warning[];
}

/** Over all databases. */
export function mergedRows(
  results: Pick<DatabaseMerge, "database" | "handEdits" | "settledCount">[],
): Pick<PromoteReport, "rows_promoted" | "tables_promoted" | "conflicts_settled"> {
  const tables = results.flatMap(({ database, handEdits }) => countsIn(database, handEdits));
  const conflicts_settled = results.reduce((sum, { settledCount }) => sum + settledCount, 0);
  return { rows_promoted: totalRows(tables), tables_promoted: tables, conflicts_settled };
}

const NOTHING = {
  files: [],
  migrations: [],
  migration_command: null,
  rehearsal: null,
  checks: [],
  ...mergedRows([]),
  rows_not_promoted: 0,
  rows_not_promoted_exact: true,
  tables_not_promoted: [],
  warnings: [],
};

export function reportOf(
  { branch, merge_commit, snapshot_name }: Promotion,
  outcome: PromoteReport["outcome"],
): PromoteReport {
  return { outcome, base_branch: branch, merge_commit, snapshot: snapshot_name, ...NOTHING };
}

/** Also tells the user of its warnings. */
export async function describePlan(
  project: Project,
  plan: PromotePlan,
  claims: Claims | undefined,
): Promise<PromoteReport> {
  const { sandbox, merge, staged, trial, choice, databases } = plan;
  const rehearsals = databases.flatMap(({ rehearsal }) => rehearsal ?? []);
  const edits = await findHandEdits(project, sandbox, changesByDatabase(staged.changes), {
    trial,
    rehearsals,
    choice,
    claims,
  });
  const warnings = [...plan.warnings, ...edits.warnings];
  if (sandbox.exit_code) {
    warnings.push({
      code: "command_failed",
      message: `The sandbox's command exited with status ${sandbox.exit_code}.`,
    });
  }
  if ((await checkoutOf(project, merge.branch))?.path !== project.top) {
    const message = `${merge.branch} is not checked out here: the merge goes to that branch, and the migrations to this checkout's database.`;
    warnings.push({ code: "other_branch", message });
  }
  for (const warning of warnings) project.reporter.warn(warning);
  return {
    outcome: "dry_run",
    base_branch: merge.branch,
    merge_commit: null,
    snapshot: null,
    files: trial.files,
    migrations: trial.plan.files,
    migration_command: trial.plan.command,
    rehearsal: describeRehearsals(rehearsals),
    checks: [],
    ...mergedRows(databases.flatMap(({ rows }) => rows?.result ?? [])),
    rows_not_promoted: totalRows(edits.tables),
    rows_not_promoted_exact: edits.exact,
    tables_not_promoted: edits.tables,
    warnings: [...staged.changes.warnings, ...trial.plan.warnings, ...warnings],
  };
}

/** In the shape of a diff. */
function describeRehearsals([main, ...others]: Rehearsal[]): PromoteReport["rehearsal"] {
  if (!main) return null;
  const databases = Object.fromEntries(others.map(({ name, schema, tables }) => [name, { schema, tables }]));
  return { schema: main.schema, tables: main.tables, ...(others.length > 0 && { databases }) };
}
