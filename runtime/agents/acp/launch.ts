// The Agent Client Protocol is a dialogue, and a run's command gets its input all at once. So the
// command is a helper of ours (client-process.ts), which starts the agent and talks to it.
import { selfCommand } from "../../process/self.ts";
import type { AgentRequest } from "../../protocol/request.ts";
import type { AgentPlan } from "../agent.ts";

export type AcpJob = Pick<AgentRequest, "command" | "prompt" | "model" | "mcp_servers">;

export async function planAcp({ command, prompt, model, mcp_servers }: AgentRequest): Promise<AgentPlan> {
  const job: AcpJob = { command, prompt, model, mcp_servers };
  return { argv: selfCommand("acp"), env: {}, stdin: JSON.stringify(job) };
}
