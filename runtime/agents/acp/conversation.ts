// One prompt over the Agent Client Protocol. We offer no file system or terminal, so the agent uses
// its own, and we grant every permission: the sandbox is the boundary, and nobody is there to ask.
import * as acp from "@agentclientprotocol/sdk";
import { TasukuError } from "../../protocol/errors.ts";
import { VERSION } from "../../protocol/version.ts";
import type { AcpJob } from "./launch.ts";

export function converse(
  job: AcpJob,
  toAgent: WritableStream<Uint8Array>,
  fromAgent: ReadableStream<Uint8Array>,
  onUpdate: (update: acp.SessionUpdate) => void,
): Promise<acp.PromptResponse> {
  return acp
    .client()
    .onNotification("session/update", ({ params }) => onUpdate(params.update))
    .onRequest("session/request_permission", ({ params: { toolCall, options } }) => {
      // Some agents name a tool call here and nowhere else. It starts once it is allowed.
      onUpdate({ ...toolCall, sessionUpdate: "tool_call_update", status: "in_progress" });
      const allow = ["allow_once", "allow_always"].flatMap((wanted) =>
        options.filter(({ kind }) => kind === wanted),
      )[0];
      return { outcome: allow ? { outcome: "selected", optionId: allow.optionId } : { outcome: "cancelled" } };
    })
    .connectWith(acp.ndJsonStream(toAgent, fromAgent), async (agent) => {
      const { protocolVersion, agentCapabilities } = await agent.request("initialize", {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientCapabilities: {},
        clientInfo: { name: "tasuku-runtime", version: VERSION },
      });
      if (protocolVersion !== acp.PROTOCOL_VERSION) {
        throw unsupported(`speaks version ${protocolVersion} of the protocol, not ${acp.PROTOCOL_VERSION}`);
      }
      const mcpServers = describeServers(job, agentCapabilities?.mcpCapabilities?.http === true);
      const { sessionId, configOptions } = await agent.request("session/new", { cwd: process.cwd(), mcpServers });
      if (job.model) {
        const option = configOptions?.find(({ category }) => category === "model");
        if (!option) throw unsupported("offers no choice of model, so choose one in its command");
        await agent.request("session/set_config_option", { sessionId, configId: option.id, value: job.model });
      }
      return agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: job.prompt }] });
    });
}

function unsupported(reason: string): TasukuError {
  return new TasukuError("agent_error", `The agent ${reason}.`);
}

function describeServers({ mcp_servers = {} }: AcpJob, speaksHttp: boolean): acp.McpServer[] {
  return Object.entries(mcp_servers).map(([name, { command = "", args = [], env, url, bearer_token_env }]) => {
    if (url === undefined) {
      const variables = Object.entries({ ...process.env, ...env }).map(([key, value = ""]) => ({ name: key, value }));
      // The protocol asks for an absolute path.
      const program = Bun.which(command);
      if (!program) throw new TasukuError("agent_error", `The MCP server ${name} has no program "${command}".`);
      return { name, command: program, args, env: variables };
    }
    if (!speaksHttp) throw unsupported(`can't reach an MCP server by URL, as ${name} needs`);
    const token = bearer_token_env && process.env[bearer_token_env];
    return { type: "http", name, url, headers: token ? [{ name: "Authorization", value: `Bearer ${token}` }] : [] };
  });
}
