// Reads the output of `codex exec --json`.
import type { AgentEvent } from "../../protocol/events.ts";
import { type JsonObject, SHELL_TOOL, type Transcript, type Translator } from "../agent.ts";
import { asObject, asText, contentText, parseJson } from "../fields.ts";
import { codexUsage } from "./session.ts";

interface ToolUse {
  name: string;
  input: unknown;
  output: string;
}

const MAX_OPEN_CALLS = 1024;

export function codexTranslator(): Translator {
  const openCalls = new Set<number | bigint>();

  const translateItem = (item: JsonObject, completed: boolean): AgentEvent[] => {
    const tool = toolUse(item);
    if (!tool) return [];
    const call_id = asText(item.id);
    const key = Bun.hash(call_id);
    const call: AgentEvent = { type: "agent", kind: "tool_call", call_id, name: tool.name, input: tool.input };
    if (!completed) {
      if (openCalls.size < MAX_OPEN_CALLS) openCalls.add(key);
      return [call];
    }
    const is_error = item.status === "failed" || item.status === "declined";
    const result: AgentEvent = { type: "agent", kind: "tool_result", call_id, output: tool.output, is_error };
    // Some items are reported only once they are complete.
    return openCalls.delete(key) ? [result] : [call, result];
  };

  return (line, transcript) => {
    if (line.type !== "item.started" && line.type !== "item.completed") {
      readTurn(line, transcript);
      return [];
    }
    const item = asObject(line.item);
    const completed = line.type === "item.completed";
    if (item.type !== "error") transcript.lastProblem = null;
    if (item.type !== "agent_message") return translateItem(item, completed);
    if (!completed || !asText(item.text)) return [];
    transcript.text = asText(item.text);
    return [{ type: "agent", kind: "message", text: transcript.text }];
  };
}

function readTurn(line: JsonObject, transcript: Transcript): void {
  if (line.type === "thread.started") transcript.sessionId ??= asText(line.thread_id) || null;
  // Each retry is an `error` line too, so only `turn.failed` is final.
  if (line.type === "error") transcript.lastProblem = asText(line.message) || null;
  if (line.type === "turn.failed") {
    transcript.ended = true;
    transcript.error = withCause(asText(asObject(line.error).message) || transcript.lastProblem || "Codex failed.");
  }
  if (line.type === "turn.completed") {
    transcript.ended = true;
    // For a resumed conversation this total includes the earlier turns (see session.ts).
    if (!transcript.isResumed) transcript.usage = codexUsage(asObject(line.usage));
  }
}

/** Some of Codex's messages don't say what failed. */
function withCause(message: string): string {
  const refusal = asText(asObject(asObject(parseJson(message)).error).message);
  if (refusal) return `The model API refused the request: ${refusal}`;
  if (message.includes("experiencing high demand")) return `The model API answered HTTP 500. Codex says: ${message}`;
  return message.startsWith("Connection failed") ? `The model API could not be reached. ${message}` : message;
}

function toolUse(item: JsonObject): ToolUse | undefined {
  switch (item.type) {
    case "command_execution": {
      const command = innerCommand(asText(item.command));
      // Worded and trimmed as Claude Code does it.
      const status = typeof item.exit_code === "number" && item.exit_code !== 0 ? `Exit code ${item.exit_code}\n` : "";
      return { name: SHELL_TOOL, input: { command }, output: (status + asText(item.aggregated_output)).trimEnd() };
    }
    case "file_change":
      return { name: "apply_patch", input: { changes: item.changes ?? [] }, output: "" };
    case "web_search":
      return { name: "web_search", input: { query: asText(item.query) }, output: "" };
    case "mcp_tool_call": {
      const output = asText(asObject(item.error).message) || contentText(asObject(item.result).content);
      return { name: `mcp__${asText(item.server)}__${asText(item.tool)}`, input: item.arguments ?? null, output };
    }
    default:
      return undefined;
  }
}

const SHELL_WRAPPER = /^(?:\S*\/)?(?:ba|z|da)?sh -l?c /;
const WORD_PART = /'([^']*)'|"((?:[^"\\]|\\.)*)"|([^\s'"\\]+)/gsy;

/**
 * Codex reports `/bin/bash -lc 'COMMAND'`. Undoing the quotes gives what the model wrote, in which
 * a secret can also be recognised and masked.
 */
function innerCommand(reported: string): string {
  const word = reported.replace(SHELL_WRAPPER, "");
  if (word === reported) return reported;
  let command = "";
  let read = 0;
  for (const [part, single, double, bare] of word.matchAll(WORD_PART)) {
    command += single ?? bare ?? double?.replace(/\\([$`"\\])/g, "$1");
    read += part.length;
  }
  return read === word.length ? command : reported;
}
