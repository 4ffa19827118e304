// What the ledger holds about each `agent run` in a sandbox. Each field is a column of the same name.
import { Type } from "@sinclair/typebox";
import { AgentResult } from "../../protocol/run.ts";
import { Count, Nullable, OneOf } from "../../protocol/schema.ts";

export const TurnOutcome = OneOf("completed", "failed", "timed_out", "cancelled");
export type TurnOutcome = typeof TurnOutcome.static;

export const TurnView = Type.Object({
  number: Type.Integer({ description: "1 for the run that made the sandbox, and one more for each --continue" }),
  host: Nullable(Type.String({ description: "The profile or server that did the work. Null for this machine" })),
  prompt: Nullable(Type.String({ description: "Null if a command ran, and not an agent" })),
  started_at: Type.String(),
  duration_ms: Count,
  outcome: TurnOutcome,
  exit_code: Type.Integer(),
  agent: Nullable(AgentResult),
  checkpoint: Nullable(Type.Integer({ description: "The sandbox's last checkpoint when the turn ended" })),
});
export type TurnView = typeof TurnView.static;

export interface Turn extends TurnView {
  sandbox_id: string;
}
