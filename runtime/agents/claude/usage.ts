// Counts tokens while Claude Code works, so that a budget can stop it, and a turn that was stopped
// has a total. A reply's input is known when it starts, and its output when it ends.
import type { JsonObject, Transcript } from "../agent.ts";
import { asCount, asObject, asText } from "../fields.ts";
import { addUsage, NO_USAGE, type Usage } from "../usage.ts";

const MAX_OPEN_REPLIES = 1024;

export function claudeUsage(usage: JsonObject): Usage {
  const cached = asCount(usage.cache_read_input_tokens);
  return {
    // Anthropic counts cached tokens apart from the input, and OpenAI as part of it.
    input_tokens: asCount(usage.input_tokens) + asCount(usage.cache_creation_input_tokens) + cached,
    cached_input_tokens: cached,
    output_tokens: asCount(usage.output_tokens),
    cost_usd: null,
  };
}

export function claudeMeter(): (line: JsonObject, transcript: Transcript) => void {
  /** The latest reply of the agent and of each subagent, with what was counted for it. */
  const replies = new Map<number | bigint, { id: number | bigint; counted: Usage }>();

  return (line, transcript) => {
    const event = line.type === "stream_event" ? asObject(line.event) : line;
    const isEnd = event.type === "message_delta";
    if (!isEnd && event.type !== "message_start" && event.type !== "assistant") return;
    const message = isEnd ? event : asObject(event.message);
    if (message.usage === undefined) return;

    const speaker = Bun.hash(asText(line.parent_tool_use_id));
    const latest = replies.get(speaker);
    const id = isEnd && latest ? latest.id : Bun.hash(asText(message.id));
    const before = latest?.id === id ? latest.counted : NO_USAGE;
    const reported = claudeUsage(asObject(message.usage));
    const counted = {
      ...reported,
      input_tokens: Math.max(reported.input_tokens, before.input_tokens),
      cached_input_tokens: Math.max(reported.cached_input_tokens, before.cached_input_tokens),
      output_tokens: Math.max(reported.output_tokens, before.output_tokens),
    };
    if (!latest && replies.size >= MAX_OPEN_REPLIES) replies.clear();
    replies.set(speaker, { id, counted });
    transcript.usage = addUsage(transcript.usage, counted, before);
  };
}
