import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { sync } from "../sandboxes/sync.ts";
import { defineOperation } from "./operation.ts";
import { Names, OptionalSandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const syncOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId }),
  output: Type.Object({ ...SandboxView.properties, moved: Type.Boolean(), migrations: Names }),
  readOnly: false,
  async run(project, { id }) {
    const { sandbox, moved, migrations } = await sync(project, findSandbox(project, id).id);
    return { ...viewOf(project, sandbox), moved, migrations };
  },
});
