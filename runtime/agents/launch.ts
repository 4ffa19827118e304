import { TasukuError } from "../protocol/errors.ts";
import { AGENT_KEY_NAMES } from "../protocol/hosts.ts";
import type { AgentRequest } from "../protocol/request.ts";
import type { AgentContext, AgentPlan } from "./agent.ts";
import { planClaude } from "./claude/launch.ts";
import { planCodex } from "./codex/launch.ts";

/** Writes an agent's configuration and says how to start it. Runs unconfined, so it opens nothing in the worktree. */
export async function planAgent(agent: AgentRequest, context: AgentContext): Promise<AgentPlan> {
  const names = AGENT_KEY_NAMES[agent.name];
  const keyName = names.find((name) => context.env[name]?.trim());
  if (keyName === undefined) {
    throw new TasukuError("agent_key_missing", `The agent ${agent.name} has no key for its model API.`, {
      hint: `Give the run one of these secrets: ${names.join(", ")}.`,
      kind: "usage",
    });
  }
  return agent.name === "claude" ? planClaude(agent, context) : planCodex(agent, context, keyName);
}
