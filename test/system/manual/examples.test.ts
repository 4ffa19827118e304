// The manual's examples run as typed. Getting started is in test/cli/statebox, and installation in test/system/install.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { cleanEnv, exec, makeRepository, statebox, tasukuRuntime } from "../../support/programs.ts";
import { projectRoot, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { ADD_AGE, appAt, column, columnsOf, makeApp, read, sql } from "../../support/statebox.ts";
import { blockWith } from "./support.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

function environment() {
  const env = cleanEnv({ TASUKU_RUNTIME_URL: server.url, TASUKU_RUNTIME_TOKEN: server.token });
  return { ...env, PATH: `${dirname(statebox)}:${env.PATH}` };
}

async function shell(script, cwd) {
  const { code, stdout, stderr } = await exec(["sh", "-ec", script], { cwd, env: environment() });
  expect(code, script + stderr).toBe(0);
  return stdout;
}

test("the README's sandbox is made, shown, promoted and taken back", async () => {
  const top = join(scratch(), "tasks");
  cpSync(join(projectRoot, "examples"), top, { recursive: true });
  makeRepository({}, { folder: top });
  const app = appAt(top);
  const lines = blockWith("README.md", "sh", "statebox init").trim().split("\n");
  await shell(lines.slice(0, 2).join("\n"), app.root);
  const [typed, ...shown] = blockWith("README.md", "console", "statebox diff").split("\n");
  expect(await shell(typed.slice("$ ".length), app.root)).toBe(shown.join("\n"));
  expect(await shell(lines.slice(2, -1).join("\n"), app.root)).toContain("priority");
  expect(columnsOf(app.db, "tasks")).toContain("priority");
  await shell(lines.at(-1), app.root);
  expect(columnsOf(app.db, "tasks")).not.toContain("priority");
});

test("the example app runs with no Bun or Node on PATH but statebox's own", async () => {
  const bin = scratch("bin");
  for (const tool of ["dirname", "readlink"]) symlinkSync(Bun.which(tool), join(bin, tool));
  symlinkSync(statebox, join(bin, "statebox"));
  const cwd = join(scratch(), "examples");
  cpSync(join(projectRoot, "examples"), cwd, { recursive: true });
  const result = await exec([Bun.which("sh"), "tasks.sh", "list"], { cwd, env: cleanEnv({ PATH: bin }) });
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("Sow the beans") });
});

test("promote.md's commands do what their comments say", async () => {
  const app = makeApp();
  sql((await app.sandbox("foo", ADD_AGE)).db_path, "UPDATE users SET age = 36 WHERE id = 1");
  const [dryRun, plain, data, undo] = blockWith("docs/promote.md", "sh", "--dry-run").split("\n");
  const ages = async (line) => {
    await shell(line.replace(/ *#.*/, " --yes"), app.root);
    return columnsOf(app.db, "users").includes("age") ? column(app.db, "SELECT age FROM users") : undefined;
  };
  expect(await ages(dryRun)).toBeUndefined();
  expect(await ages(plain)).toEqual([null, null]);
  expect(await ages(undo)).toBeUndefined();
  expect(await ages(data)).toEqual([36, null]);
});

test("configuration.md's file is the one that needs only a path", async () => {
  const app = makeApp();
  const { config } = await app.json("status");
  writeFiles(app.root, { "statebox.yml": blockWith("docs/configuration.md", "yaml", "version: 1") });
  expect((await app.json("status")).config).toEqual(config);
});

test("databases.md's file gives a sandbox two forks and a URL", async () => {
  const app = makeApp();
  writeFiles(app.root, { "statebox.yml": blockWith("docs/databases.md", "yaml", "queue") });
  const { env, databases } = await app.sandbox("foo");
  expect(env).toMatchObject({ QUEUE_URL: databases.queue.db_path, APP_URL: `http://localhost:${env.PORT}` });
});

test("server.md's run brings its work home", async () => {
  const app = makeApp({ files: { "package.json": '{"scripts": {"test": "echo tested > report.txt"}}' } });
  // Not every machine that runs these tests has npm.
  const script = blockWith("docs/server.md", "sh", "--repo .").replace("npm test", "bun run test");
  await shell(script, app.root);
  expect(read(app.root, "report.txt")).toBe("tested\n");
});

test.each([
  ["docs/protocol.md", "ts", /hello.*hello\.txt/s],
  ["docs/installation.md", "js", /^completed\n$/],
])("the client's example in %s runs", async (path, language, output) => {
  const source = blockWith(path, language, "createClient").replace("http://127.0.0.1:8787", server.url);
  const cwd = writeFiles(scratch(), { "example.ts": source });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(projectRoot, join(cwd, "node_modules", "tasuku-runtime"));
  expect(await shell("bun --no-install example.ts", cwd)).toMatch(output);
});

test("providers.md's profiles pass check-provider", async () => {
  const cwd = writeFiles(scratch(), { "providers.yml": blockWith("docs/providers.md", "yaml", "profiles:") });
  expect(await exec([tasukuRuntime, "check-provider", "providers.yml"], { cwd })).toMatchObject({ code: 0 });
});
