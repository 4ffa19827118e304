import { MODEL_APIS } from "../protocol/agents.ts";
import { TasukuError } from "../protocol/errors.ts";
import type { AgentRequest } from "../protocol/request.ts";
import type { AgentContext, AgentPlan } from "./agent.ts";
import { AGENTS } from "./table.ts";

/** Checks that the run has a key for the agent, then lets the agent's own code plan its start. */
export async function planAgent(agent: AgentRequest, context: AgentContext): Promise<AgentPlan> {
  return AGENTS[agent.name].plan(agent, context, requireKey(agent, context.env));
}

/** The name of the variable that holds the agent's key. */
export function requireKey(agent: AgentRequest, env: Record<string, string>): string {
  const names = MODEL_APIS[agent.name].keyNames;
  const keyName = names.find((name) => env[name]?.trim());
  if (keyName === undefined && names.length > 0) {
    throw new TasukuError("agent_key_missing", `The agent ${agent.name} has no key for its model API.`, {
      hint: `Give the run one of these secrets: ${names.join(", ")}.`,
      kind: "usage",
    });
  }
  return keyName ?? "";
}
