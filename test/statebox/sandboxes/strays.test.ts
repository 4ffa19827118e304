import { Database } from "bun:sqlite";
import { afterAll, describe, expect, test } from "bun:test";
import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { exec, statebox } from "../../support/programs.ts";
import { lacks } from "../../support/scratch.ts";
import { column, makeApp, sql, worktreesOf } from "../../support/statebox.ts";

const JOBS = "CREATE TABLE jobs (id INTEGER PRIMARY KEY); INSERT INTO jobs VALUES (1);";
const jobsIn = (path) => column(path, "SELECT id FROM jobs");
const hasSecondFileSystem = existsSync("/dev/shm") && statSync("/dev/shm").dev !== statSync(tmpdir()).dev;
const elsewhere = [];
afterAll(() => {
  for (const folder of elsewhere) rmSync(folder, { recursive: true, force: true });
});

/** A sandbox whose app deleted dev.db and made it anew. */
async function afterReset({ isApart = false, mode = "DELETE" } = {}) {
  const app = makeApp();
  if (isApart) {
    elsewhere.push(mkdtempSync("/dev/shm/tasuku-test-"));
    symlinkSync(elsewhere.at(-1), worktreesOf(app));
  }
  const { worktree_path, db_path: fork } = await app.sandbox("foo");
  const own = join(worktree_path, "dev.db");
  rmSync(own);
  sql(own, `PRAGMA journal_mode = ${mode}; ${JOBS}`);
  const isAdopted = () => lstatSync(own).isSymbolicLink();
  return { app, own, fork, isAdopted, former: join(dirname(dirname(fork)), "replaced/main/dev.db") };
}

test.each(["DELETE", "WAL"])("an app that has the file open in %s mode writes on to the adopted fork", async (mode) => {
  const { app, own, fork, isAdopted } = await afterReset({ mode });
  const db = new Database(own);
  db.run("INSERT INTO jobs VALUES (2)");
  await app.json("finalize", "foo");
  db.run("INSERT INTO jobs VALUES (3)");
  await app.json("sql", "foo", "--write", "INSERT INTO jobs VALUES (4)");
  db.run("INSERT INTO jobs VALUES (5)");
  db.close();
  expect([isAdopted(), jobsIn(fork)]).toEqual([true, [1, 2, 3, 4, 5]]);
});

test("adoption waits for a transaction that has a journal", async () => {
  const { app, own, fork, isAdopted } = await afterReset();
  const db = new Database(own);
  db.run("BEGIN; INSERT INTO jobs VALUES (2)");
  await app.run("exec", "foo", "--", "true");
  expect(isAdopted()).toBe(false);
  db.run("COMMIT");
  db.close();
  await app.json("finalize", "foo");
  expect([isAdopted(), jobsIn(fork)]).toEqual([true, [1, 2]]);
});

describe.skipIf(lacks(hasSecondFileSystem, "a second file system at /dev/shm"))("between file systems", () => {
  test("adoption and promote wait until the file is closed", async () => {
    const { app, own, fork, isAdopted } = await afterReset({ isApart: true, mode: "WAL" });
    const db = new Database(own);
    db.run("INSERT INTO jobs VALUES (2)");
    await app.json("finalize", "foo");
    expect(await app.refused("database_link_replaced", "promote", "foo", "--yes")).toContain("Stop that program");
    db.run("INSERT INTO jobs VALUES (3)");
    db.close();
    await app.json("finalize", "foo");
    expect([isAdopted(), jobsIn(fork)]).toEqual([true, [1, 2, 3]]);
  });

  test.skipIf(lacks(Bun.which("strace"), "strace")).each([
    ["as the old fork is set aside", false, "unlink,unlinkat"],
    ["after the copy", true, "symlink,symlinkat"],
  ])("a kill %s is finished by the next command", async (_, isApart, calls) => {
    const { app, own, fork, former, isAdopted } = await afterReset({ isApart });
    const kill = [...(isApart ? [] : ["-P", fork]), "-e", `trace=${calls}`, "-e", `inject=${calls}:signal=KILL`];
    await exec(["strace", ...kill, statebox, "exec", "foo", "--", "true"], { cwd: app.root, env: app.env });
    expect([isAdopted(), existsSync(fork), existsSync(former)]).toEqual([false, true, true]);
    await app.json("finalize", "foo");
    expect([isAdopted(), jobsIn(own), column(former, "SELECT id FROM users")]).toEqual([true, [1], [1, 2]]);
  });
});

test.skipIf(lacks(Bun.which("sqlite3"), "sqlite3"))("a migration command may not remake its database", async () => {
  const apply = "sqlite3 dev.db .dump > all.sql && rm dev.db && cat all.sql migrations/002* | sqlite3 dev.db";
  const app = makeApp({ config: `migrations: {apply: '${apply}'}` });
  app.commit({ "migrations/002_none.sql": "" });
  const { problems } = JSON.parse((await app.run("doctor", "--json")).stdout);
  expect(problems.map(({ code }) => code)).toEqual(["database_link_replaced"]);
  await app.sandbox("foo", undefined, { "migrations/002_jobs.sql": "UPDATE users SET name = 'x';" });
  expect(await app.refused("database_link_replaced", "promote", "foo", "--yes")).toContain("replaced dev.db by a new");
  const { code, stderr } = await app.run("promote", "foo", "--yes", "--no-rehearse");
  expect([code, column(app.db, "SELECT name FROM users")], stderr).toEqual([1, ["Ada", "Bo"]]);
  expect(stderr).toContain("replaced dev.db by a new");
});

test("a discard saves the SQLite files that are not configured", async () => {
  const app = makeApp({ files: { ".gitignore": "*.db*\nvar\n" } });
  const { worktree_path, db_path } = await app.sandbox("foo");
  mkdirSync(join(worktree_path, "var"));
  using open = new Database(join(worktree_path, "var/queue.db"));
  open.run(`PRAGMA journal_mode = WAL; ${JOBS}`);
  sql(join(dirname(db_path), "beside.db"), JOBS);
  const { artifacts } = await app.json("discard", "foo");
  expect(readdirSync(artifacts.unconfigured, { recursive: true }).sort()).toEqual(["var", "var/queue.db"]);
  const saved = [join(artifacts.unconfigured, "var/queue.db"), join(artifacts.data, "main/beside.db")];
  expect(saved.map(jobsIn)).toEqual([[1], [1]]);
});

test("a discard saves the fork that an adoption replaced", async () => {
  const { app } = await afterReset();
  const { artifacts } = await app.json("discard", "foo");
  expect(jobsIn(artifacts["sandbox.db"])).toEqual([1]);
  expect(column(artifacts["replaced.main.db"], "SELECT id FROM users")).toEqual([1, 2]);
});

test("wrangler's own file beside a D1 database is not taken for the app's", async () => {
  const folder = ".wrangler/state/v3/d1/miniflare-D1DatabaseObject";
  const app = makeApp({
    files: { ".gitignore": "dev.db\n.wrangler\n" },
    config: `databases: {d1: {path: ${folder}/a.sqlite}}`,
  });
  mkdirSync(join(app.root, folder), { recursive: true });
  for (const name of ["a", "b", "metadata"]) sql(join(app.root, folder, `${name}.sqlite`), JOBS);
  const named = ({ warnings }) => warnings.map(({ message }) => message.match(/\w+\.sqlite/)?.[0]);
  expect(named(await app.json("doctor"))).toEqual(["b.sqlite"]);
  const { worktree_path } = await app.sandbox("foo");
  for (const name of ["b", "metadata"]) sql(join(worktree_path, folder, `${name}.sqlite`), JOBS);
  expect(named(await app.json("diff", "foo"))).toEqual(["b.sqlite"]);

  rmSync(join(worktree_path, ".wrangler"), { recursive: true });
  mkdirSync(join(worktree_path, folder), { recursive: true });
  await Bun.sleep(30);
  for (const name of ["a", "b", "metadata"]) sql(join(worktree_path, folder, `${name}.sqlite`), JOBS);
  await app.json("finalize", "foo");
  expect(named(await app.json("diff", "foo"))).toEqual(["b.sqlite"]);
});

test.skipIf(lacks(Bun.which("sqlite3"), "sqlite3"))("migrate adopts a database that its command remade", async () => {
  const app = makeApp({ config: "migrations: {apply: 'rm dev.db && cat migrations/* | sqlite3 dev.db'}" });
  const { db_path } = await app.sandbox("foo", undefined, { "migrations/002_jobs.sql": JOBS });
  await app.json("migrate", "foo");
  expect(jobsIn(db_path)).toEqual([1]);
  expect((await app.json("diff", "foo")).schema).toMatchObject([{ name: "jobs", change: "created" }]);
});
