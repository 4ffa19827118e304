import { expect, test } from "bun:test";
import { join } from "node:path";
import { Command } from "commander";
import { requestFromFlags } from "../../../runtime/cli/remote/request.ts";
import { addRequestFlags } from "../../../runtime/cli/remote/request-flags.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";

const parse = (args, command = []) =>
  requestFromFlags(command, addRequestFlags(new Command()).parse(args, { from: "user" }).opts());
const fileWith = (text) => join(writeFiles(scratch(), { "mcp.json": text }), "mcp.json");

test("each option of an agent has its flag", async () => {
  const mcpServers = { docs: { command: "node", args: ["docs.js"] } };
  const file = fileWith(`\ufeff${JSON.stringify({ mcpServers }, null, 2).replaceAll("\n", "\r\n")}`);
  const flags = "--agent codex --prompt Go --keep-session --resume --max-turns 3 --max-tokens 900 --no-instructions";
  expect((await parse([...flags.split(" "), "--mcp-config", file])).agent).toEqual({
    ...{ name: "codex", prompt: "Go", keep_session: true, resume: true, max_turns: 3, max_tokens: 900 },
    ...{ instructions: false, mcp_servers: mcpServers },
  });
  const { agent } = await parse(["--agent", "acp", "--prompt", "Go", "--agent-command", "opencode acp"]);
  expect(agent).toEqual({ name: "acp", prompt: "Go", command: ["sh", "-c", "opencode acp"] });
});

test("an option without an agent, and a file without servers, are refused", async () => {
  await expect(parse(["--no-instructions"], ["true"])).rejects.toThrow("--no-instructions needs --agent");
  const args = ["--agent", "claude", "--prompt", "Go", "--mcp-config", fileWith("null")];
  await expect(parse(args)).rejects.toThrow('has no "mcpServers"');
});
