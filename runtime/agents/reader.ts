import type { AgentKind } from "../protocol/agents.ts";
import type { AgentEvent } from "../protocol/events.ts";
import type { AgentResult } from "../protocol/run.ts";
import type { Transcript } from "./agent.ts";
import { asObject, parseJson } from "./fields.ts";
import { splitLines } from "./lines.ts";
import { AGENTS } from "./table.ts";

export interface AgentReader {
  /** The caller may reuse the chunk's memory once this returns. */
  push(chunk: Uint8Array): void;
  transcript: Transcript;
  finish(): AgentResult;
}

export const MAX_LINE_BYTES = 8 * 1024 * 1024;

/**
 * Turns an agent's stdout into events and a result that have the same form for every agent, and
 * skips what it can't read. `structured` says that the request had an `output_schema`.
 */
export function createAgentReader(
  name: AgentKind,
  onEvent: (event: AgentEvent) => void,
  { structured = false }: { structured?: boolean } = {},
): AgentReader {
  const translate = AGENTS[name].createTranslator();
  const transcript: Transcript = {
    text: null,
    structured_output: null,
    usage: null,
    error: null,
    ended: false,
    lastProblem: null,
    fatalProblem: null,
    sessionId: null,
    isResumed: false,
    repliesNeeded: 0,
  };
  const readLine = (line: string): void => {
    if (!line.startsWith("{")) return;
    for (const event of translate(asObject(parseJson(line)), transcript)) onEvent(event);
  };
  const lines = splitLines(MAX_LINE_BYTES, readLine, () => {
    // The dropped line may have been the final message, so don't report an earlier one as final.
    transcript.text = null;
    transcript.lastProblem = "a line of its output was over 8 MiB, and was dropped";
  });

  return {
    push: lines.push,
    transcript,
    finish() {
      lines.end();
      const { ended, lastProblem, text, structured_output, usage, error } = transcript;
      const result = { name, text, structured_output, usage, error };
      const ending = lastProblem ? `: ${lastProblem}` : ".";
      if (!ended) result.error = `${name} ended without a result${ending}`;
      if (structured && result.error === null && result.structured_output === null) {
        const answer = parseJson(result.text ?? "");
        if (answer === undefined) result.error = `${name} ended without the JSON that output_schema asks for.`;
        else result.structured_output = answer;
      }
      return result;
    },
  };
}
