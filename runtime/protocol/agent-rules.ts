// The rules for a request's agent options that a schema can't express.

import type { McpServer } from "./agent-options.ts";
import { urlProblem } from "./path-rules.ts";
import type { AgentRequest, RunRequest } from "./request.ts";
import type { Report } from "./validate.ts";

const NOT_IN_ACP = {
  output_schema: "the protocol has no structured output",
  keep_session: "each agent stores its conversation in a way of its own",
  resume: "each agent stores its conversation in a way of its own",
  max_turns: "the protocol does not report the model's replies",
  max_tokens: "the protocol reports tokens only at the end",
  instructions: "the protocol has no such setting, so use the agent's own",
};

export function checkAgentOptions(request: RunRequest, report: Report): void {
  const { agent, secrets = {}, setup_only_secrets: setupOnly = [] } = request;
  if (!agent) return;
  if (agent.name === "acp") checkAcp(agent, report);
  else report("/agent/command", agent.command && "goes with acp");
  for (const [name, server] of Object.entries(agent.mcp_servers ?? {})) {
    const path = `/agent/mcp_servers/${name}`;
    checkServer(server, path, report);
    const token = server.bearer_token_env;
    report(`${path}/bearer_token_env`, token && !Object.hasOwn(secrets, token) && "names no entry of secrets");
    report(`${path}/bearer_token_env`, token && setupOnly.includes(token) && "is in setup_only_secrets");
  }
}

function checkAcp(agent: AgentRequest, report: Report): void {
  report("/agent/command", !agent.command?.[0] && "must name the acp agent's program");
  for (const [field, reason] of Object.entries(NOT_IN_ACP)) {
    const value = agent[field as keyof typeof NOT_IN_ACP];
    const isAsked = field === "instructions" ? value === false : value !== undefined && value !== false;
    report(`/agent/${field}`, isAsked && `can't be honoured for acp: ${reason}`);
  }
}

function checkServer(
  { type, command, args, env, url, bearer_token_env }: McpServer,
  path: string,
  report: Report,
): void {
  if ((command === undefined) === (url === undefined)) {
    report(path, "needs exactly one of command and url");
  } else if (url === undefined) {
    report(`${path}/type`, type === "http" && "must be stdio for a command");
    report(`${path}/bearer_token_env`, bearer_token_env && "goes with url");
  } else {
    report(`${path}/url`, urlProblem(url));
    report(`${path}/type`, type === "stdio" && "must be http for a url");
    report(`${path}/args`, args && "goes with command");
    report(`${path}/env`, env && "goes with command");
  }
}
