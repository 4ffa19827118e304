// Reads what client-process.ts prints. That helper runs in the sandbox, so it is trusted no more
// than an agent.
import type { AgentEvent } from "../../protocol/events.ts";
import type { JsonObject, Translator } from "../agent.ts";
import { asCount, asObject, asText } from "../fields.ts";

export function acpTranslator(): Translator {
  return (line, transcript) => {
    if (line.type === "result") {
      const usage = asObject(line.usage);
      transcript.ended = true;
      transcript.error = asText(line.error) || null;
      if (line.usage) {
        transcript.usage = {
          input_tokens: asCount(usage.input_tokens),
          cached_input_tokens: asCount(usage.cached_input_tokens),
          output_tokens: asCount(usage.output_tokens),
          cost_usd: Number.isFinite(usage.cost_usd) ? Number(usage.cost_usd) : null,
        };
      }
    }
    const event = line.type === "agent" ? toEvent(line) : undefined;
    if (event?.kind === "message") transcript.text = event.text;
    return event ? [event] : [];
  };
}

function toEvent(line: JsonObject): AgentEvent | undefined {
  const { kind } = line;
  const call_id = asText(line.call_id);
  if (kind === "message") return { type: "agent", kind, text: asText(line.text) };
  if (kind === "tool_call") return { type: "agent", kind, call_id, name: asText(line.name), input: line.input ?? null };
  if (kind !== "tool_result") return undefined;
  return { type: "agent", kind, call_id, output: asText(line.output), is_error: line.is_error === true };
}
