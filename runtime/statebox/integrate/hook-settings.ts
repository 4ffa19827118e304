// The hooks that statebox asks of each agent. All run one command, `statebox hook AGENT`, which reads
// the event from its input.
import { homedir } from "node:os";
import { join } from "node:path";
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
export const TIMEOUT_SECONDS = 1800;

/** The name under which `statebox mcp` is registered. */
export const SERVER_NAME = "statebox";

export const SESSION_ID = "^[\\w-]{1,100}$";

/** Where each agent looks for a project's MCP servers, from the top of the checkout. */
export const SERVER_FILES: Record<AgentName, string> = { claude: ".mcp.json", codex: ".codex/config.toml" };

/** Where Claude Code keeps the user's own settings and conversations. */
export function claudeFolder(env: NodeJS.ProcessEnv): string {
  return env.CLAUDE_CONFIG_DIR || join(env.HOME ?? homedir(), ".claude");
}

type Events = Record<AgentName, { event: string; matcher?: string }[]>;

const STEP_EVENTS: Events = {
  claude: [{ event: "UserPromptSubmit" }, { event: "PostToolBatch" }],
  codex: [{ event: "UserPromptSubmit" }, { event: "PostToolUse" }],
};

/** These make and remove sandboxes, and lead each command and tool to the one that the agent is in. */
const SANDBOX_EVENTS: Events = {
  claude: [
    { event: "WorktreeCreate" },
    { event: "WorktreeRemove" },
    { event: "SessionStart" },
    { event: "PreToolUse", matcher: `mcp__${SERVER_NAME}__.*` },
  ],
  codex: [{ event: "PreToolUse", matcher: "Bash" }],
};

/**
 * For an agent that statebox starts in a sandbox: a checkpoint at each step, and word of any loss.
 * `program` is the path of statebox, as the agent will see it.
 */
export function hookSettings(agent: AgentName, program = stateboxPath()): HookSettings {
  return settingsFor(STEP_EVENTS[agent], agent, program);
}

/** For an agent that the user starts, anywhere in the project. */
export function integrationHooks(agent: AgentName, program: string): HookSettings {
  return settingsFor([...SANDBOX_EVENTS[agent], ...STEP_EVENTS[agent]], agent, program);
}

/** Whatever the path of statebox was when the hook was written. */
export function isOurHookCommand(command: unknown, agent: AgentName): boolean {
  const program = /^(?:(?:[^\s';&|]*\/)?statebox[^\s/;&|]*|'(?:[^']|'\\'')*\/statebox[^/']*')/.source;
  return typeof command === "string" && new RegExp(`${program} hook ${agent}$`).test(command);
}

function settingsFor(events: Events[AgentName], agent: AgentName, program: string): HookSettings {
  const command = `${shellQuote(program)} hook ${agent}`;
  const groups = events.map(({ event, ...filter }): [string, HookGroup[]] => [
    event,
    [{ ...filter, hooks: [{ type: "command", command, timeout: TIMEOUT_SECONDS }] }],
  ]);
  return { hooks: Object.fromEntries(groups) };
}
