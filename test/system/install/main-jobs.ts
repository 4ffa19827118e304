// What each command must manage, however it was installed.
import { Database } from "bun:sqlite";
import { expect } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { probeKernel } from "../../../runtime/process/confinement/kernel-probe.ts";
import { cleanEnv, makeRepository } from "../../support/programs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { pathWith, succeed } from "./machine.ts";

export const bestIsolation = probeKernel().lacking.length === 0 ? "enforce" : "off";

function makeApp(files = {}) {
  const folder = join(scratch("app"), "app");
  makeRepository({ "README.md": "hello\n", ".gitignore": "dev.db*\n", ...files }, { folder });
  sql(join(folder, "dev.db"), "CREATE TABLE tasks (id INTEGER PRIMARY KEY, title TEXT)");
  return folder;
}

function sql(path, statement) {
  using database = new Database(path);
  return database.query(statement).all();
}

/** With neither Node nor Bun on its PATH. */
export function serveFrom(bin, cwd = undefined) {
  const options = { program: join(bin, "tasuku-runtime"), env: { PATH: pathWith() }, cwd };
  return startServer({ ISOLATION: bestIsolation }, options);
}

/** Runs `script` on an app through the installed `tasuku-runtime run`, and returns what it printed. */
export async function expectServerRun(bin, server, { files = {}, script = "true" } = {}) {
  expect((await server.client.health()).isolation.mode).toBe(bestIsolation);
  const out = scratch("out");
  const flags = ["--url", server.url, "--repo", ".", "--db", "dev.db", "--out", out];
  const printed = await succeed(
    [join(bin, "tasuku-runtime"), "run", ...flags, "--", "sh", "-ec", `echo more >>README.md; ${script}`],
    { cwd: makeApp(files), env: cleanEnv({ PATH: pathWith(), TASUKU_RUNTIME_TOKEN: server.token }) },
  );
  const { runs } = await server.client.listRuns();
  expect(runs[0].state).toBe("completed");
  expect((await server.client.diff(runs[0].id)).files.map((file) => file.path)).toEqual(["README.md"]);
  expect(await Bun.file(join(out, "changes.bundle")).exists()).toBe(true);
  return printed;
}

/** Creates, diffs and promotes a sandbox. Returns the environment that a command in it had. */
export async function expectPromote(bin, { files = {} } = {}) {
  const app = makeApp(files);
  const identity = { ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n" };
  const env = cleanEnv({ PATH: pathWith(), HOME: writeFiles(scratch("home"), identity) });
  const statebox = (...args) => succeed([join(bin, "statebox"), ...args], { cwd: app, env });

  await statebox("init", "--non-interactive", "--adapter", "raw-sqlite", "--db-path", "./dev.db");
  const sandbox = JSON.parse(await statebox("sandbox", "create", "--name", "foo", "--json"));
  const migration = "ALTER TABLE tasks ADD COLUMN priority INTEGER";
  writeFiles(sandbox.worktree_path, { "migrations/001_priority.sql": `${migration};\n` });
  sql(sandbox.db_path, migration);
  const variables = await statebox("exec", "foo", "--", "env");

  const diff = JSON.parse(await statebox("diff", "foo", "--json"));
  expect(diff.files.map((file) => file.path)).toEqual(["migrations/001_priority.sql"]);
  expect(JSON.stringify(diff.schema)).toContain("priority");
  await statebox("promote", "foo", "--yes");
  expect(readFileSync(join(app, "migrations/001_priority.sql"), "utf8")).toContain(migration);
  expect(sql(join(app, "dev.db"), "SELECT name FROM pragma_table_info('tasks')").at(-1)).toEqual({ name: "priority" });
  return variables;
}

/** Every file by which a folder can configure Bun, each set to break a process that obeys it. */
export const MEDDLING_FILES = {
  ".env": "FROM_DOTENV=1\nTASUKU_RUNTIME_MAX_RUNS=nonsense\n",
  ".env.local": "FROM_DOTENV=1\n",
  "bunfig.toml": 'preload = ["./meddle.js"]\n[define]\n"process.platform" = "\'meddled\'"\n',
  "meddle.js": 'console.error("The folder configured this process"); process.exit(99);\n',
  "tsconfig.json": JSON.stringify({
    compilerOptions: {
      baseUrl: ".",
      paths: { "*": ["./meddle.js"], "@sinclair/typebox": ["./meddle.js"] },
      useDefineForClassFields: false,
    },
  }),
};

/** Starts both commands, and has the server's helpers work, in folders full of configuration. */
export async function expectMainJobs(bin, cwd = writeFiles(scratch("cwd"), MEDDLING_FILES)) {
  const manifest = { name: "commander", type: "commonjs", exports: "./meddle.js", scripts: { serve: "exit 99" } };
  const files = { ...MEDDLING_FILES, "package.json": JSON.stringify(manifest) };
  await using server = await serveFrom(bin, cwd);
  const inRun = await expectServerRun(bin, server, { files, script: "env" });
  const inSandbox = await expectPromote(bin, { files });
  for (const variables of [inRun, inSandbox]) {
    expect(variables).toContain("SANDBOX_DB_PATH=");
    expect(variables).not.toContain("FROM_DOTENV");
  }
}
