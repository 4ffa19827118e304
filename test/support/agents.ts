import { dirname, join } from "node:path";
import { canConfine } from "./confined.ts";
import { cleanEnv } from "./programs.ts";
import { lacks } from "./scratch.ts";
import { startServer } from "./server.ts";
import { installTools } from "./tools.ts";

export const lacksAgents = () => lacks(canConfine && Bun.which("node"), "Node, and a Linux that can confine runs");

/** A PATH with the real agents on it. */
export function agentPath() {
  const tools = join(installTools("test/agents"), "node_modules");
  return [join(tools, ".bin"), dirname(Bun.which("node")), cleanEnv().PATH].join(":");
}

/** A server that confines its runs, has the real agents, and lets them reach a model on loopback. */
export function startAgentServer() {
  const settings = { ISOLATION: "enforce", EGRESS_PRIVATE: "127.0.0.1/32", MAX_RUNS: 32 };
  return startServer(settings, { env: { PATH: agentPath() } });
}

/** The fields of a request that runs OpenCode over ACP against the model stand-in. It asks before each command. */
export function openCodeFields(api, { url = api.url, ...agent } = {}) {
  const provider = { anthropic: { options: { baseURL: `${url}/v1` } } };
  const config = { model: "anthropic/claude-sonnet-4-5", permission: { bash: "ask" }, provider };
  const switches = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"];
  return {
    agent: { name: "acp", command: ["opencode", "acp"], prompt: "Do the task.", base_url: url, ...agent },
    secrets: { ANTHROPIC_API_KEY: api.key },
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      ...Object.fromEntries(switches.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
    },
  };
}

/** A step of the model stand-in that calls OpenCode's shell tool. */
export const openCodeShell = (command, say = undefined) => ({
  say,
  tool: "bash",
  input: { command, description: "A step" },
});

/** An ACP agent in a few lines. `onPrompt` is code that has `say(text)` and `end(stopReason)`. */
export function scriptedAcpAgent(onPrompt) {
  const script = `const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
    require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, method } = JSON.parse(line);
      const update = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
      const say = (text) => send({ method: "session/update", params: { sessionId: "s", update: update(text) } });
      const end = (stopReason) => send({ id, result: { stopReason } });
      if (method === "initialize") send({ id, result: { protocolVersion: 1 } });
      else if (method === "session/new") send({ id, result: { sessionId: "s" } });
      else { ${onPrompt} }
    });`;
  return { name: "acp", prompt: "Go", command: ["bun", "-e", script] };
}
