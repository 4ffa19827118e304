import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { otherProcess } from "../../database/support.ts";
import { exec, git, statebox } from "../../support/programs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, column, makeApp, read, sql } from "../../support/statebox.ts";
import { blockWith } from "../../system/manual/support.ts";

const steps = async (app, ...args) => (await app.json("log", ...args)).map(({ number, message }) => [number, message]);
const numbers = async (app, ...args) => (await steps(app, ...args)).map(([number]) => number);
const failure = async (app, ...args) => {
  const { code, stdout } = await app.run("--json", ...args);
  return [code, JSON.parse(stdout).error?.code];
};

test("a checkpoint records what changed, touches no branch or index, and is not repeated", async () => {
  const app = makeApp();
  const { worktree_path: tree, db_path } = await app.sandbox("foo", undefined, { "new.txt": "a\nb\n" });
  expect(await app.json("log", "foo")).toEqual([]);
  sql(db_path, "DELETE FROM posts WHERE id < 3");
  const index = join(git(tree, "rev-parse", "--absolute-git-dir"), "index");
  const gitState = () => [
    readFileSync(index),
    app.git("branch", "-v"),
    app.git("log", "--all", "--format=%H"),
    app.state(),
  ];
  const before = gitState();
  const first = await app.json("checkpoint", "foo", "-m", "Tidy up");
  expect(first).toEqual({
    sandbox: "foo",
    number: 1,
    name: null,
    message: "Tidy up",
    created_at: expect.stringMatching(/^\d{4}-.*Z$/),
    summary: {
      version: 1,
      files: { changed: 1, added: 1, modified: 0, deleted: 0, renamed: 0 },
      lines: { additions: 2, deletions: 0 },
      schema: { changed: 0, created: 0, altered: 0, dropped: 0 },
      rows: { tables: 1, inserted: 0, updated: 0, deleted: 2 },
    },
  });
  expect(gitState()).toEqual(before);
  expect((await app.run("checkpoint", "foo", "-m", "Other")).stdout).toBe(
    "Nothing has changed in foo since checkpoint 1.\n",
  );
  await app.json("checkpoint", "foo", "--name", "tidy");
  expect(await app.json("checkpoint", "foo", "--name", "clean")).toEqual({ ...first, name: "clean" });
  expect(await app.json("log", "foo")).toEqual([{ ...first, name: "clean" }]);

  sql(db_path, "UPDATE users SET name = 'Al' WHERE id = 1");
  await app.refused("checkpoint_exists", "checkpoint", "foo", "--name", "tidy");
  for (const name of ["7", "now", "a:b"]) {
    expect(await failure(app, "checkpoint", "foo", "--name", name)).toEqual([2, "invalid_name"]);
  }
  const { summary } = await app.json("checkpoint", "foo");
  expect([summary.files.changed, summary.rows]).toEqual([0, { tables: 1, inserted: 0, updated: 1, deleted: 0 }]);
  expect((await app.json("sql", "foo:tidy", "SELECT name FROM users WHERE id = 1")).results[0].rows).toEqual([["Ada"]]);
  expect(await failure(app, "sql", "foo:1", "DELETE FROM users", "--write")).toEqual([2, "bad_usage"]);
  expect(await failure(app, "sql", "foo:9", "SELECT 1")).toEqual([2, "checkpoint_not_found"]);
});

test("log finds the step that changed a table or a file, and diff shows any range", async () => {
  const app = makeApp();
  const { worktree_path: tree, db_path } = await app.sandbox("foo", undefined, { "src/a.txt": "a\n" });
  await app.json("checkpoint", "foo");
  sql(db_path, "DELETE FROM posts");
  await app.json("checkpoint", "foo", "-m", "oops\u001b[2J");
  sql(db_path, ADD_AGE);
  writeFiles(tree, { "app.txt": "two\n" });
  await app.json("checkpoint", "foo");
  sql(db_path, "INSERT INTO posts (title) VALUES ('late')");
  writeFiles(tree, { "late.txt": "late\n" });

  expect(await numbers(app, "foo", "--table", "POSTS")).toEqual([2]);
  expect(await numbers(app, "foo", "--table", "users")).toEqual([3]);
  expect(await numbers(app, "foo", "--file", "src/")).toEqual([1]);
  expect(await numbers(app, "foo", "--file", "sr")).toEqual([]);
  const inside = await exec([statebox, "log", "--file", "../app.txt", "--json"], {
    cwd: join(tree, "src"),
    env: app.env,
  });
  expect(JSON.parse(inside.stdout).map(({ number }) => number)).toEqual([3]);
  expect((await app.run("log", "foo")).stdout).toBe(`POINT  NAME  MADE      STEP
1            just now  src/a.txt
2            just now  oops\\x1b[2J
                       posts: 3 deleted
3            just now  app.txt
                       users: altered
`);

  const range = async (...flags) => {
    const { files, schema, tables } = await app.json("diff", "foo", ...flags);
    const counts = tables.map(({ name, inserted, deleted }) => `${name} +${inserted} -${deleted}`);
    return [...files.map(({ status, path }) => `${status} ${path}`), ...schema.map(({ name }) => name), ...counts];
  };
  expect(await range("--from", "1", "--to", "2")).toEqual(["posts +0 -3"]);
  expect(await range("--from", "2", "--to", "0")).toEqual(["deleted src/a.txt", "posts +3 -0"]);
  expect(await range("--from", "3")).toEqual(["added late.txt", "posts +1 -0"]);
  expect(await range("--from", "now", "--to", "3")).toEqual(["deleted late.txt", "posts +0 -1"]);
  expect(await range("--to", "now")).toEqual(await range());
  const { stdout } = await app.run("diff", "foo", "--from", "2", "--to", "3");
  expect(stdout).toContain("from 2 to 3");
  expect(stdout).toContain("+two");
  const { html_path } = await app.json("diff", "foo", "--from", "1", "--to", "2", "--html", join(scratch(), "a.html"));
  expect(read(html_path)).toContain("Table posts lost 3 of its 3 rows.");
  expect(await numbers(app, "foo")).toEqual([1, 2, 3]);
});

test("run, exec, migrate and sync checkpoint by themselves, and keep edits by hand apart", async () => {
  const app = makeApp();
  const script = `echo 1 > a; ${statebox} checkpoint -m inside >/dev/null; echo 2 > b; exit 3`;
  expect((await app.run("agent", "run", "--name", "foo", "--", "sh", "-c", script)).code).toBe(3);
  expect((await app.run("checkpoint", "foo")).stdout).toContain("Nothing has changed");
  writeFiles((await app.json("show", "foo")).worktree_path, { "migrations/002_age.sql": ADD_AGE });
  const ran = await app.run("exec", "foo", "--", "sh", "-c", "echo https://me:secret@example.com > c; echo hi; exit 4");
  expect(ran).toMatchObject({ code: 4, stdout: "hi\n", stderr: "" });
  await app.json("exec", "foo", "--", "true");
  await app.json("migrate", "foo");
  app.commit({ "theirs.txt": "x\n" });
  await app.json("sync", "foo");
  const log = await steps(app, "foo");
  expect(log.map(([, message]) => message.slice(0, 12))).toEqual([
    "inside",
    "sh -c 'echo ",
    "Before sh -c",
    "sh -c 'echo ",
    "migrate",
    "sync",
  ]);
  expect(JSON.stringify(log)).not.toContain("secret");
});

test("checkpoints.auto: false leaves only those that are asked for", async () => {
  const app = makeApp({ config: "checkpoints:\n  auto: false\n" });
  await app.json("agent", "run", "--name", "foo", "--", "touch", "a");
  await app.json("exec", "foo", "--", "touch", "b");
  expect([await numbers(app, "foo"), app.git("for-each-ref", "refs/statebox-checkpoints")]).toEqual([[], ""]);
  expect((await app.json("checkpoint", "foo")).summary.files.added).toBe(2);
});

test("an automatic checkpoint that fails changes nothing about the command, and log tells of it", async () => {
  const app = makeApp();
  const { db_path } = await app.sandbox("foo");
  {
    await using _ = await otherProcess(db_path, `db.run("BEGIN EXCLUSIVE")`);
    expect(await app.run("exec", "foo", "--", "touch", "a")).toMatchObject({ code: 0, stdout: "", stderr: "" });
  }
  expect((await app.run("log", "foo")).stderr).toMatch(/automatic checkpoint could not be made.*touch a.*locked/);
});

test("a missing or corrupt database is recorded as such, and never as no change", async () => {
  const app = makeApp();
  const { db_path } = await app.sandbox("foo");
  writeFileSync(db_path, "this is no database".repeat(20));
  expect((await app.json("checkpoint", "foo")).warnings.map(({ code }) => code)).toEqual(["not_a_database"]);
  rmSync(db_path);
  expect((await app.run("checkpoint", "foo")).stdout).toEndWith(": database not compared.\n");
  expect((await app.json("checkpoint", "foo")).warnings.map(({ code }) => code)).toEqual(["database_missing"]);
  expect(await numbers(app, "foo", "--table", "users")).toEqual([1, 2]);
  expect((await app.json("diff", "foo", "--from", "0", "--to", "2")).warnings[0].message).toContain("At foo:2");
  await app.json("export", "foo:1", "bytes");
  expect(read(app.root, "bytes")).toBe("this is no database".repeat(20));
  await app.refused("database_missing", "export", "foo:2", "none");
});

test("export writes an ordinary file without deleted rows, and overwrites nothing", async () => {
  const app = makeApp();
  const { db_path } = await app.sandbox("foo");
  sql(db_path, "PRAGMA secure_delete = OFF; DELETE FROM users WHERE id = 2");
  const folder = scratch();
  await app.json("export", "foo", join(folder, "now.db"));
  await app.json("export", "foo:0", join(folder, "start.db"));
  expect(["now.db", "start.db"].map((name) => column(join(folder, name), "SELECT name FROM users"))).toEqual([
    ["Ada"],
    ["Ada", "Bo"],
  ]);
  expect(read(folder, "now.db")).not.toContain("bo@example.com");
  for (const file of [join(folder, "now.db"), "dev.db", "dev.db-wal"])
    await app.refused("export_exists", "export", "foo", file);
  expect(await failure(app, "export", "foo", "no/such/folder.db")).toEqual([2, "bad_usage"]);
});

test("checkpoints outlive git gc, are not pushed, and go with their sandbox but not with its fork", async () => {
  const app = makeApp();
  const { worktree_path: tree, db_path } = await app.sandbox("foo", undefined, { "a.txt": "committed\n" });
  git(tree, "add", "a.txt");
  git(tree, "commit", "-qm", "Dropped later");
  writeFiles(tree, { "b.txt": "loose\n" });
  sql(db_path, "DELETE FROM posts WHERE id = 1");
  await app.json("checkpoint", "foo");
  sql(db_path, "CREATE TABLE big AS SELECT randomblob(3000000)");
  await app.json("rewind", "foo", "0");
  const collect = () => {
    app.git("reflog", "expire", "--expire=now", "--all");
    app.git("gc", "-q", "--prune=now");
  };
  collect();
  const remote = scratch();
  git(remote, "init", "-q", "--bare");
  for (const flag of ["--all", "--tags"]) app.git("push", "-q", flag, remote);
  expect(git(remote, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main\nrefs/heads/statebox/foo");

  const used = async () => (await app.json("status")).disk_bytes.checkpoints;
  expect(await used()).toBeGreaterThan(3e6);
  const bar = await app.json("create", "--name", "bar", "--from", "foo:1");
  await app.json("discard", "foo", "--purge");
  expect(await used()).toBeLessThan(0.5e6);
  await app.refused("sandbox_discarded", "log", "foo");
  git(bar.worktree_path, "reset", "-q", "--hard", "main");
  rmSync(join(bar.worktree_path, "b.txt"));
  sql(bar.db_path, "DELETE FROM posts");
  await app.json("prune");
  collect();
  await app.json("rewind", "bar", "0");
  expect([read(bar.worktree_path, "a.txt"), read(bar.worktree_path, "b.txt")]).toEqual(["committed\n", "loose\n"]);
  expect(column(bar.db_path, "SELECT id FROM posts")).toEqual([2, 3]);
  await app.json("reset", "--yes");
  expect(app.git("for-each-ref", "refs/statebox-checkpoints")).toBe("");
  expect(existsSync(join(app.root, ".statebox/checkpoints/chunks.db"))).toBe(false);
});

test("an edit of equal size is seen, in the second of the checkout and after it", async () => {
  const app = makeApp();
  const sandboxes = [await app.sandbox("early", undefined, { "app.txt": "two\n" }), await app.sandbox("late")];
  await Bun.sleep(1100);
  const changed = async ({ id }) => {
    await app.json("checkpoint", id);
    return (await app.json("diff", id)).files.length;
  };
  expect([await changed(sandboxes[0]), await changed(sandboxes[1])]).toEqual([1, 0]);
  writeFiles(sandboxes[1].worktree_path, { "app.txt": "two\n" });
  expect(await changed(sandboxes[1])).toBe(1);
});

test("the manual's example runs as typed", async () => {
  const app = makeApp();
  const { db_path } = await app.sandbox("foo");
  const env = { ...app.env, PATH: `${dirname(statebox)}:${app.env.PATH}` };
  const script = blockWith("docs/timeline.md", "sh", "--name good");
  const { code, stdout, stderr } = await exec(["sh", "-ec", script], { cwd: app.root, env });
  expect(code, stderr).toBe(0);
  expect(stdout).toContain("posts: 3 deleted");
  expect(column(db_path, "SELECT id FROM posts")).toEqual([1, 2, 3]);
});
