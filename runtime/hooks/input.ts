// What the agents send to a hook. They add fields with each release, so unknown ones are let through.
import { Type } from "@sinclair/typebox";
import { parseJson } from "../agents/fields.ts";
import { decode } from "../protocol/validate.ts";
import { SESSION_ID } from "../statebox/integrate/hook-settings.ts";

const ToolCall = Type.Object({
  tool_name: Type.Optional(Type.String()),
  tool_input: Type.Optional(Type.Unknown()),
});
export type ToolCall = typeof ToolCall.static;

const HookInput = Type.Object({
  hook_event_name: Type.String(),
  cwd: Type.String({ minLength: 1 }),
  // It names files.
  session_id: Type.Optional(Type.String({ pattern: SESSION_ID })),
  /** Only a subagent has one. */
  agent_id: Type.Optional(Type.String()),
  tool_use_id: Type.Optional(Type.String()),
  source: Type.Optional(Type.String()),
  name: Type.Optional(Type.String()),
  worktree_path: Type.Optional(Type.String()),
  tool_calls: Type.Optional(Type.Array(ToolCall)),
  ...ToolCall.properties,
});
export type HookInput = typeof HookInput.static & {
  /** The folder of a session that never leaves it, though each of its commands may run in another. */
  home?: string | undefined;
};

export function parseHookInput(text: string): HookInput {
  return decode(HookInput, parseJson(text), "The hook's input", "bad_usage");
}

export function toolArguments({ tool_input }: ToolCall): Record<string, unknown> {
  return typeof tool_input === "object" && tool_input !== null ? { ...tool_input } : {};
}
