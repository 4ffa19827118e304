// The rules for a request's agent options that a schema can't express.
import type { McpServer } from "./agent-options.ts";
import type { FieldError } from "./errors.ts";
import type { RunRequest } from "./request.ts";

type UrlCheck = (url: string) => string | undefined;

export function agentErrors({ agent, secrets = {} }: RunRequest, urlProblem: UrlCheck): FieldError[] {
  const problems: [path: string, message: string | false | undefined][] = [];
  for (const [name, server] of Object.entries(agent?.mcp_servers ?? {})) {
    const path = `/agent/mcp_servers/${name}`;
    for (const [field, message] of serverProblems(server, urlProblem)) problems.push([path + field, message]);
    const token = server.bearer_token_env;
    problems.push([`${path}/bearer_token_env`, token && !Object.hasOwn(secrets, token) && "names no entry of secrets"]);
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
