import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { serverFactory } from "../../mcp/server.ts";
import { onInterrupt } from "../signals.ts";
import { hasTerminal, note } from "./context.ts";

export default async function mcp({ allowPromote = false }: { allowPromote?: boolean }): Promise<void> {
  if (hasTerminal())
    note("Waiting for an MCP client on stdin. To register this with an agent: statebox integrate AGENT");
  const calls = new AbortController();
  const factory = await serverFactory({ cwd: process.cwd(), allowPromote, signal: calls.signal });
  const server = serveStdio(factory, { onerror: (error) => note(error.message) });
  const { promise: ended, resolve: end } = Promise.withResolvers<unknown>();
  process.stdin.once("end", end);
  // The calls that are under way end their commands and clean up, and the process ends after them.
  using _ = onInterrupt(end);
  await ended;
  calls.abort();
  await server.close();
}
