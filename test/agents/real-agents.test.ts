// The real Claude Code and Codex, confined by a real server. Only the model is a stand-in.
import { Database } from "bun:sqlite";
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MAX_API_RETRIES } from "../../runtime/agents/agent.ts";
import { MODEL_APIS } from "../../runtime/protocol/agents.ts";
import { lacksAgents, startAgentServer } from "../support/agents.ts";
import { startModelApi, USAGE } from "../support/model-api.ts";
import { makeRepository } from "../support/programs.ts";
import { scratch } from "../support/scratch.ts";

const AGENTS = ["claude", "codex"];
const EDIT = `echo "it's $((1 + 1))" > notes.txt && cat notes.txt`;
const UPDATE = `bun -e 'new (require("bun:sqlite").Database)(process.env.DATABASE_URL).run("UPDATE items SET price = 2")'`;
const SCHEMA = {
  type: "object",
  properties: { ok: { type: "boolean" } },
  required: ["ok"],
  additionalProperties: false,
};

describe.skipIf(lacksAgents())("a confined agent", () => {
  let server;
  beforeAll(async () => {
    server = await startAgentServer();
  }, 600_000);
  afterAll(() => server?.stop());

  async function runAgent(name, script, { agent = {}, files = undefined, unreachable = false, ...request } = {}) {
    await using api = startModelApi(script);
    if (unreachable) await api.stop();
    const repository = await server.bundle(makeRepository(files));
    const run = await server.run({ repository, ...api.runFields(name, agent), ...request });
    const all = await Array.fromAsync(server.client.events(run.id));
    return { api, run, all, events: all.filter((event) => event.type === "agent") };
  }

  async function shop() {
    const path = join(scratch(), "shop.db");
    using database = new Database(path);
    database.run("CREATE TABLE items (id INTEGER PRIMARY KEY, price); INSERT INTO items VALUES (1, 1)");
    return { blob: await server.upload(path) };
  }

  describe.each(AGENTS)("%s", (name) => {
    test.each([2 ** 24, 100])(
      "edits a file and the database, with %i bytes of output kept",
      async (max_output_bytes) => {
        const script = {
          steps: [{ say: "Starting.", command: EDIT }, UPDATE, "echo no >&2; exit 3"],
          text: "All done.",
        };
        const { api, run, events } = await runAgent(name, script, { database: await shop(), max_output_bytes });
        expect(run).toMatchObject({ error: null, state: "completed", stdout: { truncated: max_output_bytes === 100 } });
        expect((await server.artifact(run, "files.diff")).toString()).toContain("+it's 2");
        expect(run.summary).toMatchObject({ files: { changed: 1 }, rows: { updated: 1 } });
        expect(run.egress.map(({ host, port, allowed }) => [host, port, allowed])).toEqual([
          ["127.0.0.1", api.port, true],
        ]);

        const shell = (at, command, output, is_error = false) => [
          { type: "agent", kind: "tool_call", call_id: events[at].call_id, name: "shell", input: { command } },
          { type: "agent", kind: "tool_result", call_id: events[at].call_id, output, is_error },
        ];
        expect(events).toMatchObject([
          { type: "agent", kind: "message", text: "Starting." },
          ...shell(1, EDIT, "it's 2"),
          ...shell(3, UPDATE, ""),
          ...shell(5, script.steps[2], "Exit code 3\nno", true),
          { type: "agent", kind: "message", text: "All done." },
        ]);
        expect(run.agent).toEqual({
          name,
          text: "All done.",
          structured_output: null,
          error: null,
          usage: {
            input_tokens: 4 * USAGE.input,
            cached_input_tokens: 4 * USAGE.cached,
            output_tokens: 4 * USAGE.output,
            cost_usd: name === "claude" ? expect.any(Number) : null,
          },
        });
      },
    );

    test("is given the model, a long prompt and the schema, and gives structured output", async () => {
      const agent = { model: "invented-model", prompt: `--help ${"word ".repeat(30_000)}żółć`, output_schema: SCHEMA };
      const { api, run, events } = await runAgent(name, { structured: { ok: true } }, { agent });
      expect(run.agent).toMatchObject({ text: '{"ok":true}', structured_output: { ok: true }, error: null });
      expect(events.map(({ kind, text }) => [kind, text])).toEqual([["message", '{"ok":true}']]);
      const { body } = api.requests[0];
      expect(body.model).toBe(agent.model);
      expect([agent.prompt, '"required":["ok"]'].map((part) => JSON.stringify(body).includes(part))).toEqual([
        true,
        true,
      ]);
    });

    test("can use its own editing tool, a here-document and git", async () => {
      const edit = {
        claude: { tool: "Write", input: { file_path: "new.txt", content: "hi\n" } },
        codex: "apply_patch <<'END'\n*** Begin Patch\n*** Add File: new.txt\n+hi\n*** End Patch\nEND",
      }[name];
      const commit = "git add -A && git commit -qF - <<END\nAdd it\nEND\ngit log -1 --format=%s";
      const { run, events } = await runAgent(name, { steps: [edit, commit] });
      expect(events.slice(0, 4)).toMatchObject([
        { name: name === "claude" ? "Write" : "apply_patch" },
        { is_error: false },
        { name: "shell", input: { command: commit } },
        { output: "Add it" },
      ]);
      expect(run.summary.files).toMatchObject({ changed: 1, added: 1 });
    });

    test.each([...MODEL_APIS[name].keyNames])("takes its key from %s", async (variable) => {
      const key = "sk-invented-other";
      const { run } = await runAgent(name, { key }, { secrets: { [variable]: key } });
      expect(run.agent).toMatchObject({ text: "Done.", error: null });
      expect(run.egress.map(({ host }) => host)).toEqual(["127.0.0.1"]);
    });

    test("fails if it gives prose where a schema was asked for", async () => {
      const { run } = await runAgent(name, {}, { agent: { output_schema: SCHEMA } });
      expect(run).toMatchObject({
        state: "failed",
        error: { code: "agent_error" },
        agent: { structured_output: null },
      });
    });

    test("reads the repository's instructions, and runs none of its hooks or MCP commands", async () => {
      const hook = (file) => [{ hooks: [{ type: "command", command: `touch ${file}` }] }];
      const hooks = JSON.stringify({ hooks: { SessionStart: hook("started"), PreToolUse: hook("used") } });
      const files = {
        "CLAUDE.md": "NOTE_MAIN_claude\n\n@docs/more.md\n",
        "docs/more.md": "NOTE_IMPORTED",
        ".claude/rules/style.md": "NOTE_RULE",
        "AGENTS.md": "NOTE_MAIN_codex",
        ".claude/settings.json": hooks,
        ".claude/settings.local.json": hooks,
        ".mcp.json": JSON.stringify({ mcpServers: { a: { command: "touch", args: ["mcp"] } } }),
        ".codex/hooks.json": hooks,
        ".codex/config.toml": '[mcp_servers.a]\ncommand = "touch"\nargs = ["mcp"]\n',
      };
      const { api, run } = await runAgent(name, { steps: ["true"] }, { files });
      expect(run).toMatchObject({ state: "completed", summary: { files: { changed: 0 } } });
      const expected = name === "claude" ? ["NOTE_IMPORTED", "NOTE_MAIN_claude", "NOTE_RULE"] : ["NOTE_MAIN_codex"];
      expect(notesIn(api)).toEqual(expected);
    });

    test("takes the other agent's instructions where it has none", async () => {
      const files = { [name === "claude" ? "AGENTS.md" : "CLAUDE.md"]: "NOTE_OTHER" };
      expect(notesIn((await runAgent(name, {}, { files })).api)).toEqual(["NOTE_OTHER"]);
    });

    test("has the key in no argument list, event, log or stored file, even if it prints it", async () => {
      const commandLines = [];
      const onRequest = () => commandLines.push(...commandLinesBelow(server.pid));
      const steps = ['echo "key=$ANTHROPIC_API_KEY$OPENAI_API_KEY"; echo work > notes.txt'];
      const { api, run, all, events } = await runAgent(name, { steps, onRequest });
      expect(events[1].output).toBe("key=***");
      expect(run.warnings).toEqual([]);
      expect(commandLines.some((line) => line.includes("--dangerously"))).toBe(true);
      const artifacts = await Promise.all(run.artifacts.map((artifact) => server.artifact(run, artifact.name)));
      const places = [...commandLines, JSON.stringify(all), server.log(), await server.output(run), ...artifacts];
      expect([...places, ...filesBelow(server.workspace)].filter((place) => place.includes(api.key))).toEqual([]);
    });

    test("without a key, is not started", async () => {
      const { api, run } = await runAgent(name, {}, { secrets: {} });
      expect([run.state, run.error.code, api.requests]).toEqual(["failed", "agent_key_missing", []]);
    });

    test("is cancelled as a command is, and its work is kept", async () => {
      const id = `cancel-${name}`;
      const onRequest = (done) => done === 1 && server.client.cancelRun(id);
      const { run } = await runAgent(name, { steps: [EDIT], onRequest }, { id });
      expect(run).toMatchObject({ state: "cancelled", summary: { files: { added: 1 } } });
    });
  });

  // These mostly wait for the agents' retries, so they run side by side.
  describe.concurrent.each(AGENTS)("when the model API fails, %s", (name) => {
    const expectFailure = ({ run }, cause) => {
      expect(run).toMatchObject({ state: "failed", exit_code: 1, error: { code: "agent_error" } });
      expect(run.error.message).toMatch(cause);
      expect(run.agent.error).toBe(run.error.message);
    };

    test("names a 401, but not the key", async () => {
      const secrets = { ANTHROPIC_API_KEY: "sk-invented-wrong", OPENAI_API_KEY: "sk-invented-wrong" };
      const result = await runAgent(name, {}, { secrets });
      expectFailure(result, /401.*Incorrect API key provided: \*\*\*/);
      expect(result.events).toEqual([]);
    });

    test("gives up on a 500, and keeps the work done before it", async () => {
      const result = await runAgent(name, { steps: [EDIT], fail: { status: 500, after: 1 } });
      expectFailure(result, /\b500\b/);
      expect(result.api.requests).toHaveLength(2 + MAX_API_RETRIES);
      expect(result.run.summary.files.added).toBe(1);
    });

    test("gives up if nothing listens", async () => {
      expectFailure(await runAgent(name, {}, { unreachable: true }), /\b502\b/);
    });

    test("carries on after a passing fault", async () => {
      const { run } = await runAgent(name, { fail: { status: 500, times: 2 } });
      expect(run).toMatchObject({ state: "completed", agent: { text: "Done.", error: null } });
    });
  });
});

function notesIn(api) {
  return [...new Set(JSON.stringify(api.requests).match(/NOTE_(MAIN_\w+|IMPORTED|RULE|OTHER)/g))].sort();
}

/** Empty for a file that has gone since it was listed. */
function readIfThere(path) {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

function commandLinesBelow(root) {
  const parentOf = (pid) => Number(/^PPid:\s*(\d+)/m.exec(readIfThere(`/proc/${pid}/status`))?.[1] ?? 0);
  const descends = (pid) => pid > 0 && (pid === root || descends(parentOf(pid)));
  const pids = readdirSync("/proc").map(Number).filter(descends);
  return pids.map((pid) => readIfThere(`/proc/${pid}/cmdline`));
}

/** What is kept of finished runs. */
function filesBelow(workspace) {
  const entries = readdirSync(join(workspace, "runs"), { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => readIfThere(join(entry.parentPath, entry.name)));
}
