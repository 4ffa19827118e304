// The rules for a request's agent options that a schema can't express.
import type { McpServer } from "./agent-options.ts";
import type { FieldError } from "./errors.ts";
import type { RunRequest } from "./request.ts";

type UrlCheck = (url: string) => string | undefined;

const NOT_IN_ACP = {
  output_schema: "the protocol has no structured output",
  keep_session: "each agent stores its conversation in a way of its own",
  resume: "each agent stores its conversation in a way of its own",
  max_turns: "the protocol does not report the model's replies",
  max_tokens: "the protocol reports tokens only at the end",
  instructions: "the protocol has no such setting, so use the agent's own",
};

export function agentErrors(
  { agent, secrets = {}, setup_only_secrets: setupOnly = [] }: RunRequest,
  urlProblem: UrlCheck,
): FieldError[] {
  const problems: [path: string, message: string | false | undefined][] = [];
  const isAcp = agent?.name === "acp";
  problems.push([
    "/agent/command",
    isAcp ? !agent.command?.[0] && "must name the acp agent's program" : agent?.command && "goes with acp",
  ]);
  for (const [field, reason] of Object.entries(isAcp ? NOT_IN_ACP : {})) {
    const value = agent?.[field as keyof typeof NOT_IN_ACP];
    const isAsked = field === "instructions" ? value === false : value !== undefined && value !== false;
    problems.push([`/agent/${field}`, isAsked && `can't be honoured for acp: ${reason}`]);
  }
  for (const [name, server] of Object.entries(agent?.mcp_servers ?? {})) {
    const path = `/agent/mcp_servers/${name}`;
    for (const [field, message] of serverProblems(server, urlProblem)) problems.push([path + field, message]);
    const token = server.bearer_token_env;
    problems.push([`${path}/bearer_token_env`, token && !Object.hasOwn(secrets, token) && "names no entry of secrets"]);
    problems.push([`${path}/bearer_token_env`, token && setupOnly.includes(token) && "is in setup_only_secrets"]);
  }
  return problems.flatMap(([path, message]) => (message ? [{ path, message }] : []));
}

function serverProblems(server: McpServer, urlProblem: UrlCheck): [string, string | false | undefined][] {
  const { type, command, args, env, url, bearer_token_env } = server;
  if ((command === undefined) === (url === undefined)) return [["", "needs exactly one of command and url"]];
  if (url === undefined) {
    return [
      ["/type", type === "http" && "must be stdio for a command"],
      ["/bearer_token_env", bearer_token_env && "goes with url"],
    ];
  }
  return [
    ["/url", urlProblem(url)],
    ["/type", type === "stdio" && "must be http for a url"],
    ["/args", args && "goes with command"],
    ["/env", env && "goes with command"],
  ];
}
