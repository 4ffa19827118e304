import { Type } from "@sinclair/typebox";
import { AgentResult } from "../../protocol/run.ts";
import { Nullable, Strict } from "../../protocol/schema.ts";
import { Effort, effortOf, listTurns } from "../agents/turns.ts";
import type { Sandbox } from "../ledger/records.ts";
import { TurnView } from "../ledger/turns.ts";
import type { Project } from "../project.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const SandboxDetails = Type.Object({
  ...SandboxView.properties,
  ...Effort.properties,
  agent: Nullable(AgentResult),
  turns: Type.Array(TurnView),
});
export type SandboxDetails = typeof SandboxDetails.static;

/** `agent` is of the last turn that had one. */
export function detailsOf(project: Project, sandbox: Sandbox): SandboxDetails {
  const turns = listTurns(project, sandbox);
  const agent = turns.findLast((turn) => turn.agent !== null)?.agent ?? null;
  return { ...viewOf(project, sandbox), ...effortOf(project, sandbox), agent, turns };
}

export const showOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId }),
  output: SandboxDetails,
  readOnly: true,
  offeredAs: "show",
  run: async (project, { id }) => detailsOf(project, findSandbox(project, id)),
});
