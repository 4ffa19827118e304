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
