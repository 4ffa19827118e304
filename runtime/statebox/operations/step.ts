import { Type } from "@sinclair/typebox";
import { Loss } from "../../protocol/diff.ts";
import { Count, Nullable, Strict, Warning } from "../../protocol/schema.ts";
import { whilePaused } from "../confine/pause.ts";
import { SESSION_ID } from "../integrate/hook-settings.ts";
import { recordStep } from "../integrate/steps.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { Flag, Names, OptionalSandboxId } from "./schemas.ts";

/** Ends a step of an agent: an automatic checkpoint, and what the step lost. */
export const stepOperation = defineOperation({
  input: Strict({
    id: OptionalSandboxId,
    message: Type.String({ description: "What the step did" }),
    between_turns: Flag("The changes are not the agent's, so no loss is looked for"),
    visitor: Type.Optional(Type.String({ pattern: SESSION_ID, description: "An agent that is here for one step" })),
  }),
  output: Type.Object({
    id: Type.String(),
    from: { ...Count, description: "The checkpoint from before the step" },
    to: { ...Count, description: "The checkpoint from after it" },
    losses: Type.Array(Type.Object({ database: Type.String(), ...Loss.properties })),
    broken: { ...Names, description: "The databases that the step removed or damaged" },
    failure: Nullable(Warning),
  }),
  readOnly: false,
  offeredAs: "step",
  async run(project, { id, message, between_turns, visitor }) {
    const sandbox = findSandbox(project, id);
    return {
      id: sandbox.id,
      ...(await whilePaused(project, [sandbox], () =>
        recordStep(project, sandbox, { message, isOwn: !between_turns, visitor }),
      )),
    };
  },
});
