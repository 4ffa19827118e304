// What a promote says of itself, before the user is asked and in --json.

import { checkoutOf } from "../../git/worktree.ts";
import type { FileChange, SchemaChange, TableChange } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Promotion, Sandbox } from "../ledger/records.ts";
import type { StagedWork } from "../local/finalize.ts";
import type { Project } from "../local/project.ts";
import { findHandEdits, type HandEdits } from "./hand-edits.ts";
import type { Rehearsal } from "./rehearse.ts";
import type { Merge, Trial } from "./trial.ts";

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
  rehearsal: { schema: SchemaChange[]; tables: TableChange[] } | null;
  rows_not_promoted: number;
  tables_not_promoted: HandEdits[];
  warnings: Warning[];
}

const NOTHING = {
  files: [],
  migrations: [],
  migration_command: null,
  rehearsal: null,
  rows_not_promoted: 0,
  tables_not_promoted: [],
  warnings: [],
};

export function reportOf(
  { branch, merge_commit, snapshot_name }: Promotion,
  outcome: PromoteReport["outcome"],
): PromoteReport {
  return { outcome, base_branch: branch, merge_commit, snapshot: snapshot_name, ...NOTHING };
}

export async function describeTrial(
  project: Project,
  sandbox: Sandbox,
  { merge, work, trial, rehearsal }: { merge: Merge; work: StagedWork; trial: Trial; rehearsal: Rehearsal | undefined },
): Promise<PromoteReport> {
  const edits = await findHandEdits(project, sandbox, work.changes.tables, { trial, rehearsal });
  const warnings = [...(rehearsal?.warnings ?? [])];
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
  for (const warning of warnings) project.narrator.warn(warning);
  return {
    outcome: "dry_run",
    base_branch: merge.branch,
    merge_commit: null,
    snapshot: null,
    files: trial.files,
    migrations: trial.plan.files,
    migration_command: trial.plan.command,
    rehearsal: rehearsal ? { schema: rehearsal.schema, tables: rehearsal.tables } : null,
    rows_not_promoted: edits.reduce((sum, { inserted, updated, deleted }) => sum + inserted + updated + deleted, 0),
    tables_not_promoted: edits,
    warnings: [...work.changes.warnings, ...trial.plan.warnings, ...warnings],
  };
}
