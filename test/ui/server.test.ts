import { Database } from "bun:sqlite";
import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { series } from "../database/loss/support.ts";
import { eventually, scratch } from "../support/scratch.ts";
import { ADD_AGE, listing, makeApp, read, sql } from "../support/statebox.ts";
import { startUi } from "./support.ts";

let app;
let sandbox;
let ui;
const temporary = scratch();
const opened = join(scratch(), "opened");

beforeAll(async () => {
  app = makeApp({ config: `checks:\n  mark: touch ${opened}.check\n` });
  sandbox = await app.sandbox("foo", ADD_AGE);
  await app.json("checkpoint", "foo");
  await app.sandbox("bar");
  ui = await startUi(app, [], { TMPDIR: temporary, BROWSER: `printf '%b' %s > ${opened}` });
});
afterAll(() => ui?.child.kill());

test("it prints its address, and gives the browser the token in a private file", async () => {
  expect(ui.url.href).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[0-9a-f]{32}$/);
  await eventually(() => existsSync(opened) && read(opened) !== "", "the browser");
  expect(read(opened)).not.toContain(ui.url.searchParams.get("token"));
  expect(read(read(opened))).toContain(`url=${ui.url}"`);
  expect(statSync(read(opened)).mode & 0o077).toBe(0);
});

test("a request needs the token, a loopback host name and a method that reads", async () => {
  const status = async (url, options) => {
    const response = await fetch(url, options);
    expect((await response.text()).includes("foo")).toBe(response.ok);
    expect(response.headers.get("content-security-policy")).toStartWith("default-src 'none';");
    return response.status;
  };
  const { origin, port } = ui.url;
  expect(await status(ui.url)).toBe(200);
  expect(await status(ui.url, { headers: { host: `localhost:${port}` } })).toBe(200);
  expect(await status(origin)).toBe(403);
  expect(await status(`${origin}/sandboxes/foo?token=${"0".repeat(32)}`)).toBe(403);
  expect(await status(ui.url, { headers: { host: `example.com:${port}` } })).toBe(403);
  expect(await status(ui.url, { headers: { host: `localhost.example.com:${port}` } })).toBe(403);
  expect(await status(ui.url, { method: "POST" })).toBe(405);
});

test("a wrong address gets a page that names the mistake", async () => {
  const cases = [
    ["/nothing", {}, 404, "There is no such page."],
    ["/sandboxes/%E0", {}, 404, "There is no such page."],
    ["/sandboxes/baz", {}, 404, "There is no sandbox baz."],
    ["/sandboxes/foo", { to: "9" }, 404, "foo has no checkpoint"],
    ["/sandboxes/foo/rows", { table: "user" }, 400, "Did you mean users?"],
    ["/sandboxes/foo/rows", { table: "users", page: "0" }, 400, "There is no page 0."],
    ["/compare", {}, 400, "Tick the sandboxes"],
  ];
  for (const [path, params, status, text] of cases) {
    const response = await fetch(ui.at(path, params));
    expect([path, response.status, await response.text()]).toEqual([path, status, expect.stringContaining(text)]);
  }
});

test("no view changes the project or a sandbox, or runs a check", async () => {
  const state = async () => ({
    project: app.state(),
    refs: app.git("for-each-ref"),
    files: listing(sandbox.worktree_path),
    fork: listing(join(sandbox.db_path, "..")),
    log: await app.json("log", "foo"),
  });
  const before = await state();
  const tabs = ["", "/files", "/rows", "/timeline", "/checks"].map((tab) =>
    ui.at(`/sandboxes/foo${tab}`, { point: 1 }),
  );
  const responses = await Promise.all([...tabs, `${ui.at("/compare")}&id=foo&id=bar`].map((url) => fetch(url)));
  expect(responses.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200, 200]);
  expect(await state()).toEqual(before);
  expect(existsSync(`${opened}.check`)).toBe(false);
});

test("rows that were read ahead give each page its own, and none that are outdated", async () => {
  const other = makeApp();
  const { db_path } = await other.sandbox("many");
  sql(db_path, `INSERT INTO users (id, name) SELECT n + 2, 'row-' || n FROM ${series(1050)}`);
  const own = await startUi(other);
  const ends = async (page) => {
    const names = (await (await fetch(own.at("/sandboxes/many/rows", { page }))).text()).match(/(row|new)-\d+/g);
    return [names[0], names.at(-1)];
  };
  try {
    expect(await ends(1)).toEqual(["row-1", "row-100"]);
    expect(await ends(10)).toEqual(["row-901", "row-1000"]);
    sql(db_path, "UPDATE users SET name = 'new-901' WHERE name = 'row-901'");
    expect(await ends(10)).toEqual(["new-901", "row-1000"]);
    expect(await ends(99)).toEqual(["row-1001", "row-1050"]);
    expect((await fetch(own.at("/sandboxes/many/checks"))).status).toBe(200);
  } finally {
    await own.stop();
  }
});

test("a port that is taken, or is no port, is refused", async () => {
  expect(await app.run("ui", "--no-open", "--port", ui.url.port)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("it is taken"),
  });
  expect((await app.run("ui", "--port", "70000")).code).toBe(2);
});

test("a page that is held up delays no other, and Ctrl-C ends it and leaves nothing", async () => {
  const helpers = () =>
    readdirSync(join(temporary, readdirSync(temporary)[0])).filter((name) => name.startsWith("page-"));
  // SQLite blocks the helper's thread on this lock, as it does during a large diff.
  using db = new Database(sandbox.db_path);
  db.run("BEGIN EXCLUSIVE");
  const held = await fetch(ui.at("/sandboxes/foo/rows", { table: "users", from: 1 }), {
    headers: { "sec-fetch-mode": "navigate" },
  });
  const reader = held.body.getReader();
  let top = "";
  while (!top.includes("Comparing…")) top += Buffer.from((await reader.read()).value).toString();
  expect((await fetch(ui.at("/nothing"))).status).toBe(404);
  expect(helpers()).toHaveLength(1);

  const ending = reader.read().catch(() => {});
  expect(await ui.stop()).toEqual({ code: 0, stdout: `${ui.url}\n` });
  await ending;
  expect(readdirSync(temporary)).toEqual([]);
});
