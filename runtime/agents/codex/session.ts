// Codex's stdout has no usage until the turn has ended, and then includes the earlier turns of the
// conversation. Its session file has a record for each reply, so tokens are counted from there.
import type { JsonObject, SessionFormat, Transcript } from "../agent.ts";
import { asCount, asObject, asText } from "../fields.ts";
import { addUsage, type Usage } from "../usage.ts";

export const codexSessions: SessionFormat = {
  folder: ({ codexHome }) => codexHome,
  pattern: (id) => `sessions/*/*/*/rollout-*-${id}.jsonl`,
  // Codex wants a date in the name, and looks only at the id.
  restoredPath: (id) => `sessions/2000/01/01/rollout-2000-01-01T00-00-00-${id}.jsonl`,
  // Codex would go back to the model provider and the permissions of the earlier turn, which may be another machine's.
  forResume: (conversation) =>
    conversation
      .replace(/^(.*?)"model_provider":"[^"]*",/, "$1")
      .replace(/^\{[^{\n]*\{"type":"thread_settings_applied".*\n/gm, ""),
  createMeter,
};

export function codexUsage(usage: JsonObject): Usage {
  return {
    input_tokens: asCount(usage.input_tokens),
    cached_input_tokens: asCount(usage.cached_input_tokens),
    output_tokens: asCount(usage.output_tokens),
    cost_usd: null,
  };
}

function createMeter(): (line: JsonObject, transcript: Transcript) => void {
  let replies = 0;
  let total: Usage | null = null;
  let hasToolResults = false;
  return (line, transcript) => {
    const payload = asObject(line.payload);
    if (line.type === "token_usage_record") {
      total = addUsage(total, codexUsage(asObject(payload.usage)));
      transcript.usage = total;
      transcript.repliesNeeded = ++replies;
      hasToolResults = false;
    }
    if (line.type === "response_item" && asText(payload.type).endsWith("_output")) hasToolResults = true;
    // This line follows the last tool result of a reply. Codex then asks the model again.
    if (payload.type === "token_count" && hasToolResults) transcript.repliesNeeded = replies + 1;
  };
}
