import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readSettings } from "../../runtime/server/settings.ts";
import { cleanEnv, exec, tasukuRuntime } from "../support/programs.ts";
import { projectRoot, scratch, writeFiles } from "../support/scratch.ts";
import { startServer } from "../support/server.ts";

const TOKEN = "a-token-that-is-long-enough";
const prefixed = (settings) =>
  Object.fromEntries(Object.entries(settings).map(([name, value]) => [`TASUKU_RUNTIME_${name}`, value]));
const serve = (settings) =>
  exec([tasukuRuntime, "serve"], { env: cleanEnv(prefixed({ TOKEN, PORT: "0", ISOLATION: "off", ...settings })) });

test.each([
  ["TOKEN", ""],
  ["TOKEN", "short-secret"],
  ["PORT", "65536"],
  ["MAX_RUNS", "0"],
  ["MAX_RUNS", "two"],
  ["ISOLATION", "maybe"],
  ["RETENTION_MINUTES", "-1"],
  ["EGRESS_PRIVATE", "10.0.0.0/99"],
  ["EXTRA_CA_FILE", "/nonexistent.pem"],
  ["MAX_BLOB_BYTES", "lots"],
  ["MAX_MEMORY_BYTES", "2GB"],
  ["READ_PATHS", "relative"],
  ["WRITE_PATHS", "/nonexistent"],
  ["PASS_ENV", "TASUKU_RUNTIME_TOKEN"],
  ["WORKSPACE", "/dev/null/workspace"],
])("%s=%j stops start-up with a message that names it", async (name, value) => {
  const { code, stderr } = await serve({ [name]: value });
  expect([code, stderr]).toEqual([2, expect.stringContaining(`TASUKU_RUNTIME_${name}`)]);
  expect(stderr).not.toContain("short-secret");
});

test("every setting is in the manual", () => {
  const asked = new Set();
  readSettings(new Proxy(prefixed({ TOKEN }), { get: (env, name) => asked.add(name) && env[name] }));
  const manual = readFileSync(join(projectRoot, "docs", "server.md"), "utf8");
  const names = [...asked]
    .filter((name) => name.startsWith("TASUKU_RUNTIME_"))
    .map((name) => name.slice("TASUKU_RUNTIME_".length));
  expect(names.length).toBeGreaterThan(20);
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});

test("a token file may end in a line break, and a misspelt setting is logged", async () => {
  const folder = writeFiles(scratch(), { token: `\uFEFF${TOKEN}\r\n` });
  await using server = await startServer({ TOKEN_FILE: join(folder, "token"), MAX_RUN: 3 });
  expect((await fetch(`${server.url}/v1/runs`, { headers: { authorization: `Bearer ${TOKEN}` } })).status).toBe(200);
  expect(server.log()).toContain("TASUKU_RUNTIME_MAX_RUN");
  expect(server.log()).not.toContain(TOKEN);
});

test("a workspace and a port each take one server", async () => {
  await using server = await startServer();
  expect((await serve({ WORKSPACE: server.workspace })).stderr).toContain("Another server is using the workspace");
  expect((await serve({ PORT: new URL(server.url).port })).stderr).toContain("the port is taken");
});

test("a folder of someone else's is not taken for a workspace", async () => {
  const folder = writeFiles(scratch(), { "runs/notes.txt": "mine" });
  expect((await serve({ WORKSPACE: folder })).stderr).toContain("is not a workspace");
  expect(readFileSync(join(folder, "runs/notes.txt"), "utf8")).toBe("mine");
});

test("provider mode runs one at a time, and leaves egress to the provider", async () => {
  await using server = await startServer({ ISOLATION: "provider", MAX_RUNS: 8 });
  expect(await server.client.health()).toMatchObject({
    runs: { max: 1 },
    isolation: { mode: "provider", network: false },
  });
  expect((await server.run("true", { egress: { tier: "none" } })).state).toBe("completed");
});
