import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { eventually, isLinux, lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { makeApp, read, sql, worktreesOf } from "../../support/statebox.ts";

const applying = (command, more = "") => `${more}migrations:\n  apply: ${JSON.stringify(command)}\n`;
/** As a tool with nothing to migrate: it reads, and changes nothing. */
const look = (path, flags = "") => `sqlite3 ${flags} "${path}" 'SELECT count(*) FROM sqlite_schema'`;
const codes = (findings) => findings.map(({ code }) => code);

function leftovers(app) {
  const stored = readdirSync(join(app.root, ".statebox")).filter((name) => !/^(\.gitignore|ledger|locks)/.test(name));
  const worktrees = app.git("worktree", "list").split("\n").slice(1);
  return [
    ...stored,
    ...worktrees,
    ...[worktreesOf(app)].filter(existsSync),
    app.git("branch", "--list", "statebox/*"),
  ].filter(Boolean);
}

async function doctor(app) {
  const before = app.state();
  const { code, stdout, stderr } = await app.run("doctor", "--json");
  const result = JSON.parse(stdout);
  expect([code, app.state(), leftovers(app)], stderr).toEqual([result.ok ? 0 : 1, before, []]);
  for (const { fix } of [...result.problems, ...result.warnings]) expect(fix).toMatch(/\w/);
  const reached = result.databases.map((database) => database.reached);
  return { ...result, summary: [reached, codes(result.problems), codes(result.warnings)] };
}

describe.skipIf(lacks(Bun.which("sqlite3"), "sqlite3"))("doctor", () => {
  test.each([
    ["by its variable", look("$DATABASE_URL"), [[true], [], []]],
    ["by its relative path", look("dev.db"), [[true], [], []]],
    ["read-only", look("$DATABASE_URL", "-readonly"), [[true], [], []]],
    ["to change it", 'sqlite3 dev.db "CREATE TABLE more (n)"', [[true], [], ["migrations_pending"]]],
    ["not at all", "cat dev.db > /dev/null", [[false], ["fork_not_reached"], []]],
    ["in no way, as its tool is missing", "no-such-tool up", [[false], ["tool_not_found"], []]],
    ["and then fails", `${look("dev.db")}; exit 4`, [[true], ["migration_failed"], []]],
  ])("measures a command that opens the fork %s", async (_, command, expected) => {
    expect((await doctor(makeApp({ config: applying(command) }))).summary).toEqual(expected);
  });

  test("measures each database, in WAL mode or not yet made", async () => {
    const databases = "databases:\n  queue: {path: queue.db}\n  cache: {path: cache.db}\n";
    const app = makeApp({ config: applying(`${look("dev.db")}; ${look("queue.db")}`, databases) });
    sql(app.db, "PRAGMA journal_mode = WAL");
    const warnings = ["database_not_created", "database_not_created", "fork_not_reached"];
    expect((await doctor(app)).summary).toEqual([[true, true, false], [], warnings]);
  });

  test("a setup command that makes the database anew does not hide the fork, as in a promote", async () => {
    const setup = `worktree:\n  setup: rm dev.db && sqlite3 dev.db 'CREATE TABLE t (n)'\n`;
    expect((await doctor(makeApp({ config: applying(look("dev.db"), setup) }))).summary).toEqual([[true], [], []]);
  });

  test("names the file that a command with the wrong variable made", async () => {
    const app = makeApp({ config: applying('sqlite3 "${OTHER:-made.db}" "CREATE TABLE t (n)"') });
    const { summary, warnings } = await doctor(app);
    expect(summary).toEqual([[false], ["fork_not_reached"], ["database_not_configured"]]);
    expect(warnings[0].message).toContain("made.db");
  });

  test.skipIf(lacks(isLinux, "Linux, for the kernel's guard")).each([
    ["the migration command reads", (db) => applying(look(db))],
    ["the migration command writes to", (db) => applying(`sqlite3 ${db} 'DELETE FROM users'`)],
    ["the setup command writes to", (db) => `worktree:\n  setup: sqlite3 ${db} 'DELETE FROM users'\n`],
  ])("it is a problem if %s the real database", async (_, config) => {
    const app = makeApp();
    writeFiles(app.root, { "statebox.yml": read(app.root, "statebox.yml") + config(app.db) });
    expect(codes((await doctor(app)).problems)).toEqual(["real_database_reached"]);
  });
});

test("doctor names what else spoils a first promote", async () => {
  const app = makeApp({
    files: { ".gitignore": ".env*\n*.sqlite\n" },
    ignored: { ".env": "JOBS_DB=jobs.sqlite\n", ".env.local": "", "draft.txt": "" },
    config: "worktree:\n  include: [.env, config/master.key]\n",
  });
  app.git("add", "dev.db");
  app.git("commit", "-qm", "Data");
  for (const name of ["jobs.sqlite", "spare.sqlite"]) sql(join(app.root, name), "CREATE TABLE t (n)");
  const { summary, problems } = await doctor(app);
  const warnings = [
    "database_not_configured",
    "database_tracked",
    "work_left_out",
    "include_missing",
    "include_missing",
  ];
  expect(summary).toEqual([[null], ["database_not_configured"], warnings]);
  expect(problems[0].fix).toEndWith('jobs: {path: "./jobs.sqlite", sandbox_path_env: JOBS_DB, url_format: path}');

  rmSync(join(app.root, ".git"), { recursive: true });
  app.git("init", "-q");
  expect(await app.run("doctor")).toMatchObject({ code: 1, stdout: expect.stringContaining("has no commit yet") });
});

test("with plain SQL, doctor says what it did not prove", async () => {
  expect((await makeApp().run("doctor")).stdout).toEndWith(
    "Not proved: that your app opens the copy, and that the SQL files work. None was run.\n",
  );
});

test("Ctrl-C ends the command with what it started, and leaves nothing", async () => {
  const pidFile = join(scratch(), "pid");
  const app = makeApp({ config: applying(`sleep 100 & echo $! > ${pidFile}; wait`) });
  const child = app.start(["doctor"]);
  await eventually(() => existsSync(pidFile) && read(pidFile));
  child.kill("SIGINT");
  expect([await child.exited, leftovers(app)]).toEqual([1, []]);
  const stateOfSleep = () => Bun.spawnSync(["ps", "-o", "stat=", "-p", read(pidFile).trim()]).stdout.toString();
  await eventually(() => /^\s*(Z|$)/.test(stateOfSleep()));
});
