// The acp agent: the real OpenCode, confined, against the model stand-in, and agents that misbehave.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { decodeRunRequest } from "../../runtime/protocol/request-rules.ts";
import { lacksAgents, openCodeFields, openCodeShell, scriptedAcpAgent, startAgentServer } from "../support/agents.ts";
import { startModelApi, USAGE } from "../support/model-api.ts";
import { makeRepository } from "../support/programs.ts";
import { printed } from "../support/runs.ts";

describe.skipIf(lacksAgents())("an acp agent", () => {
  let server;
  beforeAll(async () => {
    server = await startAgentServer();
  }, 600_000);
  afterAll(() => server?.stop());

  test("OpenCode takes a model and an MCP server, and gives the same events and result as the others", async () => {
    const [edit, failing] = ['echo work > notes.txt; echo "$ANTHROPIC_API_KEY"', "echo no; exit 3"];
    const steps = [openCodeShell(edit, "Starting."), openCodeShell(failing), { tool: "notes_read", input: {} }];
    await using api = startModelApi({ steps, text: "All done." });
    const files = { "mcp-server.mjs": readFileSync(join(import.meta.dir, "mcp-server.mjs"), "utf8") };
    const mcp_servers = { notes: { command: "node", args: ["mcp-server.mjs", "serve", "a"], env: { OWN: "b" } } };
    const run = await server.run({
      repository: await server.bundle(makeRepository(files)),
      ...openCodeFields(api, { mcp_servers, model: "anthropic/claude-haiku-4-5" }),
    });
    expect(run).toMatchObject({ error: null, state: "completed", summary: { files: { added: 1 } } });
    expect(run.agent).toMatchObject({ name: "acp", text: "All done.", usage: { cached_input_tokens: USAGE.cached } });
    expect(run.agent.usage).toMatchObject({ input_tokens: USAGE.input, cost_usd: expect.any(Number) });
    expect(api.requests.at(-1).body.model).toBe("claude-haiku-4-5");
    const events = (await Array.fromAsync(server.client.events(run.id))).filter(({ type }) => type === "agent");
    expect(events).toMatchObject([
      { kind: "message", text: "Starting." },
      { kind: "tool_call", call_id: "call_0", name: "shell", input: { command: edit } },
      { kind: "tool_result", call_id: "call_0", output: "***", is_error: false },
      { kind: "tool_call", name: "shell", input: { command: failing } },
      { kind: "tool_result", output: "Exit code 3\nno", is_error: true },
      { kind: "tool_call", name: "notes_read" },
      { kind: "tool_result", output: `a|b|${run.id}` },
      { kind: "message", text: "All done." },
    ]);
  });

  test("a secret that arrives in pieces is masked, and a cancelled agent's last words are kept", async () => {
    const agent = scriptedAcpAgent(
      'for (const letter of process.env.KEY) say(letter); setTimeout(() => console.error("said"), 200)',
    );
    const started = await server.start({ agent, secrets: { KEY: "an-invented-key" } });
    for await (const event of server.client.events(started.id)) if (event.stream === "stderr") break;
    const run = await server.client.cancelRun(started.id);
    expect(run).toMatchObject({ state: "cancelled", agent: { text: "***" } });
    expect(await printed(server, run, '"text":"***"')).not.toContain("invented");
  });

  test.concurrent.each([
    [{ name: "acp", prompt: "Go", command: ["no-such-agent"] }, /no-such-agent/],
    [{ name: "acp", prompt: "Go", command: ["sh", "-c", "echo Usage; exit 2"] }, /status 2 before/],
    [scriptedAcpAgent('end("refusal")'), /stopped early.*refusal/],
    [scriptedAcpAgent('send({ id, error: { code: -32000, message: "Sign in first" } })'), /Sign in first/],
    [{ ...scriptedAcpAgent('end("end_turn")'), model: "any" }, /no choice of model/],
    [{ ...scriptedAcpAgent('end("end_turn")'), mcp_servers: { a: { url: "https://example.com/mcp" } } }, /by URL/],
  ])("fails with the cause: %#", async (agent, cause) => {
    const { state, error } = await server.run({ agent });
    expect([state, error]).toEqual(["failed", { code: "agent_error", message: expect.stringMatching(cause) }]);
  });
});

test("an option that an agent can't honour is refused", () => {
  const acp = { name: "acp", command: ["opencode", "acp"] };
  const server = (a) => ({ name: "codex", mcp_servers: { a } });
  for (const [agent, path] of [
    [{ name: "acp" }, "command"],
    [{ ...acp, name: "claude" }, "command"],
    [{ ...acp, max_turns: 1 }, "max_turns"],
    [{ ...acp, max_tokens: 1 }, "max_tokens"],
    [{ ...acp, keep_session: true }, "keep_session"],
    [{ ...acp, instructions: false }, "instructions"],
    [{ ...acp, output_schema: {} }, "output_schema"],
    [{ name: "claude", max_turns: 0 }, "max_turns"],
    [server({}), "mcp_servers/a"],
    [server({ url: "https://user:word@example.com" }), "mcp_servers/a/url"],
    [server({ url: "https://example.com", args: [] }), "mcp_servers/a/args"],
    [server({ url: "https://example.com", bearer_token_env: "ABSENT" }), "mcp_servers/a/bearer_token_env"],
  ]) {
    expect(() => decodeRunRequest({ agent: { prompt: "Go", ...agent } })).toThrow(`valid. /agent/${path}: `);
  }
  const defaults = { agent: { ...acp, prompt: "Go", keep_session: false, instructions: true } };
  expect(decodeRunRequest(defaults)).toBe(defaults);
});
