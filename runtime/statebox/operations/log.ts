import { Type } from "@sinclair/typebox";
import { Loss, Rename, SchemaChange } from "../../protocol/diff.ts";
import { Count, Nullable, Strict } from "../../protocol/schema.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { readLog } from "../timeline/log.ts";
import { CheckpointView, checkpointView } from "./checkpoint-view.ts";
import { defineOperation } from "./operation.ts";
import { Names, OptionalSandboxId } from "./schemas.ts";

const ChangedTable = Type.Object({
  database: Type.String(),
  name: Type.String(),
  inserted: Count,
  updated: Count,
  deleted: Count,
  schema: Nullable(SchemaChange.properties.change),
  old_name: Type.Optional(Type.String()),
  lost_values: Type.Optional(Count),
});

export const logOperation = defineOperation({
  input: Strict({
    id: OptionalSandboxId,
    table: Type.Optional(Type.String({ minLength: 1, description: "Only steps that changed TABLE or NAME:TABLE" })),
    file: Type.Optional(Type.String({ minLength: 1, description: "Only steps that changed this file or folder" })),
  }),
  output: Type.Object({
    id: Type.String(),
    steps: Type.Array(
      Type.Object({
        checkpoint: CheckpointView,
        names: Names,
        files: Type.Array(Type.String(), { description: "The changed files; with a filter, those that match it" }),
        tables: Type.Array(ChangedTable, { description: "The changed tables; with a filter, those that match it" }),
        losses: Type.Array(Type.Object({ database: Type.String(), ...Loss.properties })),
        renames: Type.Array(Type.Object({ database: Type.String(), ...Rename.properties })),
        incomplete: Type.Boolean({ description: "Whether some tables could not be compared" }),
      }),
      { description: "Oldest first" },
    ),
  }),
  readOnly: true,
  offeredAs: "log",
  async run(project, { id, ...filters }) {
    const sandbox = findSandbox(project, id);
    const steps = readLog(project, sandbox, filters).map(({ checkpoint, files, tables }) => {
      const { names, changes } = checkpoint;
      const { losses = [], renames = [], incomplete } = changes;
      return { checkpoint: checkpointView(checkpoint), names, files, tables, losses, renames, incomplete };
    });
    return { id: sandbox.id, steps };
  },
});
