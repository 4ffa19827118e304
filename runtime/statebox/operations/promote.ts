import { Type } from "@sinclair/typebox";
import { DatabaseChange, FileChange, OtherDatabases } from "../../protocol/diff.ts";
import { usageError } from "../../protocol/errors.ts";
import { Count, Nullable, OneOf, Strict, Warning } from "../../protocol/schema.ts";
import { CheckResult } from "../checks/result.ts";
import { promote } from "../promote/promote.ts";
import type { PromoteReport } from "../promote/report.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { tidyAfterwards } from "../sandboxes/tidy.ts";
import { defineOperation } from "./operation.ts";
import { claimFields, Flag, Names, RowCounts, SandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export interface PromoteHooks {
  /** Shows what would land, before the user is asked. */
  onReport?(report: PromoteReport): void;
  /** Go on while an agent's turn is under way in the sandbox, since it is that agent who asks. */
  despiteTurn?: boolean;
}

export const promoteOperation = defineOperation({
  input: Strict({
    id: SandboxId,
    dry_run: Flag("Stop after the rehearsal"),
    rehearse: Flag("False skips the rehearsal and its checks"),
    checks: Flag("False skips the checks of statebox.yml"),
    allow_drift: Flag("Go on if the migrations and the sandbox's schema disagree"),
    allow_data_loss: Flag("Go on if the migrations lose rows or a populated column"),
    accept_loss: Type.Optional(
      Type.Array(Type.String(), { description: "Go on despite these losses, each as TABLE or TABLE.COLUMN" }),
    ),
    ...claimFields,
    data: Type.Optional(
      Strict(
        {
          tables: Type.Optional(Type.Array(Type.String(), { minItems: 1 })),
          on_conflict: Type.Optional(OneOf("ours", "theirs")),
        },
        { description: "Also merge the rows that were changed in the sandbox" },
      ),
    ),
  }),
  output: Type.Object({
    ...SandboxView.properties,
    outcome: OneOf("promoted", "dry_run", "unchanged"),
    base_branch: Type.String(),
    merge_commit: Nullable(Type.String()),
    snapshot: Nullable(Type.String()),
    files: Type.Array(FileChange),
    migrations: Names,
    migration_command: Nullable(Type.String()),
    rehearsal: Nullable(Type.Object({ ...DatabaseChange.properties, databases: Type.Optional(OtherDatabases) })),
    checks: Type.Array(CheckResult),
    rows_promoted: Count,
    tables_promoted: RowCounts,
    conflicts_settled: Count,
    rows_not_promoted: Count,
    rows_not_promoted_exact: Type.Boolean(),
    tables_not_promoted: RowCounts,
    warnings: Type.Array(Warning),
  }),
  readOnly: false,
  async run(project, input, hooks: PromoteHooks) {
    if (input.accept_loss?.length && input.rehearse === false) {
      const message = "--accept-loss keeps the check for other losses, which --no-rehearse skips.";
      throw usageError(message, "Leave out one of the two.");
    }
    const { id } = findSandbox(project, input.id);
    if (!input.dry_run) project.reporter.requireConfirmable?.(`Promote ${id}?`);
    await using _ = tidyAfterwards(project);
    const { data } = input;
    const { sandbox, report } = await promote(project, id, {
      dryRun: input.dry_run,
      despiteTurn: hooks.despiteTurn,
      rehearse: input.rehearse ?? true,
      checks: input.checks,
      allowDrift: input.allow_drift,
      allowDataLoss: input.allow_data_loss,
      acceptLoss: input.accept_loss,
      rows: data && { tables: data.tables ?? null, on_conflict: data.on_conflict ?? null },
      claims: { ran: input.ran, notRan: input.not_ran },
      onReport: (planned) => hooks.onReport?.(planned),
    });
    return { ...viewOf(project, sandbox), ...report };
  },
});
