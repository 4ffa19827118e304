// Prepares an agent as a run's command, and turns its stdout into agent events and a result, with
// secrets masked.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { planAgent } from "../../agents/launch.ts";
import { createAgentReader } from "../../agents/reader.ts";
import type { AgentEvent } from "../../protocol/events.ts";
import type { AgentRequest } from "../../protocol/request.ts";
import type { AgentResult } from "../../protocol/run.ts";
import { maskJson, maskText } from "../../secrets/mask.ts";
import { appendEvent } from "../events/event-log.ts";
import type { RunEntry } from "../storage/run-record.ts";

export interface AgentStep {
  argv: string[];
  env: Record<string, string>;
  stdin: string;
  onStdout(chunk: Uint8Array): void;
  result(): AgentResult;
}

/** max_output_bytes does not limit agent events, so they have a limit of their own. */
const MAX_EVENT_CHARACTERS = 64 * 1024 * 1024;

export async function prepareAgent(
  { run, paths, events }: RunEntry,
  agent: AgentRequest,
  context: {
    env: Record<string, string>;
    codexHome: string | undefined;
    secrets: readonly Buffer[];
    beforeEvent(): void;
  },
): Promise<AgentStep> {
  const { env, secrets, codexHome = join(paths.home, ".codex") } = context;
  mkdirSync(codexHome, { recursive: true });
  const plan = await planAgent(agent, { home: paths.home, codexHome, worktree: paths.worktree, env });
  const mask = (text: string): string => maskText(text, secrets);
  const maskEvent = (event: AgentEvent): AgentEvent => {
    if (event.kind === "message") return { ...event, text: mask(event.text) };
    const call_id = mask(event.call_id);
    if (event.kind === "tool_result") return { ...event, call_id, output: mask(event.output) };
    return { ...event, call_id, name: mask(event.name), input: maskJson(event.input, secrets) };
  };

  let charactersLeft = MAX_EVENT_CHARACTERS;
  const onEvent = (event: AgentEvent): void => {
    if (charactersLeft < 0) return;
    charactersLeft -= JSON.stringify(event).length;
    context.beforeEvent();
    if (charactersLeft >= 0) appendEvent(events, maskEvent(event));
    else
      run.warnings.push({
        code: "agent_events_cut",
        message: "The agent's events passed 64 MiB; later ones were dropped.",
      });
  };
  const reader = createAgentReader(agent.name, onEvent, { structured: agent.output_schema !== undefined });
  return {
    ...plan,
    onStdout: reader.push,
    result() {
      const { text, error, structured_output, ...rest } = reader.finish();
      const structured = maskJson(structured_output, secrets);
      return { ...rest, text: text && mask(text), error: error && mask(error), structured_output: structured };
    },
  };
}
