import { Type } from "@sinclair/typebox";
import { Nullable, OneOf, Strict } from "../../protocol/schema.ts";
import { undo } from "../promote/undo/undo.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { tidyAfterwards } from "../sandboxes/tidy.ts";
import { defineOperation } from "./operation.ts";
import { Flag, RowCounts, SandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const undoOperation = defineOperation({
  input: Strict({ id: SandboxId, allow_data_loss: Flag("Go on if rows have changed since the promote") }),
  output: Type.Object({
    ...SandboxView.properties,
    outcome: OneOf("undone", "unchanged"),
    base_branch: Type.String(),
    revert_commit: Nullable(Type.String()),
    restored: Nullable(Type.String()),
    snapshot: Nullable(Type.String()),
    tables_kept: RowCounts,
  }),
  readOnly: false,
  async run(project, input) {
    const { id } = findSandbox(project, input.id);
    project.reporter.requireConfirmable?.(`Undo ${id}?`);
    await using _ = tidyAfterwards(project);
    const { sandbox, report } = await undo(project, id, { allowDataLoss: input.allow_data_loss });
    return { ...viewOf(project, sandbox), ...report };
  },
});
