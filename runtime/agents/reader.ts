import type { AgentEvent } from "../protocol/events.ts";
import type { AgentRequest } from "../protocol/request.ts";
import type { AgentResult } from "../protocol/run.ts";
import type { Transcript } from "./agent.ts";
import { claudeTranslator } from "./claude/events.ts";
import { codexTranslator } from "./codex/events.ts";
import { asObject, parseJson } from "./fields.ts";
import { splitLines } from "./lines.ts";

export interface AgentReader {
  /** The chunk need be valid only during the call. */
  push(chunk: Uint8Array): void;
  finish(): AgentResult;
}

export const MAX_LINE_BYTES = 8 * 1024 * 1024;

/**
 * Turns an agent's stdout into events and a result that are alike for every agent, and skips what it can't read.
 * `structured` says that the request had an `output_schema`.
 */
export function createAgentReader(
  name: AgentRequest["name"],
  onEvent: (event: AgentEvent) => void,
  { structured = false }: { structured?: boolean } = {},
): AgentReader {
  const translate = name === "claude" ? claudeTranslator() : codexTranslator();
  const transcript: Transcript = {
    text: null,
    structured_output: null,
    usage: null,
    error: null,
    ended: false,
    lastTrouble: null,
  };
  const readLine = (line: string): void => {
    if (!line.startsWith("{")) return;
    for (const event of translate(asObject(parseJson(line)), transcript)) onEvent(event);
  };
  const lines = splitLines(MAX_LINE_BYTES, readLine, () => {
    // It may have been the last message, and an earlier one must not pass for that.
    transcript.text = null;
    transcript.lastTrouble = "a line of its output was over 8 MiB, and was dropped";
  });

  return {
    push: lines.push,
    finish() {
      lines.end();
      const { ended, lastTrouble, ...said } = transcript;
      const result = { name, ...said };
      if (!ended) result.error = `${name} ended without a result${lastTrouble ? `: ${lastTrouble}` : "."}`;
      if (structured && result.error === null && result.structured_output === null) {
        const answer = parseJson(result.text ?? "");
        if (answer === undefined) result.error = `${name} ended without the JSON that output_schema asks for.`;
        else result.structured_output = answer;
      }
      return result;
    },
  };
}
