// A confined agent is started as a server starts it: in an empty home, with every permission, and with none of the
// repository's settings. To that statebox adds its hooks and its tools.
import type { AgentPlan } from "../../agents/agent.ts";
import type { AgentRequest } from "../../protocol/request.ts";
import { setting } from "../agents/codex-hooks.ts";
import { hookSettings, SERVER_NAME } from "../integrate/hook-settings.ts";
import { SOCKET_VARIABLE } from "./parent.ts";

/** Codex gives an MCP server only the variables that its plan knows by name. */
export const SERVER_VARIABLES = { [SOCKET_VARIABLE]: "", SANDBOX_ID: "" };

export function withTools(request: AgentRequest): AgentRequest {
  return { ...request, mcp_servers: { [SERVER_NAME]: { command: "statebox", args: ["mcp"] }, ...request.mcp_servers } };
}

export function withHooks({ name }: AgentRequest, { argv }: AgentPlan): string[] {
  if (name === "claude") return [...argv, "--settings", JSON.stringify(hookSettings(name, "statebox"))];
  const hooks = Object.entries(hookSettings("codex", "statebox").hooks).flatMap(([event, groups]) =>
    setting(`hooks.${event}`, groups),
  );
  // Any other hook that this lets run is as confined as the agent.
  return argv.toSpliced(argv.indexOf("exec") + 1, 0, "--dangerously-bypass-hook-trust", ...hooks);
}
