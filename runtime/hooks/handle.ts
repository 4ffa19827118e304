// Answers the hooks of Claude Code and Codex, by calling statebox's operations. Some run at every step,
// so each loads only its own code. statebox/integrate/hook-settings.ts says which are asked for.
import type { AgentName } from "../protocol/agents.ts";
import { usageError } from "../protocol/errors.ts";
import { isInsideConfinement } from "../statebox/confine/parent.ts";
import type { Context } from "../statebox/context.ts";
import type { HookInput } from "./input.ts";

/** Returns what the agent is to read on stdout. The context's folder is the agent's. */
type Handler = (input: HookInput, context: Context) => Promise<string>;

const steps = () => import("./steps.ts");
const environment = () => import("./environment.ts");
const worktrees = () => import("./worktrees.ts");

const HANDLERS: Record<AgentName, Record<string, () => Promise<Handler>>> = {
  claude: {
    WorktreeCreate: async () => (await worktrees()).createWorktree,
    WorktreeRemove: async () => (await worktrees()).removeWorktree,
    SessionStart: async () => (await environment()).startSession,
    PreToolUse: async () => (await environment()).nameSandbox,
    // Sent by our own shell code, at the moment of a `cd`. Claude Code's would come too late.
    CwdChanged: async () => (await steps()).visitFolder,
    UserPromptSubmit: async () => (await steps()).beginTurn,
    PostToolBatch: async () => (await steps()).endStep,
  },
  codex: {
    PreToolUse: async () => (await environment()).loadVariables,
    UserPromptSubmit: async () => (await steps()).beginTurn,
    PostToolUse: async () => (await steps()).endStep,
  },
};

/** These lead an agent to a sandbox. A confined one starts in its own, and can reach no other. */
const LEADING_EVENTS = ["SessionStart", "PreToolUse", "CwdChanged"];

export async function handleHook(agent: AgentName, input: HookInput, context: Context): Promise<string> {
  const event = input.hook_event_name;
  if (isInsideConfinement() && LEADING_EVENTS.includes(event)) return "";
  const load = Object.hasOwn(HANDLERS[agent], event) ? HANDLERS[agent][event] : undefined;
  if (load) return (await load())(input, context);
  const hint = `statebox integrate ${agent} writes the hooks that there are.`;
  throw usageError(`There is no ${event} hook for ${agent}.`, hint);
}
