// Reads the output of `claude --print --output-format stream-json`.
import type { AgentEvent } from "../../protocol/events.ts";
import { type JsonObject, SHELL_TOOL, type Transcript, type Translator } from "../agent.ts";
import { asCount, asList, asObject, asText, contentText } from "../fields.ts";
import { claudeMeter, claudeUsage } from "./usage.ts";

/**
 * Claude Code gives structured output by calling this tool. Codex gives it as a message, and so do
 * we.
 */
const ANSWER_TOOL = "StructuredOutput";
const NO_OUTPUT = "(Bash completed with no output)";

export function claudeTranslator(): Translator {
  const meter = claudeMeter();
  let answerCall: unknown;

  const translateBlock = (block: JsonObject, role: unknown): AgentEvent[] => {
    if (block.type === "text" && role === "assistant" && asText(block.text)) {
      return [{ type: "agent", kind: "message", text: asText(block.text) }];
    }
    if (block.type === "tool_use" && block.name === ANSWER_TOOL) {
      answerCall = block.id;
      return [];
    }
    if (block.type === "tool_use") {
      const tool =
        block.name === "Bash"
          ? { name: SHELL_TOOL, input: { command: asText(asObject(block.input).command) } }
          : { name: asText(block.name), input: block.input ?? null };
      return [{ type: "agent", kind: "tool_call", call_id: asText(block.id), ...tool }];
    }
    if (block.type !== "tool_result" || block.tool_use_id === answerCall) return [];
    const output = contentText(block.content);
    const result = { output: output === NO_OUTPUT ? "" : output, is_error: block.is_error === true };
    return [{ type: "agent", kind: "tool_result", call_id: asText(block.tool_use_id), ...result }];
  };

  return (line, transcript) => {
    meter(line, transcript);
    if (line.type === "system" && line.subtype === "init") readStart(line, transcript);
    if (line.type === "result") return readResult(line, transcript);
    if (line.type === "system" && line.subtype === "api_retry") {
      transcript.lastProblem = `the model API failed (${asCount(line.error_status) || "no connection"})`;
    }
    // Skip lines with `error`: Claude Code repeats an API error as an assistant message.
    if ((line.type !== "assistant" && line.type !== "user") || line.error) return [];
    const events = asList(asObject(line.message).content).flatMap((block) =>
      translateBlock(asObject(block), line.type),
    );
    if (events.length > 0) transcript.lastProblem = null;
    for (const event of events) if (event.kind === "message" && !line.parent_tool_use_id) transcript.text = event.text;
    return events;
  };
}

function readStart(line: JsonObject, transcript: Transcript): void {
  transcript.sessionId ??= asText(line.session_id) || null;
  // Claude Code would go on without the server's tools. Codex refuses to.
  const failed = asList(line.mcp_servers)
    .map(asObject)
    .find(({ status }) => status === "failed" || status === "needs-auth");
  if (failed) transcript.fatalProblem = `The MCP server ${asText(failed.name)} did not start.`;
}

function readResult(line: JsonObject, transcript: Transcript): AgentEvent[] {
  const reported = claudeUsage(asObject(line.usage));
  const counted = transcript.usage;
  // The result's own total leaves out subagents, and a reply that was interrupted.
  const usage = counted && counted.input_tokens > reported.input_tokens ? counted : reported;
  transcript.ended = true;
  transcript.usage = { ...usage, cost_usd: Number.isFinite(line.total_cost_usd) ? Number(line.total_cost_usd) : null };
  if (line.subtype === "error_max_turns") transcript.repliesNeeded = Infinity;
  // After an API error the subtype still says "success".
  if (line.is_error === true || asText(line.subtype).startsWith("error")) {
    const cause = asText(line.result) || asList(line.errors).map(asText).join("; ") || asText(line.subtype);
    const status = asCount(line.api_error_status);
    const statusNote = status && !cause.includes(`${status}`) ? ` (HTTP ${status})` : "";
    transcript.error = (cause || "Claude Code failed.") + statusNote;
    return [];
  }
  transcript.error = null;
  if (line.structured_output === undefined || line.structured_output === null) {
    transcript.text = asText(line.result) || transcript.text;
    return [];
  }
  transcript.structured_output = line.structured_output;
  transcript.text = JSON.stringify(line.structured_output);
  return [{ type: "agent", kind: "message", text: transcript.text }];
}
