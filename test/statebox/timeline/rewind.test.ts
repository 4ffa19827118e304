import { expect, test } from "bun:test";
import { existsSync, linkSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { otherProcess } from "../../database/support.ts";
import { git } from "../../support/programs.ts";
import { writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, column, columnsOf, makeApp, read, sql } from "../../support/statebox.ts";

const posts = (path) => column(path, "SELECT id FROM posts ORDER BY id");
const MIGRATION = { "migrations/002_seed.sql": "INSERT INTO posts (title) VALUES (hex(randomblob(4)));" };

test.each(["WAL", "DELETE"])("in %s mode, a dev server goes on working and sees the old rows", async (mode) => {
  const app = makeApp();
  sql(app.db, `PRAGMA journal_mode = ${mode}`);
  const real = app.state();
  const { worktree_path: tree, db_path } = await app.sandbox("foo", undefined, { "app.txt": "two\n" });
  await using server = await otherProcess(db_path, `db.run("DELETE FROM posts WHERE id = 3")`);
  await app.json("checkpoint", "foo", "--name", "good");
  await server.ask("DROP TABLE posts");
  writeFiles(tree, { "app.txt": "three\n", "new/file.txt": "x" });
  git(tree, "commit", "-qam", "Break it");
  const broken = git(tree, "rev-parse", "HEAD");

  expect((await app.run("rewind", "foo", "good")).stdout).toBe(
    "Rewound the files and data of foo to checkpoint 1 (good).\n  Take it back  statebox rewind foo 2\n",
  );
  expect(await server.ask("SELECT id FROM posts")).toEqual([[1], [2]]);
  await server.ask("INSERT INTO posts (id) VALUES (9)");
  expect([read(tree, "app.txt"), existsSync(join(tree, "new"))]).toEqual(["two\n", false]);
  expect([git(tree, "rev-parse", "HEAD"), git(tree, "status", "-s").trim()]).toEqual([real.head, "M app.txt"]);

  expect((await app.json("rewind", "foo", "2")).saved.number).toBe(3);
  expect(await server.ask("SELECT name FROM sqlite_master")).toEqual([["users"]]);
  expect([git(tree, "rev-parse", "HEAD"), read(tree, "new/file.txt")]).toEqual([broken, "x"]);
  await app.json("rewind", "foo", "3", "--only", "data");
  expect([posts(db_path), read(tree, "app.txt")]).toEqual([[1, 2, 9], "three\n"]);
  await app.json("rewind", "foo", "0", "--only", "files");
  expect([posts(db_path), read(tree, "app.txt")]).toEqual([[1, 2, 9], "one\n"]);
  expect(app.state()).toEqual(real);
});

test("every row that a busy app wrote before the rewind is in the checkpoint that it saved", async () => {
  const app = makeApp({ rows: "PRAGMA journal_mode = WAL; CREATE TABLE ticks (i)" });
  const { db_path } = await app.sandbox("foo");
  const loop = `db.run("INSERT INTO ticks VALUES (?)", [i]); Bun.sleepSync(2)`;
  await using _ = await otherProcess(db_path, "", loop);
  const { saved } = await app.json("rewind", "foo", "0");
  const one = async (id, query) => (await app.json("sql", id, query)).results[0].rows[0][0];
  expect(await one("foo", "SELECT min(i) FROM ticks")).toBe(
    await one(`foo:${saved.number}`, "SELECT count(*) FROM ticks"),
  );
});

test("a rewind loses no ignored file, and leaves the sandbox's own files alone", async () => {
  const app = makeApp({ files: { ".gitignore": "dev.db*\n.env\ndist/\n" }, ignored: { ".env": "A=1\n" } });
  const { worktree_path: tree } = await app.sandbox("foo", undefined, { "dist/built.js": "built", "notes.txt": "old" });
  await app.json("checkpoint", "foo");
  writeFiles(tree, { ".gitignore": "notes.txt\n", "notes.txt": "new", ".env": "A=2\n" });
  await app.json("rewind", "foo", "1");
  expect(["dist/built.js", "notes.txt", ".env"].map((name) => read(tree, name))).toEqual(["built", "old", "A=2\n"]);
  expect(posts(join(tree, "dev.db"))).toEqual([1, 2, 3]);
  await app.json("rewind", "foo", "2");
  expect(read(tree, "notes.txt")).toBe("new");
});

test("a rewind repairs a ruined database, and never writes through a link", async () => {
  const app = makeApp();
  const { db_path } = await app.sandbox("foo");
  sql(app.db, "DELETE FROM posts");
  const real = app.state();
  const ruins = [
    () => writeFileSync(db_path, "garbage".repeat(100)),
    () => rmSync(dirname(db_path), { recursive: true }),
    () => [rmSync(db_path), symlinkSync(app.db, db_path)],
    () => [rmSync(db_path), linkSync(app.db, db_path)],
  ];
  for (const ruin of ruins) {
    ruin();
    expect((await app.run("rewind", "foo", "0")).stderr).toContain("Restart any program");
    expect([posts(db_path), app.state()]).toEqual([[1, 2, 3], real]);
  }
  renameSync(dirname(db_path), `${dirname(db_path)}-moved`);
  symlinkSync(app.root, dirname(db_path));
  await app.refused("database_not_a_file", "rewind", "foo", "0");
});

test("a locked or damaged database refuses the rewind before any file changes", async () => {
  const app = makeApp();
  const { worktree_path: tree, db_path } = await app.sandbox("foo");
  sql(db_path, "DELETE FROM posts WHERE id = 1");
  await app.json("checkpoint", "foo");
  writeFiles(tree, { "app.txt": "kept\n" });
  sql(db_path, "DELETE FROM posts WHERE id = 2");
  {
    await using _ = await otherProcess(db_path, `db.run("BEGIN IMMEDIATE")`);
    await app.refused("database_locked", "rewind", "foo", "1");
  }
  sql(join(app.root, ".statebox/checkpoints/chunks.db"), "UPDATE chunks SET bytes = x'00' WHERE rowid = 1");
  expect(JSON.parse((await app.run("rewind", "foo", "1", "--json")).stdout).error.code).toBe("checkpoint_damaged");
  expect([read(tree, "app.txt"), posts(db_path), await app.problems()]).toEqual(["kept\n", [3], []]);
});

test("the record of migrations follows a rewind and a fork", async () => {
  const app = makeApp();
  const { db_path } = await app.sandbox("foo", undefined, MIGRATION);
  const applied = async (id) => {
    const { applied, recognised, warnings } = await app.json("migrate", id);
    return [applied.length, recognised, warnings];
  };
  expect(await applied("foo")).toEqual([1, [], []]);
  await app.json("rewind", "foo", "1");
  await app.json("rewind", "foo", "2");
  expect(await applied("foo")).toEqual([0, [], []]);
  await app.json("create", "--name", "bar", "--from", "foo:2");
  expect(await applied("bar")).toEqual([0, [], []]);
  await app.json("rewind", "foo", "1", "--only", "data");
  expect(await applied("foo")).toEqual([1, [], []]);
  expect(posts(db_path)).toEqual([1, 2, 3, 4]);
});

test("a rewind across a sync takes the base back, also out of a conflict", async () => {
  const app = makeApp();
  const { worktree_path: tree, base_commit } = await app.sandbox("foo", undefined, { "mine.txt": "mine\n" });
  app.commit({ "theirs.txt": "theirs\n" });
  const synced = await app.json("sync", "foo");
  const changed = async () => (await app.json("diff", "foo")).files.map(({ path }) => path);
  expect((await app.json("rewind", "foo", "1")).base_commit).toBe(base_commit);
  expect([existsSync(join(tree, "theirs.txt")), await changed()]).toEqual([false, ["mine.txt"]]);
  expect((await app.json("rewind", "foo", "2")).base_commit).toBe(synced.base_commit);
  expect([existsSync(join(tree, "theirs.txt")), await changed()]).toEqual([true, ["mine.txt"]]);

  app.commit({ "mine.txt": "clash\n" });
  expect((await app.run("sync", "foo")).code).toBe(1);
  const conflicted = String((await app.json("rewind", "foo", "2")).saved.number);
  expect([read(tree, "mine.txt"), git(tree, "status", "-s"), await app.problems()]).toEqual(["mine\n", "", []]);
  await app.json("rewind", "foo", conflicted);
  await app.json("create", "--name", "bar", "--from", `foo:${conflicted}`);
  for (const id of ["foo", "bar"]) await app.refused("conflict_unsettled", "promote", id, "--yes");
  writeFiles(tree, { "mine.txt": "settled\n" });
  await app.json("promote", "foo", "--yes");
  expect(read(app.root, "mine.txt")).toBe("settled\n");
});

test("a sync's conflict can be aborted after a rewind to it, and in a fork, and takes back nothing of the branch", async () => {
  const app = makeApp({ files: { "theirs.txt": "old\n" } });
  const foo = await app.sandbox("foo", undefined, { "app.txt": "mine\n" });
  app.commit({ "app.txt": "clash\n", "theirs.txt": "new\n", "added.txt": "new\n" });
  expect((await app.run("sync", "foo")).code).toBe(1);
  writeFiles(foo.worktree_path, { "notes.txt": "x" });
  const status = git(foo.worktree_path, "status", "-s");
  const conflicted = String((await app.json("rewind", "foo", "0")).saved.number);
  await app.json("rewind", "foo", conflicted);
  const bar = await app.json("create", "--name", "bar", "--from", `foo:${conflicted}`);
  for (const { id, worktree_path: tree } of [foo, bar]) {
    const changed = async () => (await app.json("diff", id)).files.map(({ path }) => path);
    expect([git(tree, "status", "-s"), await changed()]).toEqual([status, ["app.txt", "notes.txt"]]);
    git(tree, "merge", "--abort");
    expect([git(tree, "status", "-s"), read(tree, "theirs.txt")]).toEqual(["?? notes.txt", "old\n"]);
    expect(await changed()).toEqual(["app.txt", "notes.txt"]);
  }
});

test("a rewind keeps the branch's commits when HEAD is elsewhere, and prune keeps what was rewound", async () => {
  const app = makeApp();
  const { worktree_path: tree } = await app.sandbox("foo", undefined, { "app.txt": "mine\n" });
  git(tree, "commit", "-qam", "Mine");
  git(tree, "checkout", "-q", "--detach", "HEAD~");
  writeFiles(tree, { "try.txt": "x" });
  const { saved } = await app.json("rewind", "foo", "0");
  await app.sandbox("synced");
  app.commit({ "theirs.txt": "x" });
  await app.json("sync", "synced");
  expect(await app.json("prune", "--older-than", "0s")).toMatchObject({
    discarded: ["synced"],
    skipped: [{ id: "foo", reason: "it is active and its checkpoints have changes (--force discards it)" }],
  });
  await app.json("rewind", "foo", String(saved.number));
  expect(git(tree, "log", "--format=%s").split("\n")).toContain("Mine");
  expect([read(tree, "app.txt"), read(tree, "try.txt")]).toEqual(["one\n", "x"]);
});

test("an ignored file is work after a rewind or a fork exactly if it was at that point", async () => {
  const app = makeApp({ files: { "junk.log": "old" } });
  const files = { ".gitignore": "dev.db*\n*.log\n", "keep.log": "k", "junk.log": "private" };
  const { worktree_path: tree } = await app.sandbox("foo", undefined, files);
  git(tree, "rm", "-q", "--cached", "junk.log");
  git(tree, "add", "--force", "keep.log");
  const changed = async (id) => (await app.json("diff", id)).files.map(({ path, status }) => `${status} ${path}`);
  const before = await changed("foo");
  expect(before).toEqual(["modified .gitignore", "deleted junk.log", "added keep.log"]);
  await app.json("checkpoint", "foo");
  expect((await app.json("rewind", "foo", "0")).saved.number).toBe(2);
  for (const point of ["2", "1"]) {
    await app.json("rewind", "foo", point);
    await app.json("create", "--name", `at${point}`, "--from", `foo:${point}`);
    expect([await changed("foo"), await changed(`at${point}`)]).toEqual([before, before]);
    expect(read(tree, "junk.log")).toBe("private");
  }
});

test("a finalized sandbox is promoted as it was rewound, and a promoted one is not rewound", async () => {
  const app = makeApp();
  await app.json("agent", "run", "--name", "foo", "--", "sh", "-c", "echo good > app.txt");
  await app.json("exec", "foo", "--", "sh", "-c", "echo bad > app.txt");
  await app.json("finalize", "foo");
  await app.json("rewind", "foo", "1");
  await app.json("promote", "foo", "--yes");
  expect(read(app.root, "app.txt")).toBe("good\n");
  await app.refused("sandbox_promoted", "rewind", "foo", "0");
});

test("every database is recorded, rewound, forked and exported", async () => {
  const app = makeApp({ config: "databases:\n  queue:\n    path: ./dev.db-queue\n" });
  sql(join(app.root, "dev.db-queue"), "CREATE TABLE jobs (id); INSERT INTO jobs VALUES (1), (2)");
  const queueOf = ({ databases }) => databases.queue.db_path;
  const foo = await app.sandbox("foo");
  sql(queueOf(foo), "DELETE FROM jobs WHERE id = 1");
  expect((await app.json("checkpoint", "foo")).summary.rows.deleted).toBe(1);
  sql(queueOf(foo), "DELETE FROM jobs");
  await app.json("rewind", "foo", "1");
  const bar = await app.json("create", "--name", "bar", "--from", "foo:1");
  await app.json("export", "foo:1", "out.db", "--db", "queue");
  for (const path of [queueOf(foo), queueOf(bar), join(app.root, "out.db")]) {
    expect(column(path, "SELECT id FROM jobs")).toEqual([2]);
  }
  expect((await app.json("diff", "bar")).databases.queue.tables[0].deleted).toBe(1);
  expect((await app.json("diff", "foo", "--to", "2")).databases.queue.tables[0].deleted).toBe(2);
  expect(await app.json("log", "foo", "--table", "queue:jobs")).toHaveLength(2);
  expect((await app.json("sql", "foo:0", "SELECT count(*) FROM jobs", "--db", "queue")).results[0].rows).toEqual([[2]]);

  writeFiles(app.root, { "statebox.yml": read(app.root, "statebox.yml").replace("queue:", "jobs:") });
  await app.json("rewind", "foo", "2");
  expect(column(queueOf(foo), "SELECT id FROM jobs")).toEqual([]);
});

test("a database that a reset script made anew is a step like any other", async () => {
  const app = makeApp();
  const { worktree_path: tree } = await app.sandbox("foo");
  const path = join(tree, "dev.db");
  rmSync(path);
  sql(path, "CREATE TABLE posts (id INTEGER PRIMARY KEY)");
  const deleted = ({ tables }) => tables.map((table) => table.deleted);
  expect(deleted(await app.json("diff", "foo", "--from", "0"))).toEqual([3, 2]);
  expect((await app.run("exec", "foo", "--", "true")).stderr).toContain("was made anew");
  expect((await app.json("log", "foo"))[0].summary.rows.deleted).toBe(5);
  await app.json("rewind", "foo", "0");
  expect(posts(path)).toEqual([1, 2, 3]);
});

test("sync --refork is the way out after a migration was renumbered, and can be rewound after a prune", async () => {
  const app = makeApp();
  const {
    worktree_path: tree,
    db_path,
    baseline_sha256,
  } = await app.sandbox("foo", undefined, {
    "migrations/002_age.sql": ADD_AGE,
  });
  await app.json("migrate", "foo");
  sql(db_path, "DELETE FROM posts");
  const theirs = "ALTER TABLE users ADD COLUMN city TEXT;";
  app.commit({ "migrations/002_city.sql": theirs });
  sql(app.db, `${theirs} INSERT INTO posts (id) VALUES (4)`);
  renameSync(join(tree, "migrations/002_age.sql"), join(tree, "migrations/003_age.sql"));
  const real = app.state();

  const { reforked } = await app.json("sync", "foo", "--refork");
  expect(reforked.applied).toEqual(["migrations/003_age.sql"]);
  expect([columnsOf(db_path, "users").slice(3), posts(db_path)]).toEqual([
    ["city", "age"],
    [1, 2, 3, 4],
  ]);
  const { tables, files } = await app.json("diff", "foo");
  expect([tables, files.map(({ path }) => path), app.state()]).toEqual([[], ["migrations/003_age.sql"], real]);
  expect((await app.json("migrate", "foo")).applied).toEqual([]);

  expect((await app.json("prune")).baselines).toEqual([]);
  const back = await app.json("rewind", "foo", String(reforked.saved.number));
  expect([back.baseline_sha256, posts(db_path)]).toEqual([baseline_sha256, []]);
  await app.json("rewind", "foo", String(back.saved.number));
  await app.json("promote", "foo", "--yes");
  expect(columnsOf(app.db, "users").slice(3)).toEqual(["city", "age"]);
});
