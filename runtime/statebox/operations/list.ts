import { Type } from "@sinclair/typebox";
import { probeLock } from "../../files/lock.ts";
import { OneOf, Strict } from "../../protocol/schema.ts";
import { STATES } from "../ledger/records.ts";
import { listSandboxes, sandboxPaths } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const listOperation = defineOperation({
  input: Strict({ state: Type.Optional(OneOf(...STATES)) }),
  output: Type.Array(SandboxView),
  readOnly: true,
  run(project, { state }) {
    const sandboxes = listSandboxes(project).filter((sandbox) => state === undefined || sandbox.state === state);
    // Probing a running sandbox takes a short wait, so all are probed at once.
    const views = sandboxes.map(async (sandbox) => {
      const running = await probeLock(sandboxPaths(project, sandbox).runningMark);
      return viewOf(project, sandbox, running);
    });
    return Promise.all(views);
  },
});
