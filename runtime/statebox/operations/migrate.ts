import { Type } from "@sinclair/typebox";
import { Nullable, Strict, Warning } from "../../protocol/schema.ts";
import { migrate } from "../migrate/migrate.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { asStep } from "../timeline/automatic.ts";
import { defineOperation } from "./operation.ts";
import { claimFields, Names, OptionalSandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const migrateOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId, ...claimFields }),
  output: Type.Object({
    ...SandboxView.properties,
    applied: Names,
    recognised: Names,
    migration_command: Nullable(Type.String()),
    warnings: Type.Array(Warning),
  }),
  readOnly: false,
  offeredAs: "migrate",
  async run(project, { id, ran, not_ran }) {
    const claims = { ran, notRan: not_ran };
    const found = findSandbox(project, id);
    const { sandbox, command, ...result } = await asStep(project, found, "migrate", () =>
      migrate(project, found.id, claims),
    );
    return { ...viewOf(project, sandbox), ...result, migration_command: command };
  },
});
