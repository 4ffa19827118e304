import { Type } from "@sinclair/typebox";
import { OneOf, Strict } from "../../protocol/schema.ts";
import { STATES } from "../ledger/records.ts";
import { listSandboxes } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const listOperation = defineOperation({
  input: Strict({ state: Type.Optional(OneOf(...STATES)) }),
  output: Type.Array(SandboxView),
  readOnly: true,
  run: async (project, { state }) =>
    listSandboxes(project)
      .filter((sandbox) => state === undefined || sandbox.state === state)
      .map((sandbox) => viewOf(project, sandbox)),
});
