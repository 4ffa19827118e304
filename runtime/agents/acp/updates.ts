// Turns an ACP agent's stream of partial updates into whole messages, tool calls and results.
// Nothing partial is printed, because a secret that is split over two lines could not be masked.
import type { SessionUpdate, ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { AgentEvent } from "../../protocol/events.ts";
import type { AgentResult } from "../../protocol/run.ts";
import { SHELL_TOOL } from "../agent.ts";
import { asCount, asObject, asText, contentText } from "../fields.ts";

export interface UpdateReader {
  read(update: SessionUpdate): void;
  /** Reports the message that is still being written. */
  flush(): void;
  /** `usage` in a prompt's response is still a draft of the protocol, so the SDK does not check it. */
  usage(response: object): AgentResult["usage"];
}

type OpenCall = ToolCallUpdate & { isReported?: boolean };

export function createUpdateReader(onEvent: (event: AgentEvent) => void): UpdateReader {
  const calls = new Map<string, OpenCall>();
  let text = "";
  let messageId: unknown;
  let cost: number | null = null;

  const flush = (): void => {
    if (text.trim()) onEvent({ type: "agent", kind: "message", text });
    text = "";
  };
  const readCall = (update: ToolCallUpdate): void => {
    const call_id = update.toolCallId;
    const changes = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    const call: OpenCall = Object.assign(calls.get(call_id) ?? { toolCallId: call_id }, Object.fromEntries(changes));
    calls.set(call_id, call);
    // The input of a pending call may still be arriving.
    if ((call.status ?? "pending") === "pending") return;
    if (!call.isReported) onEvent({ type: "agent", kind: "tool_call", call_id, ...describeCall(call) });
    call.isReported = true;
    if (call.status === "in_progress") return;
    calls.delete(call_id);
    onEvent({ type: "agent", kind: "tool_result", call_id, ...describeResult(call) });
  };

  return {
    flush,
    read(update) {
      if (update.sessionUpdate === "agent_message_chunk") {
        if (update.messageId !== messageId) flush();
        messageId = update.messageId;
        text += contentText([update.content]);
      } else if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") {
        if (!calls.has(update.toolCallId)) flush();
        readCall(update);
      } else if (update.sessionUpdate === "usage_update" && update.cost?.currency === "USD") cost = update.cost.amount;
    },
    usage(response) {
      const { inputTokens, outputTokens, thoughtTokens, totalTokens, cachedReadTokens } = asObject(
        asObject(response).usage,
      );
      if (inputTokens === undefined) return null;
      const output_tokens = asCount(outputTokens) + asCount(thoughtTokens);
      // Agents differ on whether `inputTokens` includes cached ones. The total always does.
      const input_tokens = Math.max(asCount(inputTokens), asCount(totalTokens) - output_tokens);
      return { input_tokens, cached_input_tokens: asCount(cachedReadTokens), output_tokens, cost_usd: cost };
    },
  };
}

function describeCall({ kind, title, rawInput }: OpenCall): { name: string; input: unknown } {
  if (kind !== "execute") return { name: title ?? kind ?? "", input: rawInput ?? null };
  return { name: SHELL_TOOL, input: { command: asText(asObject(rawInput).command) || (title ?? "") } };
}

function describeResult({ kind, status, content, rawOutput }: OpenCall): { output: string; is_error: boolean } {
  const output = (content ?? []).map(contentOf).join("\n") || asText(rawOutput);
  const is_error = status === "failed";
  if (kind !== "execute") return { output, is_error };
  // The protocol has no field for an exit status. This is where OpenCode puts it.
  const { exit } = asObject(asObject(rawOutput).metadata);
  const heading = typeof exit === "number" && exit !== 0 ? `Exit code ${exit}\n` : "";
  return { output: (heading + output).trimEnd(), is_error: is_error || heading !== "" };
}

function contentOf(item: ToolCallContent): string {
  return contentText([item.type === "content" ? item.content : item]);
}
