// The hooks that statebox asks of each agent. All run one command, `statebox hook AGENT`, which reads
// the event from its input.
import type { AgentName } from "../../protocol/agents.ts";
import { shellQuote } from "../../protocol/wording.ts";
import { stateboxPath } from "./own-command.ts";

export interface HookGroup {
  matcher?: string;
  hooks: { type: "command"; command: string; timeout: number }[];
}

/** The form of Claude Code's settings, and of Codex's hooks.json. */
export interface HookSettings {
  hooks: Record<string, HookGroup[]>;
}

/** Enough for a large database, and for a setup command that installs packages. */
const TIMEOUT_SECONDS = 1800;

const EVENTS: Record<AgentName, { event: string; matcher?: string }[]> = {
  claude: [{ event: "UserPromptSubmit" }, { event: "PostToolBatch" }],
  codex: [{ event: "UserPromptSubmit" }, { event: "PostToolUse" }],
};

/** `program` is the path of statebox, as the agent will see it. */
export function hookSettings(agent: AgentName, program = stateboxPath()): HookSettings {
  const command = `${shellQuote(program)} hook ${agent}`;
  const groups = EVENTS[agent].map(({ event, ...filter }): [string, HookGroup[]] => [
    event,
    [{ ...filter, hooks: [{ type: "command", command, timeout: TIMEOUT_SECONDS }] }],
  ]);
  return { hooks: Object.fromEntries(groups) };
}
