// An agent's steps as lines of a terminal or a log.
import { SHELL_TOOL } from "../../agents/agent.ts";
import { asObject, asText } from "../../agents/fields.ts";
import type { AgentEvent } from "../../protocol/events.ts";
import { visible, visibleLines } from "./style.ts";

const SHOWN_TOOL_CHARACTERS = 200;

/** A message is shown whole, and a tool's call or result as one line. */
export function describeAgentEvent(event: AgentEvent, dim: (text: string) => string): string {
  if (event.kind === "message") return `${visibleLines(event.text)}\n`;
  const text =
    event.kind === "tool_call"
      ? `→ ${event.name} ${describeInput(event.name, event.input)}`
      : `${event.is_error ? "✗" : "←"} ${event.output.trim()}`;
  const [line = "", ...more] = text.slice(0, SHOWN_TOOL_CHARACTERS).split("\n");
  return `${dim(visible(line.trimEnd()) + (more.length > 0 || text.length > SHOWN_TOOL_CHARACTERS ? " …" : ""))}\n`;
}

function describeInput(tool: string, input: unknown): string {
  const { command, file_path } = asObject(input);
  return asText(tool === SHELL_TOOL ? command : file_path) || JSON.stringify(input);
}
