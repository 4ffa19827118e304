import { expect, test } from "bun:test";
import { git } from "../../support/programs.ts";
import { writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { ADD_AGE, column, columnsOf, makeApp, read, sql } from "../../support/statebox.ts";

async function withWork(options) {
  const app = makeApp(options);
  const foo = await app.sandbox("foo", undefined, { "committed.txt": "a\n", "migrations/002_age.sql": ADD_AGE });
  git(foo.worktree_path, "add", "committed.txt");
  git(foo.worktree_path, "commit", "-qm", "First half");
  await app.json("migrate", "foo");
  sql(foo.db_path, "INSERT INTO posts (title) VALUES ('by hand')");
  await app.json("checkpoint", "foo", "--name", "half");
  return { app, foo };
}

test("a fork has the point's commits, files and rows, and its promote covers all the work", async () => {
  const { app, foo } = await withWork();
  writeFiles(foo.worktree_path, { "later.txt": "x" });
  sql(foo.db_path, "DELETE FROM posts");
  app.commit({ "theirs.txt": "x" });
  sql(app.db, "UPDATE users SET name = 'Al' WHERE id = 1");
  const command = ["sh", "-c", "git log -1 --format=%s; git status -s; echo b > second.txt"];
  const ran = await app.run("agent", "run", "--name", "bar", "--from", "foo:half", "--", ...command);
  expect(ran.stdout).toBe("First half\n?? migrations/002_age.sql\n");
  const { base_commit, base_branch, baseline_sha256 } = foo;
  expect(await app.json("show", "bar")).toMatchObject({ base_commit, base_branch, baseline_sha256 });
  expect((await app.json("log", "bar")).map(({ summary }) => summary.files.changed)).toEqual([1]);

  await app.json("discard", "foo");
  await app.json("promote", "bar", "--yes", "--data");
  expect(app.git("ls-files").split("\n")).toEqual(expect.arrayContaining(["committed.txt", "second.txt"]));
  expect(app.git("ls-files")).not.toContain("later.txt");
  expect(columnsOf(app.db, "users")).toContain("age");
  expect(column(app.db, "SELECT title FROM posts")).toEqual(["one", "two", "three", "by hand"]);
});

test("commits that an undone promote of the first sandbox merged still land with its fork", async () => {
  const { app } = await withWork();
  await app.json("create", "--name", "bar", "--from", "foo:now");
  await app.json("promote", "foo", "--yes");
  await app.json("undo", "foo", "--yes");
  await app.json("promote", "bar", "--yes");
  expect(read(app.root, "committed.txt")).toBe("a\n");
});

test("a migration that landed with the first sandbox is no edit by hand in its fork", async () => {
  const app = makeApp();
  const migration = "UPDATE users SET name = name || '!'; INSERT INTO posts (title) VALUES ('seed');";
  await app.sandbox("foo", undefined, { "migrations/002_seed.sql": migration });
  await app.json("migrate", "foo");
  sql(app.db, "INSERT INTO posts (title) VALUES ('real')");
  await app.json("promote", "foo", "--yes");
  sql(app.db, "UPDATE users SET name = 'Cy' WHERE id = 2");
  const bar = await app.json("create", "--name", "bar", "--from", "foo:now");
  sql(bar.db_path, "UPDATE posts SET title = 'edited' WHERE id = 1");
  expect((await app.json("promote", "bar", "--yes", "--data")).warnings).toEqual([]);
  expect(column(app.db, "SELECT name FROM users")).toEqual(["Ada!", "Cy"]);
  expect(column(app.db, "SELECT title FROM posts")).toEqual(["edited", "two", "three", "real", "seed"]);
});

test("an edit to a migration's random value is counted after a rewind, a refork, and in a fork that is left alone", async () => {
  const app = makeApp();
  const migration = "UPDATE users SET email = hex(randomblob(8));";
  const { db_path } = await app.sandbox("foo", undefined, { "migrations/002_mask.sql": migration });
  const edit = () => sql(db_path, "UPDATE users SET email = 'AAAAAAAAAAAAAAAA' WHERE id = 1");
  const counted = async (id) => {
    const { rows_not_promoted, rows_not_promoted_exact } = await app.json("promote", id, "--dry-run");
    return [rows_not_promoted, rows_not_promoted_exact];
  };
  await app.json("migrate", "foo");
  edit();
  const { saved } = await app.json("rewind", "foo", "1");
  await app.json("rewind", "foo", String(saved.number));
  expect(await counted("foo")).toEqual([1, true]);
  await app.json("create", "--name", "bar", "--from", "foo:now");
  await app.json("sync", "foo", "--refork");
  edit();
  expect(await counted("foo")).toEqual([1, true]);
  await app.json("discard", "foo", "--purge");
  expect(await counted("bar")).toEqual([1, true]);
});

test("the setup runs in a fork, and does not change its data a second time", async () => {
  const setup = `touch node_modules; bun -e 'new (require("bun:sqlite").Database)("dev.db").run("INSERT INTO posts (id) VALUES (NULL)")'`;
  const app = makeApp({ config: `worktree:\n  setup: ${JSON.stringify(setup)}\n` });
  await app.sandbox("foo");
  const bar = await app.json("create", "--name", "bar", "--from", "foo:now");
  expect([read(bar.worktree_path, "node_modules"), column(bar.db_path, "SELECT count(*) FROM posts")]).toEqual([
    "",
    [4],
  ]);
});

test("a git revision with a colon keeps its meaning, and what can't be honoured is refused", async () => {
  const app = makeApp();
  await app.sandbox("main");
  const { base_commit } = await app.json("create", "--from", "main@{2099-01-01 10:00:00}");
  expect(base_commit).toBe(app.git("rev-parse", "main"));
  await app.json("snapshot", "create", "--name", "seeded");
  const failure = async (...args) => {
    const { code, stdout } = await app.run("--json", ...args);
    return [code, JSON.parse(stdout).error.code];
  };
  expect(await failure("create", "--from", "none:1")).toEqual([2, "ref_not_found"]);
  expect(await failure("create", "--from", "main:1")).toEqual([2, "checkpoint_not_found"]);
  expect(await failure("create", "--from", "main:0", "--snapshot", "seeded")).toEqual([2, "bad_usage"]);
  expect(await app.json("list")).toHaveLength(2);
});

test("a fork of a remote run's result is still remote work", async () => {
  const server = await startServer();
  await using _ = { [Symbol.asyncDispose]: () => server.stop() };
  const app = makeApp();
  app.env.TASUKU_RUNTIME_TOKEN = server.token;
  await app.json("agent", "run", "--name", "far", "--url", server.url, "--", "touch", "new.txt");
  const near = await app.json("create", "--from", "far:1");
  expect([near.origin, read(near.worktree_path, "new.txt")]).toEqual(["remote", ""]);
});
