// `agent run --local` with the real Claude Code and Codex. Only the model is a stand-in.
import { beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathWithAgents, signIn } from "../../support/local-agents.ts";
import { startModelApi, USAGE } from "../../support/model-api.ts";
import { makeRepository } from "../../support/programs.ts";
import { sql as inFork } from "../../support/runs.ts";
import { eventually, isLinux, lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, appAt, column, columnsOf, makeApp, read } from "../../support/statebox.ts";

const MIGRATE = `echo '${ADD_AGE}' > migrations/002_age.sql && statebox migrate`;
const COMMIT = "echo two > app.txt && git commit -qam Two";
const RENAME = inFork("UPDATE users SET name = upper(name)");
const sent = (api) => JSON.stringify(api.requests.at(-1).body);

describe.skipIf(lacks(isLinux && Bun.which("node"), "Node, on Linux"))("a local agent", () => {
  beforeAll(() => void pathWithAgents(""), 600_000);

  test.each(["claude", "codex"])("%s has a checkpoint for each step, and a second turn resumes it", async (name) => {
    const steps = [{ say: "Starting.", command: MIGRATE }, "echo $HIDDEN; exit 3", COMMIT, RENAME];
    await using api = startModelApi({ steps, text: "Users have an age." });
    const app = makeApp();
    signIn(app, api, { env: { DATABASE_URL: app.db } });
    app.env.HIDDEN = "an-invented-secret";
    await app.json("integrate", name);
    const before = app.state();
    const flags = ["--local", "--name", "age", "--agent", name, "--secret", "HIDDEN"];
    const first = await app.run("agent", "run", ...flags, "--prompt", "Add an age");
    expect([first.code, first.stdout], first.stderr).toEqual([0, "Starting.\nUsers have an age.\n"]);
    expect(first.stderr).toMatch(/→ shell echo two > app.txt.*\n←\n● checkpoint \d: 1 file\n→ shell bun/);
    expect(first.stderr).toContain("✗ Exit code 3");
    expect(app.state()).toEqual(before);

    const checkpoints = await app.json("log", "age");
    expect(checkpoints.map(({ message }) => message).slice(-3)).toEqual([
      COMMIT,
      expect.stringContaining("upper(name)"),
      `${name}: Add an age`,
    ]);
    expect(checkpoints.map(({ message }) => message).slice(0, -3)).toEqual(["Before migrate", "migrate"]);
    const shown = await app.json("show", "age");
    const usage = { input_tokens: 5 * USAGE.input, output_tokens: 5 * USAGE.output };
    expect(shown).toMatchObject({ state: "completed", origin: "local", agent: { text: "Users have an age." }, usage });
    expect(read(shown.artifacts["turn-1.log"])).toContain(`→ shell ${COMMIT}`);
    expect(app.git("log", "--format=%s", "main..statebox/age")).toBe("Work of sandbox age\nTwo");

    writeFiles(shown.project_path, { "by-hand.txt": "edited here\n" });
    steps.push("cat by-hand.txt > seen.txt; echo $HIDDEN");
    const second = await app.run("agent", "run", "--continue", "age", "--secret", "HIDDEN", "--prompt", "Now look");
    expect([second.code, second.stderr], second.stderr).toEqual([0, expect.stringContaining("← ***\n")]);
    expect(sent(api)).toMatch(/Add an age.*Users have an age\..*Now look/s);
    expect(read(shown.project_path, "seen.txt")).toBe("edited here\n");
    const { turns, usage: total } = await app.json("show", "age");
    expect([turns[1].agent.usage.input_tokens, total.input_tokens]).toEqual([2 * USAGE.input, 7 * USAGE.input]);
    expect(turns[1].checkpoint).toBeGreaterThan(turns[0].checkpoint);
    const text = (await app.run("show", "age")).stdout;
    expect(text).toMatch(/2\. completed in .*: Now look\n.*700 tokens in.*says:\nUsers have an age\.\n$/s);
    expect(readdirSync(join(app.env.HOME, ".codex")).filter((file) => file.startsWith("statebox"))).toEqual([]);

    await app.json("promote", "age", "--yes", "--data");
    expect([columnsOf(app.db, "users").at(-1), column(app.db, "SELECT name FROM users")]).toEqual([
      "age",
      ["ADA", "BO"],
    ]);
  });

  test.each(["claude", "codex"])("%s gets --env in place of a sandbox's variable, as a command does", async (name) => {
    await using api = startModelApi({ steps: ["echo $MODE $PORT $KEPT > seen.txt"] });
    const app = signIn(makeApp({ config: "variables: {MODE: configured, KEPT: kept}\n" }), api);
    const flags = ["--local", "--env", "MODE=flag", "--env", "PORT=1234"];
    const { project_path } = await app.json("agent", "run", ...flags, "--agent", name, "--prompt", "Go");
    expect(read(project_path, "seen.txt")).toBe("flag 1234 kept\n");
  });

  test("the agent's own guards stay on", async () => {
    const app = makeApp();
    const outside = join(app.root, "outside.txt");
    const run = async (name, steps, ...flags) => {
      await using api = startModelApi({ steps });
      signIn(app, api, { permissions: { deny: ["Bash(rm:*)"] } });
      const { project_path } = await app.json("agent", "run", "--local", "--agent", name, "--prompt", "Go", ...flags);
      return ["app.txt", "made"].filter((file) => existsSync(join(project_path, file)));
    };
    const make = `bun -e 'Bun.write("made", "")'`;
    const write = { tool: "Write", input: { file_path: outside, content: "x" } };
    expect(await run("claude", ["rm app.txt", write, make])).toEqual(["app.txt", "made"]);
    expect(await run("claude", [make], "--permissions", "settings")).toEqual(["app.txt"]);
    expect(await run("codex", [`touch ${outside}; ${make}`])).toEqual(["app.txt", "made"]);
    expect(existsSync(outside)).toBe(false);
    await run("codex", [`touch ${outside}`], "--permissions", "all");
    expect(existsSync(outside)).toBe(true);
  });

  test.each(["claude", "codex"])("%s takes a model API, a budget and no instructions from flags", async (name) => {
    await using unused = startModelApi();
    await using api = startModelApi({ steps: ["echo 1 > one", "sleep 30", "echo 3 > three"] });
    const app = signIn(makeApp({ files: { "AGENTS.md": "Say bananas.", "CLAUDE.md": "Say bananas." } }), unused, {
      apiKeyHelper: undefined,
    });
    const { agent, secrets } = api.runFields(name);
    Object.assign(app.env, secrets);
    const flags = ["--base-url", agent.base_url, "--max-tokens", "150", "--no-instructions", "--model", "invented"];
    const result = await app.run("agent", "run", "--json", "--local", "--agent", name, "--prompt", "Go", ...flags);
    const view = JSON.parse(result.stdout);
    expect([result.code, view.agent.error], result.stderr).toEqual([1, expect.stringContaining("150 tokens")]);
    expect(["one", "three"].filter((file) => existsSync(join(view.project_path, file)))).toEqual(["one"]);
    expect([unused.requests, api.requests[0].body.model, sent(api).includes("bananas")]).toEqual([
      [],
      "invented",
      false,
    ]);
  });

  test.each(["claude", "codex"])("%s takes MCP servers and a schema, in a package of a monorepo", async (name) => {
    const note = name === "claude" ? { tool: "mcp__notes__read" } : { namespace: "mcp__notes", tool: "read" };
    const steps = [{ ...note, input: {} }, "pwd > ../web/from.txt"];
    await using api = startModelApi({ steps, structured: { ok: true } });
    const top = makeRepository({ "api/statebox.yml": "database: {path: dev.db}\n", "web/from.txt": "" });
    const app = signIn(appAt(join(top, "api")), api);
    const notes = { command: "node", args: [join(import.meta.dir, "../../agents/mcp-server.mjs"), "serve", "hello"] };
    const schema = { type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"] };
    writeFiles(app.root, { "m.json": JSON.stringify({ mcpServers: { notes } }), "s.json": JSON.stringify(schema) });
    const flags = ["--local", "--name", "x", "--mcp-config", "m.json", "--output-schema", "s.json"];
    const view = await app.json("agent", "run", ...flags, "--agent", name, "--prompt", "Go");
    expect([view.agent.structured_output, read(view.worktree_path, "web/from.txt")]).toEqual([
      { ok: true },
      `${view.project_path}\n`,
    ]);
    expect(read(view.artifacts["turn-1.log"])).toMatch(/← hello\|\|x\n.*● checkpoint 1: 1 file/s);
  });

  test("Ctrl-C ends the agent and its command, and keeps the work, the usage and the conversation", async () => {
    const pidFile = join(scratch(), "pid");
    await using api = startModelApi({ steps: ["echo 1 > one", `echo $$ > ${pidFile}; exec sleep 600`] });
    const app = signIn(makeApp(), api);
    const child = app.start(["agent", "run", "--local", "--name", "x", "--agent", "claude", "--prompt", "Go"]);
    await eventually(() => existsSync(pidFile) && read(pidFile) !== "");
    expect((await app.run("agent", "run", "--continue", "x", "--", "true")).stderr).toContain(
      "in the middle of a turn",
    );
    child.kill("SIGINT");
    expect([await child.exited, await child.stderr.text()]).toEqual([130, expect.not.stringContaining("warning")]);
    await eventually(() => !existsSync(`/proc/${read(pidFile).trim()}/fd/0`));
    expect(await app.json("show", "x")).toMatchObject({
      outcome: "cancelled",
      usage: { input_tokens: 2 * USAGE.input },
    });
    expect((await app.json("diff", "x")).files).toMatchObject([{ path: "one" }]);
  });
});

test("what a local run can't honour is refused before a sandbox is made", async () => {
  const app = makeApp();
  app.env.PATH = `${app.env.PATH.split(":")[0]}:/usr/bin:/bin`;
  const refusals = {
    "--egress and --allow need --confine": ["--local", "--egress", "none", "--", "true"],
    "--permissions needs --local": ["--permissions", "all", "--agent", "claude", "--prompt", "Go"],
    "--permissions needs --agent": ["--permissions", "all", "--", "true"],
    "DATABASE_URL is set by the sandbox": ["--local", "--env", "DATABASE_URL=dev.db", "--", "true"],
    "codex is not on the PATH": ["--local", "--agent", "codex", "--prompt", "Go", "--env", `PATH=${scratch()}`],
    "--resume needs --continue": ["--local", "--agent", "codex", "--prompt", "Go", "--resume"],
    "--attempts takes a number from 1 to 32": ["--attempts", "2.5", "--", "true"],
    "There is no sandbox nope": ["--continue", "nope", "--", "true"],
  };
  for (const [message, args] of Object.entries(refusals)) {
    const { code, stderr } = await app.run("agent", "run", ...args);
    expect([code > 1, stderr]).toEqual([true, expect.stringContaining(message)]);
  }
  expect(await app.json("list")).toEqual([]);
});
