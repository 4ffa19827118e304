// The schemas of a run's events.

import { Type } from "@sinclair/typebox";
import { CheckResult } from "./checks.ts";
import { Run, RunState, StreamName } from "./run.ts";
import { Count } from "./schema.ts";

const agent = Type.Literal("agent");

export const AgentEvent = Type.Union([
  Type.Object({ type: agent, kind: Type.Literal("message"), text: Type.String() }),
  Type.Object({
    type: agent,
    kind: Type.Literal("tool_call"),
    call_id: Type.String(),
    name: Type.String(),
    input: Type.Unknown(),
  }),
  Type.Object({
    type: agent,
    kind: Type.Literal("tool_result"),
    call_id: Type.String(),
    output: Type.String(),
    is_error: Type.Boolean(),
  }),
]);
export type AgentEvent = typeof AgentEvent.static;

export const OutputEvent = Type.Object({
  type: Type.Literal("output"),
  stream: StreamName,
  offset: Count,
  text: Type.String(),
  base64: Type.Optional(Type.String({ description: "The exact bytes, present only when they are not valid UTF-8" })),
});
export type OutputEvent = typeof OutputEvent.static;

/** The `data` of a server-sent event. Its `event` field repeats `type`, and its `id` counts up from 1. */
export const RunEvent = Type.Union([
  Type.Object({ type: Type.Literal("state"), state: RunState }),
  OutputEvent,
  Type.Object({ type: Type.Literal("truncated"), stream: StreamName, offset: Count }),
  AgentEvent,
  Type.Object({ type: Type.Literal("check"), ...CheckResult.properties }),
  Type.Object({ type: Type.Literal("egress"), host: Type.String(), port: Count, allowed: Type.Boolean() }),
  Type.Object({ type: Type.Literal("end"), run: Run }),
]);
export type RunEvent = typeof RunEvent.static;

export const HEARTBEAT_MS = 5000;

/** The exact bytes that an output event stands for. */
export function outputBytes(event: OutputEvent): Uint8Array {
  if (event.base64 === undefined) return new TextEncoder().encode(event.text);
  return Uint8Array.from(atob(event.base64), (character) => character.charCodeAt(0));
}
