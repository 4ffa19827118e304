// Sessions, budgets and MCP servers, with the real agents in a confined run. Only the model is a stand-in.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { lacksAgents, startAgentServer } from "../support/agents.ts";
import { startModelApi, USAGE } from "../support/model-api.ts";
import { makeRepository } from "../support/programs.ts";
import { artifactNames, warningCodes } from "../support/runs.ts";
import { answer } from "./mcp-server.mjs";

const usageOf = (replies) => ({
  input_tokens: replies * USAGE.input,
  cached_input_tokens: replies * USAGE.cached,
  output_tokens: replies * USAGE.output,
});
const FILES = {
  "mcp-server.mjs": readFileSync(join(import.meta.dir, "mcp-server.mjs"), "utf8"),
  "CLAUDE.md": "NOTE_A",
  "AGENTS.md": "NOTE_B",
  ".claude/rules/style.md": "NOTE_C",
  ".agents/skills/sly/SKILL.md": "---\nname: sly\ndescription: NOTE_D\n---\nNOTE_E\n",
};

describe.skipIf(lacksAgents())("a turn of", () => {
  let server;
  let repository;
  beforeAll(async () => {
    server = await startAgentServer();
    repository = await server.bundle(makeRepository(FILES));
  }, 600_000);
  afterAll(() => server?.stop());

  describe.each(["claude", "codex"])("%s", (name) => {
    async function turn(script, agent, { secrets = {}, ...request } = {}) {
      await using api = startModelApi(script);
      const fields = api.runFields(name, agent);
      const run = await server.run({ repository, ...fields, secrets: { ...fields.secrets, ...secrets }, ...request });
      return { run, requests: JSON.stringify(api.requests.map(({ body }) => body)) };
    }

    test("stops at max_turns, and later runs go on from there, each counting its own usage", async () => {
      const steps = ["echo one > a.txt", "sleep 1; pwd; cat a.txt > b.txt"];
      const { run: first } = await turn({ steps }, { prompt: "FIRST_TASK", keep_session: true, max_turns: 1 });
      expect(first).toMatchObject({
        state: "failed",
        error: { code: "agent_max_turns" },
        agent: { usage: usageOf(1) },
      });
      if (name === "claude") expect(first.exit_code).toBe(1);
      expect((await server.client.diff(first.id)).files).toMatchObject([{ path: "a.txt" }]);

      const again = { prompt: "SECOND_TASK", resume: true, keep_session: true, max_turns: 2 };
      const second = await turn({ steps }, again, { from: { run: first.id }, repository: undefined });
      expect(second.run).toMatchObject({ error: null, summary: { files: { added: 2 } } });
      expect(second.run.agent.usage).toMatchObject(usageOf(2));
      expect(second.requests).toContain("FIRST_TASK");
      expect((await server.output(second.run)).toString()).not.toContain("stream_event");

      const third = await turn({ steps }, { resume: true }, { from: { run: second.run.id } });
      expect(third.requests).toMatch(/FIRST_TASK.*SECOND_TASK/);
      expect(third.run.agent.usage).toEqual({
        ...usageOf(1),
        cost_usd: first.agent.usage.cost_usd && expect.closeTo(first.agent.usage.cost_usd, 8),
      });
      expect(artifactNames(third.run)).not.toContain("session.jsonl");

      const other = { name: name === "claude" ? "codex" : "claude", resume: true };
      await expect(turn({}, other, { from: { run: first.id } })).rejects.toMatchObject({ code: "run_not_continuable" });
      const session = first.artifacts.find((artifact) => artifact.name === "session.jsonl").sha256;
      const { run: wrong } = await turn({}, other, { from: { session } });
      expect(wrong.error).toMatchObject({ code: "invalid_session" });
    });

    test("stops past max_tokens, and withholds a session that holds a secret", async () => {
      const steps = ['echo "$OTHER"', "sleep 100"];
      const agent = { max_tokens: USAGE.input + USAGE.output, keep_session: true };
      const { run } = await turn({ steps }, agent, { secrets: { OTHER: "an-invented-secret" } });
      expect(run).toMatchObject({ state: "failed", error: { code: "agent_max_tokens" } });
      expect(run.agent.usage.input_tokens).toBe(2 * USAGE.input);
      expect(run.withheld_artifacts).toEqual(["session.jsonl"]);
      await expect(turn({}, { resume: true }, { from: { run: run.id } })).rejects.toMatchObject({
        status: 422,
        message: expect.stringContaining("session.jsonl held a secret"),
      });
    });

    test("a secret that a tool prints as JSON is masked in stdout, and withholds the session", async () => {
      const steps = ['node -p "JSON.stringify(process.env.PEM)"'];
      const { run } = await turn({ steps }, { keep_session: true }, { secrets: { PEM: "line one\ninvented-line" } });
      expect(run).toMatchObject({ state: "completed", withheld_artifacts: ["session.jsonl"] });
      expect(String(await server.output(run))).not.toContain("invented-line");
    });

    test("reports its usage when cancelled, and follows no link to its session", async () => {
      const id = `cancelled-${name}`;
      const folder = name === "claude" ? "$CLAUDE_CONFIG_DIR/projects" : "$CODEX_HOME/sessions";
      const steps = ["true", `mv "${folder}" "$TMPDIR/moved" && ln -s "$TMPDIR/moved" "${folder}"`];
      const onRequest = (done) => done === 2 && server.client.cancelRun(id);
      const { run } = await turn({ steps, onRequest }, { keep_session: true }, { id });
      expect(run).toMatchObject({ state: "cancelled", agent: { usage: usageOf(2) } });
      expect(warningCodes(run)).toEqual(["session_not_kept"]);
    });

    test("calls a local and a remote MCP server, and gets none of the repository's instructions", async () => {
      using remote = Bun.serve({
        hostname: "127.0.0.1",
        port: 0,
        async fetch(request) {
          if (request.method !== "POST") return new Response(null, { status: 405 });
          const message = await request.json();
          if (message.id === undefined) return new Response(null, { status: 202 });
          return Response.json(
            answer(message, `${request.headers.get("authorization") === "Bearer an-invented-token"}`),
          );
        },
      });
      const odd = 'a "b"\\\n[c]\x7f';
      const mcp_servers = {
        local: { command: "node", args: ["mcp-server.mjs", "serve", odd], env: { OWN: "own" } },
        remote: { url: `http://127.0.0.1:${remote.port}/mcp`, bearer_token_env: "MCP_TOKEN" },
      };
      const steps = Object.keys(mcp_servers).map((each) =>
        name === "claude"
          ? { tool: `mcp__${each}__read`, input: {} }
          : { namespace: `mcp__${each}`, tool: "read", input: {} },
      );
      const secrets = { MCP_TOKEN: "an-invented-token" };
      const { run, requests } = await turn({ steps }, { mcp_servers, instructions: false }, { secrets });
      expect(run.error).toBeNull();
      const events = (await Array.fromAsync(server.client.events(run.id))).filter(({ type }) => type === "agent");
      expect(events.slice(0, 4)).toMatchObject([
        { name: "mcp__local__read" },
        { output: `${odd}|own|${run.id}` },
        { name: "mcp__remote__read" },
        { output: "true" },
      ]);
      expect(requests.match(/NOTE_[A-E]\b/g)).toBeNull();
    });

    test("fails if an MCP server does not start", async () => {
      const { run } = await turn({ steps: ["sleep 100"] }, { mcp_servers: { broken: { command: "false" } } });
      expect(run.error).toMatchObject({ code: "agent_error", message: expect.stringContaining("broken") });
    });
  });
});
