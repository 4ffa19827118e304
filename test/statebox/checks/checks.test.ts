import { expect, test } from "bun:test";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { decodeConfig } from "../../../runtime/statebox/config/decode.ts";
import { statebox } from "../../support/programs.ts";
import { eventually, isLinux, lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, appAt, column, columnsOf, listing, makeApp, read, sql, worktreesOf } from "../../support/statebox.ts";

/** Runs the SQL on the database, and prints the first value. */
const QUERY = `import { Database } from "bun:sqlite";
const [path, text] = process.argv.slice(2);
console.log(new Database(path).prepare(text).values()?.[0]?.[0]);`;

const appWith = (checks, { config = "", ...options } = {}) =>
  makeApp({ files: { "q.ts": QUERY }, config: `checks: ${JSON.stringify(checks)}\n${config}`, ...options });

async function check(app, ...args) {
  const { code, stdout, stderr } = await app.run("--json", "check", ...args);
  const { checks } = JSON.parse(stdout);
  expect(checks, stderr).toBeArray();
  return { code, ...Object.fromEntries(checks.map((one) => [one.name, { ...one.last_run, ...one }])) };
}

const isAlive = (pid) => !/^\s*(Z|$)/.test(Bun.spawnSync(["ps", "-o", "stat=", "-p", pid.trim()]).stdout.toString());

test("checks see the sandbox as it is, each on new copies, and change nothing of it", async () => {
  const everyWay = ["$DATABASE_URL", "dev.db", "$(sed -n s/^OTHER=//p .env)"];
  const app = appWith(
    {
      wreck: `${everyWay.map((path) => `bun q.ts ${path} "DELETE FROM users"`).join("; ")}
        bun q.ts $STORE/store.db "DELETE FROM jobs"; rm $STORE/logo.txt dev.db; echo x > dev.db; echo built > out.txt
        echo fixed > app.txt; git add app.txt; rm q.ts
        seq 20000; exit 7`,
      look: `bun q.ts dev.db "SELECT count(age) FROM users"; bun q.ts $STORE/store.db "SELECT count(*) FROM jobs"
        cat app.txt out.txt $STORE/logo.txt node_modules/new/index.js`,
    },
    {
      config: "databases:\n  store: {path: store/store.db, sandbox_path_env: STORE, url_format: directory}\n",
      ignored: { "store/logo.txt": "real\n" },
    },
  );
  writeFiles(app.root, { ".env": `OTHER=${app.db}\n` });
  sql(join(app.root, "store/store.db"), "CREATE TABLE jobs (id INTEGER PRIMARY KEY)");
  const foo = await app.sandbox("foo", ADD_AGE, { "app.txt": "edited\n", "node_modules/new/index.js": "installed\n" });
  sql(foo.db_path, "PRAGMA journal_mode = WAL; UPDATE users SET age = 1");
  sql(foo.databases.store.db_path, "INSERT INTO jobs VALUES (1)");
  writeFiles(foo.env.STORE, { "logo.txt": "own\n" });
  const state = async () => [
    app.state(),
    await app.json("diff", "foo"),
    listing(worktreesOf(app)),
    listing(foo.env.STORE),
  ];
  const before = await state();

  const { code, wreck, look } = await check(app, "foo");
  expect([code, wreck.status, wreck.exit_code, look.status]).toEqual([1, "failed", 7, "passed"]);
  expect(look.output_tail).toBe("2\n1\nedited\nbuilt\nown\ninstalled");
  expect(read(wreck.output_path)).toContain("\n1\n2\n3\n");
  expect(statSync(wreck.output_path).mode & 0o077).toBe(0);
  expect(await state()).toEqual(before);
  expect(await check(app, "foo", "--last")).toEqual({ code, wreck, look });
});

test("a result is outdated by any change to the sandbox or to the command", async () => {
  const config = "databases:\n  store: {path: store/store.db, sandbox_path_env: STORE, url_format: directory}\n";
  const app = appWith({ ok: "exit 0" }, { config, ignored: { "node_modules/a/index.js": "" } });
  const foo = await app.sandbox("foo");
  const settings = read(app.root, "statebox.yml");
  const changes = {
    file: () => writeFiles(foo.project_path, { "app.txt": "two\n" }),
    row: () => sql(foo.db_path, "DELETE FROM posts"),
    otherDatabase: () => sql(foo.databases.store.db_path, "CREATE TABLE jobs (id)"),
    dataFile: () => writeFiles(foo.env.STORE, { "upload.txt": "" }),
    newDotenv: () => writeFiles(foo.project_path, { ".env": "A=1\n" }),
    dotenv: () => writeFiles(foo.project_path, { ".env": "A=2\n" }),
    installed: () => writeFiles(foo.project_path, { "node_modules/b/index.js": "" }),
    command: () => writeFiles(app.root, { "statebox.yml": settings.replace("exit 0", "true") }),
  };
  for (const [what, change] of Object.entries(changes)) {
    // It reads its stored result back, and warns unless that is current.
    expect(await app.run("check", "foo"), what).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining("warning"),
    });
    change();
    expect(await check(app, "foo", "--last"), what).toMatchObject({
      code: 1,
      ok: { status: "outdated", passed: null },
    });
  }
  await check(app, "foo");
  expect(await check(app, "foo", "--last")).toMatchObject({ code: 0, ok: { passed: true } });
});

test.skipIf(lacks(isLinux, "Linux, for the kernel's guard"))(
  "a check that goes to a real database or the fork by its path fails, even if it exits 0",
  async () => {
    const app = appWith({
      real: 'bun q.ts $(cat real.txt) "DELETE FROM posts"; true',
      read: 'bun q.ts $(cat real.txt) "SELECT 1 FROM posts"',
      fork: "rm $(cat fork.txt); true",
    });
    const foo = await app.sandbox("foo");
    writeFiles(foo.project_path, { "real.txt": app.db, "fork.txt": foo.db_path });
    const results = await check(app, "foo");
    expect(results.real.failure).toContain(`the real database ${app.db}`);
    expect(results.read.failure).toContain(`opened the real database ${app.db}`);
    expect(results.fork.failure).toContain(`the sandbox's database ${foo.db_path}`);
    expect([app.db, foo.db_path].map((path) => column(path, "SELECT count(*) FROM posts"))).toEqual([[3], [3]]);
  },
);

test("no process or scratch tree outlives a check, its timeout or a Ctrl-C", async () => {
  const pids = scratch();
  const sleeper = (name) => `sleep 100 & echo $! > ${pids}/${name}`;
  const app = appWith({ left: sleeper("left"), hung: `${sleeper("hung")}; wait` });
  await app.sandbox("foo");
  const child = app.start(["check", "foo"]);
  await eventually(() => existsSync(join(pids, "hung")) && read(pids, "hung"));
  await eventually(() => !isAlive(read(pids, "left")));
  child.kill("SIGINT");
  expect(await child.exited).not.toBe(0);
  await eventually(() => !isAlive(read(pids, "hung")));
  expect(readdirSync(join(worktreesOf(app), "app"))).toEqual(["foo"]);
  expect(await check(app, "foo", "--last")).toMatchObject({ left: { passed: true }, hung: { status: "not_run" } });

  writeFiles(app.root, { "statebox.yml": `${read(app.root, "statebox.yml")}check_timeout: 1\n` });
  const { hung } = await check(app, "foo", "--only", "hung");
  expect([hung.passed, hung.failure]).toEqual([false, expect.stringContaining("check_timeout")]);
});

test("under the write lock, a fork with a log that was left open is checked, and its result is current", async () => {
  const app = appWith({ look: 'bun q.ts dev.db "SELECT count(*) FROM posts"' });
  const foo = await app.sandbox("foo");
  const crash = `const db = new (require("bun:sqlite").Database)("dev.db");
    db.run("PRAGMA journal_mode = WAL; DELETE FROM posts WHERE id = 1"); process.kill(process.pid, "SIGKILL")`;
  Bun.spawnSync([process.execPath, "-e", crash], { cwd: foo.project_path });
  expect(statSync(`${foo.db_path}-wal`).size).toBeGreaterThan(0);
  await check(appAt(app.root, { ...app.env, STATEBOX_GUARD: "lock" }), "foo");
  expect((await check(app, "foo", "--last")).look).toMatchObject({ status: "passed", output_tail: "2" });
});

test("work goes on in a sandbox while it is checked, but not from inside the check", async () => {
  const marks = scratch();
  const app = appWith({
    slow: `touch ${marks}/started; until [ -e ${marks}/go ]; do sleep 0.05; done; cat app.txt`,
    nested: `${statebox} sql --write "DELETE FROM posts"`,
  });
  const foo = await app.sandbox("foo");
  const running = app.run("--json", "check", "foo");
  await eventually(() => existsSync(join(marks, "started")));
  writeFiles(foo.project_path, { "app.txt": "later\n" });
  await app.json("finalize", "foo");
  await app.refused("sandbox_running", "discard", "foo");
  writeFiles(marks, { go: "" });
  const { stdout, stderr } = await running;
  const outputs = JSON.parse(stdout).checks.map(({ last_run }) => last_run.output_tail);
  expect(outputs).toEqual(["one", expect.stringContaining("can't run statebox")]);
  expect(stderr).toContain("foo changed while the checks ran");
  expect((await check(app, "foo", "--last")).slow.status).toBe("outdated");
});

test("promote checks the merged code and the rehearsed database, in a tree of their own", async () => {
  const app = appWith({
    look: "cat app.txt limit.txt; bun q.ts dev.db \"SELECT count(*) || '/' || count(age) FROM users\"",
    limit: "! grep strict limit.txt",
    wreck: 'echo "DROP TABLE posts;" > migrations/002_foo.sql; bun q.ts dev.db "DELETE FROM users"',
  });
  app.commit({ "limit.txt": "lax\n" });
  const foo = await app.sandbox("foo", ADD_AGE, { "app.txt": "two\n" });
  sql(foo.db_path, "UPDATE users SET age = 1 WHERE id = 1");
  sql(app.db, "INSERT INTO users (name) VALUES ('Cy')");
  app.commit({ "limit.txt": "strict\n" });

  const refusal = await app.refused("check_failed", "promote", "foo", "--yes");
  expect(refusal).toMatch(/limit exited with status 1.*\n +strict\n/);
  expect(await check(app, "foo", "--last")).toMatchObject({
    look: { on: "merge", passed: true, output_tail: "two\nstrict\n3/0" },
    limit: { passed: false },
  });
  expect((await app.run("promote", "foo", "--yes", "--no-rehearse")).code).toBe(2);
  expect((await app.run("promote", "foo", "--dry-run", "--no-checks")).stdout).toMatch(/Checks +skipped.*--no-checks/s);

  app.commit({ "limit.txt": "lax\n" });
  expect((await check(app, "foo", "--last")).limit.status).toBe("outdated");
  const { checks } = await app.json("promote", "foo", "--yes", "--data");
  expect(checks.map(({ passed }) => passed)).toEqual([true, true, true]);
  expect(checks[0].last_run.output_tail).toBe("two\nlax\n3/1");
  expect([columnsOf(app.db, "users").at(-1), column(app.db, "SELECT count(*) FROM users, posts")]).toEqual([
    "age",
    [9],
  ]);
});

test("a check without a command, or with a name that can't be kept, is refused", () => {
  const problems = (checks) => {
    try {
      return decodeConfig({ database: { path: "dev.db" }, checks }).checks;
    } catch ({ errors }) {
      return errors.map(({ path }) => path);
    }
  };
  expect(problems(null)).toEqual({});
  expect(problems({ "test:unit": "npm test" })).toEqual({ "test:unit": "npm test" });
  expect(problems({ test: null, "../up": "x", lint: "x", Lint: "x" })).toEqual([
    "/checks/test",
    "/checks/..~1up",
    "/checks/Lint",
  ]);
  expect(problems(["npm test"])).toEqual(["/checks"]);
});
