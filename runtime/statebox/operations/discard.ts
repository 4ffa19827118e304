import { Strict } from "../../protocol/schema.ts";
import { discard } from "../sandboxes/discard.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { tidyAfterwards } from "../sandboxes/tidy.ts";
import { defineOperation } from "./operation.ts";
import { Flag, SandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const discardOperation = defineOperation({
  input: Strict({
    id: SandboxId,
    purge: Flag("Save nothing, and remove its artifacts too"),
    force: Flag("Even while a command runs in it"),
  }),
  output: SandboxView,
  readOnly: false,
  async run(project, { id, ...options }) {
    // Unlike other operations, this one also finds a sandbox whose create was interrupted.
    const sandbox = findSandbox(project, id, project.ledger.sandboxes.all());
    await using _ = tidyAfterwards(project);
    return viewOf(project, await discard(project, sandbox.id, options));
  },
});
