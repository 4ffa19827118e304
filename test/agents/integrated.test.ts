// The real Claude Code and Codex, started by the user after `statebox integrate`. Only the model is a stand-in.
import { beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { startModelApi } from "../support/model-api.ts";
import { exec } from "../support/programs.ts";
import { isLinux, lacks, scratch, writeFiles } from "../support/scratch.ts";
import { ADD_AGE, column, columnsOf, makeApp, sql } from "../support/statebox.ts";
import { installTools } from "../support/tools.ts";

const runSql = (sql) => `bun -e 'new (require("bun:sqlite").Database)(process.env.DATABASE_URL).run("${sql}")'`;
const WHICH = 'echo "database=$DATABASE_URL"';
const inFolder = (workdir, cmd) => ({ tool: "exec_command", input: { cmd, workdir, yield_time_ms: 30_000 } });
const mcp = (name, input = {}) => ({ tool: `mcp__statebox__${name}`, input });

describe.skipIf(lacks(Bun.which("node"), "Node"))("an integrated agent", () => {
  let tools;
  beforeAll(() => {
    tools = join(installTools("test/agents"), "node_modules", ".bin");
  }, 600_000);

  /** The user's shell names the real database, as it does with direnv. */
  async function start(app, argv, api, { cwd = app.root, env = {} }) {
    const PATH = [tools, dirname(Bun.which("node")), app.env.PATH].join(":");
    const result = await exec(argv, { cwd, env: { ...app.env, PATH, DATABASE_URL: app.db, ...env } });
    expect(result.code, result.stdout + result.stderr).toBe(0);
    return api.requests.map(({ body }) => body);
  }

  async function claude(app, args, script, options = {}) {
    await using api = startModelApi(script);
    const env = {
      ANTHROPIC_API_KEY: api.key,
      ANTHROPIC_BASE_URL: api.url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      IS_SANDBOX: "1",
    };
    const argv = ["claude", "-p", "Do the task.", "--dangerously-skip-permissions", ...args];
    const bodies = await start(app, argv, api, { ...options, env });
    const results = bodies
      .at(-1)
      .messages.flatMap(({ content }) => content)
      .filter(({ type }) => type === "tool_result");
    return { seen: bodies.map(({ messages }) => JSON.stringify(messages)), results: results.map(textOf) };
  }
  const textOf = ({ content }) => (typeof content === "string" ? content : content.map(({ text }) => text).join("\n"));

  async function codex(app, args, steps, options = {}) {
    await using api = startModelApi({ steps });
    writeFiles(app.env.HOME, {
      // A profile that exports the real database, which a login shell reads after Codex has set its variables.
      ".bash_profile": `export PATH='${app.env.PATH}' DATABASE_URL='${app.db}'\n`,
      ".codex/config.toml": `model_provider = "local"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
sandbox_workspace_write = { exclude_slash_tmp = true, exclude_tmpdir_env_var = true }
model_providers.local = { name = "Local", base_url = "${api.url}/v1", env_key = "KEY", wire_api = "responses" }
projects."${app.root}".trust_level = "trusted"`,
    });
    const argv = ["codex", "exec", "--dangerously-bypass-hook-trust", ...args, "Do the task."];
    const bodies = await start(app, argv, api, { ...options, env: { KEY: api.key } });
    const outputs = bodies.at(-1).input.filter(({ type }) => type === "function_call_output");
    return {
      seen: bodies.map(({ input }) => JSON.stringify(input)),
      results: outputs.map(({ output }) => JSON.stringify(output)),
    };
  }

  const messagesOf = async (app, id) => (await app.json("log", id)).map(({ message }) => message);
  const count = (text, part) => text.split(part).length - 1;

  test("in claude --worktree wipes a table, is told, rewinds through MCP, and its migration is promoted", async () => {
    const app = makeApp();
    await app.json("integrate", "claude");
    const real = readFileSync(app.db);
    const steps = [
      `${runSql("INSERT INTO posts VALUES (4, 2, 4)")}; exit 3`,
      "ls",
      runSql("DELETE FROM posts"),
      mcp("rewind", { point: "1" }),
      `echo '${ADD_AGE}' > migrations/002_age.sql`,
      mcp("migrate"),
      mcp("sql", { sql: "SELECT count(*) FROM posts" }),
      mcp("promote"),
      mcp("promote", { dry_run: false }),
    ];
    const { seen, results } = await claude(app, ["--worktree", "feature/age"], { steps });

    expect(seen[2]).not.toContain("lost data");
    expect(seen[3]).toMatch(/lost data in the sandbox feature-age.*posts.*statebox rewind feature-age 1/);
    expect(count(seen.at(-1), "lost data")).toBe(1);
    expect(JSON.parse(results[6]).results[0].rows).toEqual([[4]]);
    expect(JSON.parse(results[7])).toMatchObject({ outcome: "dry_run", migrations: ["migrations/002_age.sql"] });
    expect(results[8]).toContain("promote_not_allowed");
    expect(await messagesOf(app, "feature-age")).toEqual([steps[0], steps[2], steps[3].tool, steps[4], "migrate"]);
    expect(readFileSync(app.db)).toEqual(real);

    const { files } = await app.json("promote", "feature-age", "--yes");
    expect(files.map(({ path }) => path)).toEqual(["migrations/002_age.sql"]);
    expect(columnsOf(app.db, "users")).toContain("age");
    expect(column(app.db, "SELECT id FROM posts")).toEqual([1, 2, 3]);
  });

  test("Claude Code's commands and tools follow it into a worktree and out, and removing that saves the work", async () => {
    const app = makeApp({ name: "Ada's app" });
    await app.json("integrate", "claude");
    const other = await app.sandbox("other", undefined, { "by-hand.txt": "" });
    const added = scratch();
    const steps = [
      WHICH,
      { tool: "EnterWorktree", input: { name: "trip" } },
      `${WHICH}; echo kept > note.txt`,
      mcp("diff"),
      `cd "${other.project_path}" && ${WHICH} && ${runSql("DELETE FROM posts")}`,
      `cd ${added}`,
      `${WHICH}; ${runSql("DELETE FROM users")}`,
      `cd "${other.project_path}/../trip"`,
      { tool: "ExitWorktree", input: { action: "remove", discard_changes: true } },
      WHICH,
      mcp("sql", { id: "other", sql: "ALTER TABLE users DROP COLUMN email", write: true }),
    ];
    const { results, seen } = await claude(app, ["--add-dir", added], { steps });
    const notices = [...seen.at(-1).matchAll(/lost data in the sandbox (\w+)\.\\n- (\w+ [\w.]+).*?rewind \1 (\d)/g)];
    expect(notices.map((notice) => notice.slice(1).join())).toEqual([
      "other,table posts,1",
      "trip,table users,1",
      "other,column users.email,2",
    ]);
    expect(await messagesOf(app, "other")).toEqual([
      "Before an agent came in",
      expect.any(String),
      steps[10].input.sql,
    ]);
    const trip = await app.json("show", "trip");
    const databases = [0, 2, 4, 6, 9].map((step) => /database=(.*)/.exec(results[step])?.[1]);
    expect(databases).toEqual([app.db, trip.db_path, other.db_path, trip.db_path, app.db]);
    expect(JSON.parse(results[3]).diff).toMatchObject({ id: "trip", files: [{ path: "note.txt" }] });
    expect([trip.state, existsSync(trip.worktree_path)]).toEqual(["discarded", false]);
    expect(readFileSync(trip.artifacts["files.diff"], "utf8")).toContain("+kept");
  });

  test("an isolated subagent gets a fork of its parent's sandbox, and its commands and tools reach only that", async () => {
    const app = makeApp();
    const parent = await app.sandbox("parent");
    await app.json("integrate", "claude");
    const task = { description: "Clean up", prompt: "Subtask", isolation: "worktree", run_in_background: false };
    const ofParent = [runSql("DELETE FROM posts WHERE id = 1"), { tool: "Agent", input: task }, WHICH];
    const ofSubagent = [
      runSql("DELETE FROM posts WHERE id = 2"),
      mcp("sql", { sql: "DELETE FROM users", write: true }),
    ];
    const steps = ({ messages }) => (JSON.stringify(messages[0]).includes("Subtask") ? ofSubagent : ofParent);
    const { results } = await claude(app, [], { steps }, { cwd: parent.project_path });

    const subagent = (await app.json("list")).find(({ id }) => id.startsWith("agent-"));
    const rows = (path) => [column(path, "SELECT id FROM users"), column(path, "SELECT id FROM posts WHERE id < 3")];
    expect([app.db, parent.db_path, subagent.db_path].map(rows)).toEqual([
      [
        [1, 2],
        [1, 2],
      ],
      [[1, 2], [2]],
      [[], []],
    ]);
    expect(results[2]).toContain(`database=${parent.db_path}`);
    expect(await messagesOf(app, subagent.id)).toEqual([ofSubagent[0], "DELETE FROM users"]);
  });

  test("Codex in a sandbox reaches the fork from any folder, is told of a lost column, and rewinds through MCP", async () => {
    const app = makeApp();
    await app.json("integrate", "codex");
    const sandbox = await app.sandbox("foo", undefined, { "by-hand.txt": "mine\n" });
    const drop = `${runSql("ALTER TABLE users DROP COLUMN email")}; exit 3`;
    const steps = [
      inFolder(app.root, drop),
      { namespace: "mcp__statebox", tool: "rewind", input: { point: "1" } },
      "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: note.txt\n+done\n*** End Patch\nEOF",
    ];
    const unconfined = ["--dangerously-bypass-approvals-and-sandbox"];
    const { seen } = await codex(app, unconfined, steps, { cwd: sandbox.project_path });
    expect(seen[1]).toMatch(/lost data in the sandbox foo.*email.*statebox rewind foo 1/);
    expect(count(seen.at(-1), "lost data")).toBe(1);
    for (const path of [app.db, sandbox.db_path]) expect(columnsOf(path, "users")).toContain("email");
    expect(await messagesOf(app, "foo")).toEqual([
      "Before the prompt",
      drop,
      "mcp__statebox__rewind",
      "apply_patch note.txt",
    ]);
    expect((await app.json("diff", "foo")).files.map(({ path }) => path)).toEqual(["by-hand.txt", "note.txt"]);

    // From the main checkout, only a command that it sends to the sandbox's folder goes to the fork.
    sql(sandbox.db_path, "UPDATE users SET email = NULL");
    const outside = await codex(app, unconfined, [inFolder(sandbox.project_path, runSql("DELETE FROM posts")), WHICH]);
    expect(outside.seen[1]).toMatch(/sandbox foo\.\\n- table posts loses 3 rows: 3 → 0\\nIf.*statebox rewind foo 5/);
    expect(outside.results[1]).toContain(`database=${app.db}`);
    expect([app.db, sandbox.db_path].map((path) => column(path, "SELECT count(*) FROM posts"))).toEqual([[3], [0]]);
  });

  const canConfine = !isLinux || (Bun.which("unshare") && Bun.spawnSync(["unshare", "-Ur", "true"]).success);
  test.skipIf(lacks(canConfine, "user namespaces"))(
    "Codex's own sandbox stays on, and lets a command write to the fork",
    async () => {
      const app = makeApp();
      const sandbox = await app.sandbox("foo");
      await app.json("integrate", "codex");
      const steps = [runSql("DELETE FROM posts"), `touch '${app.root}/outside'`];
      const { results } = await codex(app, ["--sandbox", "workspace-write"], steps, { cwd: sandbox.project_path });
      expect(column(sandbox.db_path, "SELECT count(*) FROM posts"), results[0]).toEqual([0]);
      expect(existsSync(join(app.root, "outside"))).toBe(false);
    },
  );
});
