// An MCP server with one tool, which says what the server was started with. Tests put it in a repository.
import { createInterface } from "node:readline";

export function answer({ id, method, params }, text) {
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "notes", version: "1" },
    },
    "tools/list": { tools: [{ name: "read", description: "Reads the note", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text }] },
  }[method];
  return { jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "No such method" } }) };
}

if (process.argv[2] === "serve") {
  const text = [process.argv[3], process.env.OWN, process.env.SANDBOX_ID].join("|");
  for await (const line of createInterface({ input: process.stdin })) {
    const message = JSON.parse(line);
    if (message.id !== undefined) console.log(JSON.stringify(answer(message, text)));
  }
}
