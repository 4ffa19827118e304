// Masks secrets in what an agent reports, but not in fixed fields such as `type` and `kind`.
import type { AgentEvent } from "../protocol/events.ts";
import type { AgentResult } from "../protocol/run.ts";
import { maskJson, maskText } from "../secrets/mask.ts";

export function maskEvent(event: AgentEvent, secrets: readonly Buffer[]): AgentEvent {
  const mask = (text: string): string => maskText(text, secrets);
  if (event.kind === "message") return { ...event, text: mask(event.text) };
  const call_id = mask(event.call_id);
  if (event.kind === "tool_result") return { ...event, call_id, output: mask(event.output) };
  return { ...event, call_id, name: mask(event.name), input: maskJson(event.input, secrets) };
}

export function maskResult(result: AgentResult, secrets: readonly Buffer[]): AgentResult {
  const { text, error, structured_output } = result;
  return {
    ...result,
    text: text && maskText(text, secrets),
    error: error && maskText(error, secrets),
    structured_output: maskJson(structured_output, secrets),
  };
}
