import { expect, test } from "bun:test";
import { existsSync, lstatSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeFiles } from "../../support/scratch.ts";
import { appAt, column, makeApp, read, sql } from "../../support/statebox.ts";

const QUEUE = "databases:\n  queue: {path: var/queue.db, sandbox_path_env: QUEUE_URL, url_format: file-url}\n";
const JOBS = "CREATE TABLE jobs (id INTEGER PRIMARY KEY); INSERT INTO jobs VALUES (1);";
const IGNORE = { ".gitignore": "*.db*\n.env\nnode_modules\nvar\n.coverage\n.mypy_cache\n" };
const jobsIn = (path) => column(path, "SELECT id FROM jobs");
const codes = ({ warnings = [] }) => warnings.map(({ code }) => code);

function makeDatabase(path, script = JOBS) {
  mkdirSync(dirname(path), { recursive: true });
  sql(path, script);
}

function withQueue(config = QUEUE) {
  const app = makeApp({ config, files: IGNORE });
  const queue = join(app.root, "var/queue.db");
  makeDatabase(queue);
  writeFiles(app.root, { ".env": `COPY=${queue}\nAPP_URL=https://example.com\n` });
  const configure = (lines) => writeFiles(app.root, { "statebox.yml": `database:\n  path: ./dev.db\n${lines}` });
  return { ...app, queue, configure };
}

test("every database is forked, reached in every way, compared and saved", async () => {
  const app = withQueue();
  const { databases, env, worktree_path } = await app.sandbox("foo");
  const fork = databases.queue.db_path;
  expect(env.QUEUE_URL).toBe(`file:${fork}`);
  expect(read(worktree_path, ".env")).toStartWith(`COPY=${fork}\n`);
  await app.json("finalize", "foo");
  sql(join(worktree_path, "var/queue.db"), "INSERT INTO jobs VALUES (2)");
  const changed = { tables: [], databases: { queue: { schema: [], tables: [{ name: "jobs", inserted: 1 }] } } };
  const diff = await app.json("diff", "foo");
  expect(diff).toMatchObject({ ...changed, live: true });
  expect(codes(diff)).toEqual([]);
  const { artifacts } = await app.json("discard", "foo");
  expect([jobsIn(artifacts["sandbox.queue.db"]), artifacts["sandbox.db"]]).toEqual([[1, 2], undefined]);
  expect(await app.json("diff", "foo")).toMatchObject(changed);
  expect(jobsIn(app.queue)).toEqual([1]);
});

test("a snapshot covers all databases and outlives a prune, and an older one says what it lacks", async () => {
  const app = withQueue("");
  await app.json("snapshot", "create", "--name", "old");
  app.configure(QUEUE);
  const one = await app.json("snapshot", "create", "--name", "one");
  sql(app.queue, "INSERT INTO jobs VALUES (2)");
  const two = await app.json("snapshot", "create");
  expect([two.sha256 === one.sha256, two.digest === one.digest]).toEqual([true, false]);
  expect((await app.json("prune")).baselines).toEqual([two.databases.queue.sha256]);
  const forked = await app.json("create", "--snapshot", one.digest.slice(0, 12));
  expect(jobsIn(forked.databases.queue.db_path)).toEqual([1]);
  const { stdout, stderr } = await app.run("--json", "create", "--snapshot", "old");
  expect(stderr).toContain("The database queue was not configured when snapshot old was taken");
  expect(jobsIn(JSON.parse(stdout).databases.queue.db_path)).toEqual([1, 2]);
  const { previous } = await app.json("snapshot", "restore", "one", "--yes");
  expect([jobsIn(app.queue), jobsIn(previous.databases.queue.path)]).toEqual([[1], [1, 2]]);
});

test("run names the real database that changed, and status the fork that is gone", async () => {
  const app = withQueue();
  const write = `new (require("bun:sqlite").Database)(${JSON.stringify(app.queue)}).run("DELETE FROM jobs")`;
  const { warnings, databases } = await app.json("sandbox", "run", "--", process.execPath, "-e", write);
  const [{ digest }] = await app.json("snapshot", "list");
  expect(warnings[0].message).toStartWith(
    `The real database queue changed during the run (jobs). Snapshot ${digest.slice(0, 12)} holds`,
  );
  rmSync(databases.queue.db_path);
  expect(await app.problems()).toEqual(["database_missing"]);
});

test("two names for one file are refused, also through a link", async () => {
  const app = withQueue("databases: {twin: {path: twin.db}}");
  symlinkSync("dev.db", join(app.root, "twin.db"));
  expect((await app.run("list")).stderr).toContain("the databases main and twin are the same file");
});

test("variables reach commands and dotenv files, follow a change and a move, and stay out of real data", async () => {
  const variables = `variables:\n  APP_URL: http://localhost:\${PORT}\n  LOCK: \${DB_PATH}.\${SANDBOX_ID}\n`;
  const app = withQueue(`  sandbox_path_env: []\n${QUEUE}${variables}`);
  const { env, db_path, worktree_path, databases } = await app.sandbox("foo");
  const [url, copy] = [`http://localhost:${env.PORT}`, `COPY=${databases.queue.db_path}`];
  expect([env.APP_URL, env.LOCK, env.DATABASE_URL]).toEqual([url, `${db_path}.foo`, undefined]);
  expect(read(worktree_path, ".env")).toBe(`${copy}\nAPP_URL=${url}\nLOCK=${db_path}.foo\n`);

  app.configure(`${QUEUE}variables: {MODE: a b}`);
  expect((await app.run("exec", "foo", "--", "sh", "-c", 'echo "$MODE,$LOCK,$DATABASE_URL"')).stdout).toBe(
    `a b,,${db_path}\n`,
  );
  expect(read(worktree_path, ".env")).toBe(`${copy}\nAPP_URL=https://example.com\n\nMODE="a b"\n`);

  const log = join(dirname(app.root), "log");
  app.configure(`${QUEUE}${variables}migrations: {apply: '. ./.env; echo "$APP_URL $LOCK" >> ${log}'}`);
  writeFiles(worktree_path, { "migrations/002.txt.sql": "" });
  await app.json("promote", "foo", "--yes");
  const runs = read(log).trim().split("\n");
  expect(runs[0]).toStartWith("http://localhost:");
  expect(runs.at(-1)).toBe(`https://example.com ${app.db}.foo`);

  renameSync(app.root, `${app.root}-moved`);
  const moved = await appAt(`${app.root}-moved`).json("show", "foo");
  expect(moved.env).toMatchObject({ LOCK: `${moved.db_path}.foo`, QUEUE_URL: `file:${moved.databases.queue.db_path}` });
  expect(readlinkSync(join(moved.worktree_path, "var/queue.db"))).toBe(moved.databases.queue.db_path);
  expect(read(moved.worktree_path, ".env")).toContain(`LOCK=${moved.db_path}.foo\n`);
});

test("a SQLite file that is not configured gets the lines that configure it, and caches get none", async () => {
  const app = withQueue("worktree: {include: [var]}\n");
  makeDatabase(join(app.root, "var/untouched.db"));
  const { worktree_path, db_path } = await app.sandbox("foo");
  for (const cache of [".coverage", ".mypy_cache/3/a.db", "node_modules/a/a.db"])
    makeDatabase(join(worktree_path, cache));
  writeFiles(worktree_path, { "notes.db": "text ".repeat(200) });
  expect(codes(await app.json("diff", "foo"))).toEqual([]);

  sql(join(worktree_path, "var/queue.db"), "INSERT INTO jobs VALUES (2)");
  makeDatabase(join(worktree_path, "seen.store"));
  makeDatabase(join(dirname(db_path), "main.db"));
  const { warnings } = await app.json("diff", "foo");
  const lines = warnings.map(({ message }) => message.slice(message.indexOf("\n") + 1));
  expect(lines).toEqual([
    "databases:\n  main2:\n    path: ./main.db",
    "databases:\n  seen:\n    path: ./seen.store",
    "databases:\n  queue:\n    path: ./var/queue.db",
  ]);

  expect((await app.run("diff", "foo", "--stat")).stdout).toContain(`\n${lines[2]}\n`);
  const page = read((await app.json("finalize", "foo")).artifacts["report.html"]);
  expect(page).toContain(`<pre>${lines[2]}\n</pre>`);

  app.configure(`databases:${lines.join("\n").replaceAll("databases:", "")}`);
  const diff = await app.json("diff", "foo");
  expect([codes(diff), diff.files]).toEqual([[], []]);
  const created = { schema: [{ name: "jobs", change: "created" }] };
  expect(diff.databases).toMatchObject({
    main2: created,
    seen: created,
    queue: { tables: [{ inserted: 1, deleted: 0 }] },
  });
});

test("a rehearsal warns of a database that only the migrations make", async () => {
  const app = withQueue("migrations: {apply: 'cp dev.db other.db'}\n");
  await app.sandbox("foo", undefined, { "migrations/002.sql": "" });
  const { warnings } = await app.json("promote", "foo", "--dry-run");
  const found = warnings.filter(({ code }) => code === "database_not_configured");
  expect(found.map(({ message }) => message.split(". ")[0])).toEqual([
    "other.db is a SQLite database that the rehearsal made or changed",
  ]);
});

test("a database that is added later never makes the app's newer rows look deleted, and keeps its fork", async () => {
  const app = withQueue("worktree: {include: [.env, var]}\n");
  const { worktree_path } = await app.sandbox("foo");
  sql(join(worktree_path, "var/queue.db"), "INSERT INTO jobs VALUES (2)");
  sql(app.queue, "INSERT INTO jobs VALUES (3)");
  app.configure(QUEUE);
  const { stdout, stderr } = await app.run("--json", "show", "foo");
  const { databases, artifacts } = JSON.parse(stdout);
  expect(stderr).toContain(artifacts["earlier.queue.db"]);
  expect([jobsIn(artifacts["earlier.queue.db"]), jobsIn(join(worktree_path, "var/queue.db"))]).toEqual([
    [1, 2],
    [1, 3],
  ]);
  expect(read(worktree_path, ".env")).toStartWith(`COPY=${databases.queue.db_path}\n`);

  sql(databases.queue.db_path, "INSERT INTO jobs VALUES (4)");
  app.configure(QUEUE.replace("queue:", "work:"));
  expect((await app.json("diff", "foo")).databases).toMatchObject({ work: { tables: [{ inserted: 1 }] } });
  app.configure("");
  expect(jobsIn((await app.json("discard", "foo")).artifacts["sandbox.work.db"])).toEqual([1, 3, 4]);
});

test("a fork that was deleted and made anew is compared and adopted, unless the old one is still in use", async () => {
  const app = withQueue();
  const { worktree_path, databases, db_path } = await app.sandbox("foo");
  const [own, main] = [join(worktree_path, "var/queue.db"), join(worktree_path, "dev.db")];
  for (const path of [own, main]) rmSync(path);
  sql(own, `PRAGMA journal_mode = WAL; ${JOBS} INSERT INTO jobs VALUES (2)`);
  sql(main, JOBS);
  await Bun.sleep(30);
  sql(db_path, "DELETE FROM posts");
  const expected = { tables: [{ name: "posts" }], databases: { queue: { tables: [{ inserted: 1 }] } } };
  const diff = await app.json("diff", "foo");
  expect(diff).toMatchObject({ ...expected, warnings: [{ code: "database_link_replaced" }] });
  await app.run("exec", "foo", "--", "true");
  expect([readlinkSync(own), jobsIn(databases.queue.db_path)]).toEqual([databases.queue.db_path, [1, 2]]);
  expect(lstatSync(main).isFile()).toBe(true);
  expect(await app.json("diff", "foo")).toMatchObject(expected);
});

test("D1's folder, made anew with two databases, is adopted whole and follows a move", async () => {
  const folder = "var/miniflare-D1DatabaseObject";
  const app = withQueue(`databases: {a: {path: ${folder}/a.sqlite}, b: {path: ${folder}/b.sqlite}}`);
  const { worktree_path } = await app.sandbox("foo");
  rmSync(join(worktree_path, "var"), { recursive: true });
  for (const name of "ab") makeDatabase(join(worktree_path, folder, `${name}.sqlite`));
  const { databases } = await app.json("finalize", "foo");
  expect([jobsIn(databases.a.db_path), jobsIn(databases.b.db_path)]).toEqual([[1], [1]]);
  renameSync(app.root, `${app.root}-moved`);
  const moved = await appAt(`${app.root}-moved`).json("show", "foo");
  expect(readlinkSync(join(moved.worktree_path, folder))).toBe(dirname(moved.databases.a.db_path));
});

test("a data folder comes along, also to a rehearsal, and what changes in it is named and saved", async () => {
  const app = withQueue();
  const inFolder = (path) => `{path: ${path}, sandbox_path_env: DATA, url_format: directory}`;
  const apply = 'test -f "$DATA/key" && test -f "$DATA/more/deep.db" && touch "$DATA/migrated"';
  app.configure(`databases:
  queue: ${inFolder("var/queue.db")}
  cache: ${inFolder("var/cache.db")}
  deep: {path: var/more/deep.db}
migrations: {apply: '${apply}'}`);
  writeFiles(app.root, { "var/key": "one", "var/same": "same", "var/uploads/old": "old" });
  symlinkSync(join(app.root, "var/key"), join(app.root, "var/alias"));
  const { env, databases } = await app.sandbox("foo", undefined, { "migrations/002.sql": "" });
  expect([databases.queue.db_path, databases.cache.db_path].map(dirname)).toEqual([env.DATA, env.DATA]);
  expect(readlinkSync(join(env.DATA, "more/deep.db"))).toBe(databases.deep.db_path);
  expect(codes(await app.json("diff", "foo"))).toEqual([]);
  await app.json("promote", "foo", "--dry-run");
  expect(existsSync(join(app.root, "var/migrated"))).toBe(false);

  writeFiles(env.DATA, { alias: "two", same: "same", "uploads/new": "new" });
  rmSync(join(env.DATA, "uploads/old"));
  const { artifacts } = await app.json("discard", "foo");
  const { warnings } = await app.json("diff", "foo");
  expect(warnings.map(({ message }) => message.split("\n  ").slice(1))).toEqual([
    ["key (modified)", "uploads/new (added)", "uploads/old (deleted)"],
  ]);
  expect([read(artifacts.data, "queue/key"), read(artifacts.data, "queue/uploads/new")]).toEqual(["two", "new"]);
  expect(read(app.root, "var/key")).toBe("one");
});
