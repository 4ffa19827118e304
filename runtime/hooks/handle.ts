// Answers the hooks of Claude Code and Codex, by calling statebox's operations.
import type { Context } from "../statebox/context.ts";
import { stepOperation } from "../statebox/operations/step.ts";
import { locate } from "../statebox/project.ts";
import type { HookInput } from "./input.ts";
import { stepMessage } from "./step-message.ts";

/** Returns what the agent is to read on stdout. The context's folder is the agent's. */
export async function handleHook(input: HookInput, context: Context): Promise<string> {
  if ((await locate(context.cwd)).inside === undefined) return "";
  const isPrompt = input.hook_event_name === "UserPromptSubmit";
  const message = isPrompt ? "Before the prompt" : stepMessage(input.tool_calls ?? [input], context.cwd);
  await stepOperation.run({ message }, context);
  return "";
}
