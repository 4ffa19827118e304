// `statebox mcp`, spoken to over its pipes. test/agents/integrated.test.ts has real clients.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { MAX_REPLY_BYTES } from "../../runtime/mcp/bound.ts";
import { makeRepository } from "../support/programs.ts";
import { eventually, scratch, writeFiles } from "../support/scratch.ts";
import { ADD_AGE, appAt, columnsOf, makeApp, read } from "../support/statebox.ts";

async function connect(app, cwd, ...flags) {
  const child = app.start(["mcp", ...flags], { cwd, stdio: ["pipe", "pipe", "inherit"] });
  const waiting = new Map();
  // Anything on stdout that is no message fails the test here.
  createInterface({ input: Readable.fromWeb(child.stdout) }).on("line", (line) => {
    const { id, result, error } = JSON.parse(line);
    waiting.get(id)?.(result ?? error);
  });
  const write = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const request = (method, params) =>
    new Promise((resolve) => write({ id: waiting.set(waiting.size + 1, resolve).size, method, params }));
  const clientInfo = { name: "test", version: "1" };
  await request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  write({ method: "notifications/initialized" });
  const raw = (name, input = {}) => request("tools/call", { name, arguments: input });
  const call = async (name, input = {}) => JSON.parse((await raw(name, input)).content[0].text);
  const close = () => Promise.resolve(child.stdin.end()).then(() => child.exited);
  return { request, raw, call, close, [Symbol.asyncDispose]: close };
}

test("every tool works on the sandbox that the server is in, and none changes the real database or branch", async () => {
  const config = "checks:\n  ok: echo noise\nvariables:\n  API_TOKEN: hunter2\nworktree:\n  setup: echo noise\n";
  const app = makeApp({ config });
  const { project_path } = await app.sandbox("foo");
  const before = app.state();
  await using mcp = await connect(app, project_path);
  const { tools } = await mcp.request("tools/list", {});
  const named = (isReadOnly) =>
    tools.flatMap(({ name, annotations }) => (annotations.readOnlyHint === isReadOnly ? name : []));
  expect(named(true)).toEqual(["list", "diff", "log"]);
  expect(named(false)).toEqual(["create", "sql", "checkpoint", "rewind", "migrate", "check", "compare", "promote"]);

  writeFiles(project_path, { "migrations/002_age.sql": ADD_AGE });
  expect(await mcp.call("migrate")).toMatchObject({ id: "foo", applied: ["migrations/002_age.sql"] });
  await mcp.call("sql", { sql: "DELETE FROM posts", write: true });
  expect((await mcp.call("checkpoint", { name: "wiped" })).checkpoint.number).toBe(3);
  expect((await mcp.call("diff")).diff.losses).toMatchObject([{ table: "posts", count: 3 }]);
  expect((await mcp.call("log")).steps.map(({ checkpoint }) => checkpoint.number)).toEqual([3, 2, 1]);
  expect((await mcp.call("rewind", { point: "2" })).rewound_to.number).toBe(2);
  expect(await mcp.call("check")).toMatchObject({ passed: true });
  expect(await mcp.call("promote")).toMatchObject({ outcome: "dry_run" });
  expect(await mcp.call("create", { name: "bar" })).toMatchObject({ id: "bar" });
  const { sandboxes } = await mcp.call("compare", { ids: ["foo", "bar"] });
  expect(sandboxes.map(({ id, losses, checks, diff }) => [id, losses, checks, diff])).toEqual(
    ["foo", "bar"].map((id) => [id, [], [{ name: "ok", status: "passed", passed: true }], undefined]),
  );
  const list = await mcp.call("list");
  expect(list.sandboxes.map(({ id }) => id)).toEqual(["bar", "foo"]);
  expect(JSON.stringify(list)).not.toContain("hunter2");

  const numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 9000) SELECT i, hex(i) FROM n";
  expect((await mcp.call("sql", { sql: numbers })).results[0]).toMatchObject({
    truncated: true,
    rows: { length: 200 },
  });
  const long = await mcp.raw("sql", { sql: numbers, max_rows: 9000 });
  expect(long.content[0].text.length).toBeLessThanOrEqual(MAX_REPLY_BYTES);
  expect(long.structuredContent.cut).toMatchObject([{ path: "results[0].rows", unit: "items", total: 9000 }]);

  expect((await mcp.call("promote", { dry_run: false })).error.code).toBe("promote_not_allowed");
  expect((await mcp.call("diff", { id: "nope" })).error).toMatchObject({ code: "sandbox_not_found" });
  const refused = [
    ["sql", { sql: "DELETE FROM posts" }],
    ["sql", { sql: `ATTACH '${app.db}' AS real; DELETE FROM real.posts`, write: true }],
    ["rewind", { point: "1", onyl: "data" }],
  ];
  for (const [name, input] of refused) expect((await mcp.raw(name, input)).isError).toBe(true);
  expect(app.state()).toEqual(before);

  await app.json("discard", "foo");
  expect((await mcp.call("diff", { id: "bar" })).diff.id).toBe("bar");
  expect(await mcp.close()).toBe(0);
});

test("started above a monorepo's one project, or beside it, the server works on that project", async () => {
  const config = "version: 1\ndatabase:\n  path: ./dev.db\n";
  const top = makeRepository({ "api/package.json": "{}", "api/statebox.yml": config, "web/package.json": "{}" });
  const app = appAt(join(top, "api"));
  await app.sandbox("foo");
  for (const folder of [top, join(top, "web")]) {
    await using mcp = await connect(app, folder);
    expect((await mcp.call("list")).sandboxes).toMatchObject([{ id: "foo" }]);
  }
});

test("in the middle of a turn, its agent can rehearse a promote, and nobody can land half of the work", async () => {
  const app = makeApp();
  const { project_path } = await app.sandbox("foo");
  const turn = app.start(["agent", "run", "--continue", "foo", "--", "sh", "-c", "echo half | tee app.txt; cat"], {
    stdio: ["pipe", "pipe", "pipe"],
  });
  await turn.stdout.getReader().read();
  await using mcp = await connect(app, project_path, "--allow-promote");
  expect(await mcp.call("promote")).toMatchObject({ outcome: "dry_run", files: [{ path: "app.txt" }] });
  expect((await mcp.call("promote", { dry_run: false })).error.code).toBe("sandbox_running");
  const [compared] = (await mcp.call("compare", { ids: ["foo"] })).sandboxes;
  expect(compared).toMatchObject({ promotable: false, refusal: { code: "sandbox_running" } });
  await turn.stdin.end();
  expect([await turn.exited, read(app.root, "app.txt")]).toEqual([0, "one\n"]);
});

test("--allow-promote lands a sandbox when asked to, and a client that leaves ends the running check", async () => {
  const pidFile = join(scratch(), "pid");
  const app = makeApp({ config: `checks:\n  slow: echo $$ > ${pidFile}; exec sleep 100\n` });
  await app.sandbox("foo", ADD_AGE);
  await using mcp = await connect(app, app.root, "--allow-promote");
  expect((await mcp.call("promote", { id: "foo", checks: false })).outcome).toBe("dry_run");
  expect((await mcp.call("promote", { id: "foo", checks: false, dry_run: false })).outcome).toBe("promoted");
  expect(columnsOf(app.db, "users")).toContain("age");

  await mcp.call("create", { name: "bar" });
  mcp.raw("check", { id: "bar" });
  await eventually(() => existsSync(pidFile) && read(pidFile).trim() !== "", "the check");
  expect(await mcp.close()).toBe(0);
  expect(() => process.kill(Number(read(pidFile)), 0)).toThrow();
});
