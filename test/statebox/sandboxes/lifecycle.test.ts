import { expect, test } from "bun:test";
import { existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { compareInHelper } from "../../../runtime/changes/database-changes.ts";
import { git } from "../../support/programs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, appAt, column, columnsOf, listing, makeApp, read, sql } from "../../support/statebox.ts";

const paths = ({ files }) => files.map(({ path }) => path);

test("a live diff shows untracked files, and leaves every byte as it was", async () => {
  const app = makeApp();
  sql(app.db, "PRAGMA journal_mode = WAL");

  const { db_path } = await app.sandbox("foo", ADD_AGE, { "app.txt": "two\n", "new.txt": "new\n" });
  sql(db_path, "UPDATE users SET age = 30");
  const before = listing(dirname(app.root));
  const diff = await app.json("diff", "foo", "--samples", "1");
  expect(listing(dirname(app.root))).toEqual(before);
  expect(paths(diff)).toEqual(["app.txt", "migrations/002_foo.sql", "new.txt"]);
  expect(diff).toMatchObject({
    id: "foo",
    state: "active",
    live: true,
    schema: [{ name: "users", change: "altered" }],
  });
  expect(diff.tables).toMatchObject([{ name: "users", updated: 2, samples: [{ after: { age: 30 } }] }]);
});

test("a database large enough for a helper process gives the same diff, and its damage the same warning", async () => {
  const app = makeApp();
  sql(app.db, "CREATE TABLE ballast (bytes); INSERT INTO ballast VALUES (zeroblob(140000000))");
  const foo = await app.sandbox("foo", ADD_AGE);
  sql(foo.db_path, "UPDATE users SET age = 9007199254740993 WHERE id = 2");
  const { files, schema, tables } = await app.json("diff", "foo");
  expect([files.length, schema.length]).toEqual([1, 1]);
  expect(tables).toMatchObject([{ name: "users", samples: [{ after: { age: { integer: "9007199254740993" } } }] }]);
  const [baseline] = new Bun.Glob("*.sqlite").scanSync({ cwd: join(app.root, ".statebox/baselines"), absolute: true });
  expect(await compareInHelper({ baseline, fork: foo.db_path, samples: 5 })).toMatchObject({ schema, tables });

  writeFileSync(foo.db_path, "no database", { flag: "r+" });
  expect(await app.json("diff", "foo")).toMatchObject({ files, warnings: [{ code: "not_a_database" }] });
});

test("a diff is frozen after finalize, and live again once files or rows are edited", async () => {
  const app = makeApp();
  const { worktree_path, db_path } = await app.sandbox("foo", undefined, { "a.txt": "a" });
  expect(await app.json("sandbox", "finalize", "foo")).toMatchObject({ state: "completed" });
  expect(git(worktree_path, "status", "-s")).toBe("");
  expect(await app.json("sandbox", "diff", "foo")).toMatchObject({ live: false });
  writeFiles(worktree_path, { "b.txt": "b" });
  expect(await app.json("diff", "foo")).toMatchObject({ live: true, state: "completed", files: [{}, {}] });
  await app.json("sandbox", "finalize", "foo");
  sql(db_path, "DELETE FROM posts");
  expect(await app.json("diff", "foo")).toMatchObject({ live: true, tables: [{ deleted: 3 }] });
});

test("control characters are shown, a pipe gets no colour, and the page warns of a missing migration", async () => {
  const app = makeApp();
  const { db_path } = await app.sandbox("foo", undefined, { "a\x1b[2J.txt": "\x1b]0;x\x07\n" });
  sql(db_path, `${ADD_AGE} UPDATE users SET name = char(27) || '[31m'`);
  const { stdout } = await app.run("diff", "foo");
  expect(stdout).toContain("\\x1b[2J");
  expect(stdout).not.toContain("\x1b");
  const page = join(scratch(), "review.html");
  expect((await app.run("diff", "foo", "--html", page)).stdout).toBe(`${page}\n`);
  expect((await app.run("diff", "foo", "--stat", "--html", page)).stderr).toContain("--stat does not shorten the page");
  expect(read(page)).toContain("no migration");
  const opened = await appAt(app.root, { ...app.env, BROWSER: "true" }).json("diff", "foo", "--open");
  expect(read(opened.html_path)).toBe(read(page));
  rmSync(dirname(opened.html_path), { recursive: true });
});

test("samples: 0 keeps row values out of diffs and artifacts", async () => {
  const app = makeApp({ config: "diff:\n  samples: 0\n" });
  sql((await app.sandbox("foo")).db_path, "UPDATE users SET name = 'private-value'");
  const { artifacts } = await app.json("sandbox", "finalize", "foo");
  const shown = [(await app.run("diff", "foo")).stdout, ...Object.values(artifacts).map((path) => read(path))];
  expect(shown.join()).not.toContain("private-value");
});

test("discard saves the work first, repeats, frees the name, and purges to a tombstone", async () => {
  const app = makeApp();
  const { worktree_path, db_path } = await app.sandbox("foo", ADD_AGE, { "new.txt": "precious\n" });
  const { artifacts } = await app.json("discard", "foo");
  expect([worktree_path, db_path].filter(existsSync)).toEqual([]);
  expect(app.git("branch", "--list", "statebox/*")).toBe("");
  app.git("apply", "--check", artifacts["files.diff"]);
  expect(columnsOf(artifacts["sandbox.db"], "users")).toContain("age");
  expect((await app.json("sandbox", "discard", "foo")).artifacts).toEqual(artifacts);
  expect((await app.run("diff", "foo")).stdout).toContain("precious");
  await app.refused("sandbox_discarded", "promote", "foo", "--yes");

  await app.sandbox("foo");
  expect(paths(await app.json("diff", "foo@1"))).toContain("new.txt");
  expect((await app.json("discard", "foo")).artifacts["sandbox.db"]).toBeUndefined();
  expect(await app.json("discard", "foo@1", "--purge")).toMatchObject({
    state: "discarded",
    purged: true,
    artifacts: {},
  });
  expect([(await app.json("list")).length, await app.problems()]).toEqual([2, []]);
});

test.each([
  ["worktree_missing", (_, { worktree_path }) => rmSync(worktree_path, { recursive: true })],
  ["worktree_missing", (app, { worktree_path }) => app.git("worktree", "remove", "--force", worktree_path)],
  ["worktree_broken", (_, { worktree_path }) => rmSync(join(worktree_path, ".git"))],
  ["worktree_broken", (app) => rmSync(join(app.root, ".git/worktrees"), { recursive: true })],
  ["branch_missing", (app) => app.git("update-ref", "-d", "refs/heads/statebox/foo")],
  ["database_missing", (_, { db_path }) => rmSync(db_path)],
])("status names what was deleted by hand (%s), and discard still saves the rest", async (code, damage) => {
  const app = makeApp();
  const sandbox = await app.sandbox("foo", undefined, { "app.txt": "committed\n" });
  git(sandbox.worktree_path, "commit", "-qam", "Work");
  damage(app, sandbox);
  expect((await app.json("status")).problems).toMatchObject([
    { code, id: "foo", fix: expect.stringContaining("statebox discard foo") },
  ]);
  expect(read((await app.json("discard", "foo")).artifacts["files.diff"])).toContain("+committed");
  expect([await app.problems(), app.git("worktree", "list").split("\n").length]).toEqual([[], 1]);
});

test.each(
  [
    [
      ["discard", "a"],
      ["discard", "b"],
    ],
    [["prune", "--older-than", "0s", "--force"]],
    [["reset", "--all", "--yes"]],
  ].map((commands) => ({ commands })),
)("no link is followed out of a sandbox: %j", async ({ commands }) => {
  const app = makeApp();
  const outside = writeFiles(scratch("outside"), { "keep.txt": "keep", "dev.db": "keep" });
  symlinkSync(outside, join((await app.sandbox("a")).worktree_path, "link"));
  const { worktree_path, db_path } = await app.sandbox("b");
  for (const path of [worktree_path, dirname(db_path)]) {
    rmSync(path, { recursive: true });
    symlinkSync(outside, path);
  }
  const before = [listing(outside), app.state()];
  for (const command of commands) await app.json(...command);
  expect([listing(outside), app.state()]).toEqual(before);
  expect(existsSync(worktree_path)).toBe(false);
});

test("prune keeps young sandboxes, active ones with changes, and named or used baselines", async () => {
  const app = makeApp();
  await app.json("snapshot", "create", "--name", "kept");
  sql(app.db, "DELETE FROM posts WHERE id = 1");
  const idle = await app.sandbox("idle");
  sql(app.db, "DELETE FROM posts WHERE id = 2");
  await app.sandbox("busy", ADD_AGE);
  expect(await app.json("prune", "--older-than", "7d")).toMatchObject({ discarded: [], baselines: [] });
  const expected = { discarded: ["idle"], skipped: [{ id: "busy" }], baselines: [idle.baseline_sha256] };
  expect(await app.json("prune", "--older-than", "0s", "--dry-run")).toMatchObject(expected);
  expect(await app.json("prune", "--older-than", "0s")).toMatchObject(expected);
  expect((await app.json("prune", "--older-than", "0s", "--force")).discarded).toEqual(["busy"]);
  expect(await app.json("snapshot", "list")).toMatchObject([{ name: "kept" }]);
  await app.json("snapshot", "delete", "kept");
  expect((await app.json("prune")).baselines).toHaveLength(1);
  expect((await app.run("prune", "--older-than", "soon")).code).toBe(2);
});

test("snapshots are stored once, can be forked, and restore keeps the present database", async () => {
  const app = makeApp();
  const first = await app.json("snapshot", "create", "--name", "one");
  expect((await app.json("snapshot", "create", "--name", "two")).path).toBe(first.path);
  sql(app.db, "DELETE FROM posts");
  await app.refused("snapshot_exists", "snapshot", "create", "--name", "one");
  const posts = (path) => column(path, "SELECT count(*) FROM posts")[0];
  expect(posts((await app.json("sandbox", "create", "--snapshot", "one")).db_path)).toBe(3);
  await app.refused("confirmation_required", "snapshot", "restore", "one");
  const { previous } = await app.json("snapshot", "restore", first.sha256.slice(0, 8), "--yes");
  expect(posts(app.db)).toBe(3);
  await app.json("snapshot", "restore", previous.name, "--yes");
  expect(posts(app.db)).toBe(0);

  await app.refused("confirmation_required", "reset");
  await app.json("reset", "--yes");
  expect([await app.json("list"), existsSync(first.path)]).toEqual([[], true]);
  await app.json("reset", "--all", "--yes");
  expect([await app.json("snapshot", "list"), existsSync(first.path), posts(app.db)]).toEqual([[], false, 0]);
});

test("--from names the base, and a prefix must be unique", async () => {
  const app = makeApp();
  app.git("branch", "release");
  app.commit({ "later.txt": "x" });
  expect(await app.json("sandbox", "create", "--name", "fix1", "--from", "release")).toMatchObject({
    base_branch: "release",
    base_commit: app.git("rev-parse", "release"),
  });
  await app.sandbox("fix2");
  expect(await app.run("show", "fix")).toMatchObject({ code: 2, stderr: expect.stringContaining("fix1, fix2") });
});

test("a checkpoint of the fork is no edit", async () => {
  const app = makeApp();
  const write = `new (require("bun:sqlite").Database)("dev.db").run("PRAGMA journal_mode = WAL; DELETE FROM posts"); process.kill(process.pid, 9)`;
  await app.run("agent", "run", "--name", "foo", "--", "bun", "-e", write);
  expect(column((await app.json("show", "foo")).db_path, "PRAGMA wal_checkpoint(TRUNCATE)")).toEqual([0]);
  expect(await app.json("diff", "foo", "--samples", "1")).toMatchObject({ live: false, tables: [{ deleted: 3 }] });
});

test("an edit of the same length, in the same second as the checkout, is seen and committed", async () => {
  const app = makeApp({ config: "worktree:\n  setup: echo two >app.txt\n" });
  await app.sandbox("foo");
  expect(paths(await app.json("diff", "foo"))).toEqual(["app.txt"]);
  await app.json("sandbox", "finalize", "foo");
  expect(app.git("show", "statebox/foo:app.txt")).toBe("two");
});

test("after a finalize has trusted the checkout's times, git still sees an edit of the same length", async () => {
  const app = makeApp();
  const { worktree_path } = await app.sandbox("foo");
  writeFileSync(join(worktree_path, "new.txt"), "new");
  // The checkout's second must be over.
  await Bun.sleep(1100);
  await app.json("finalize", "foo");
  expect(app.git("-C", worktree_path, "status", "--porcelain")).toBe("");
  writeFileSync(join(worktree_path, "app.txt"), "two\n");
  expect(app.git("-C", worktree_path, "status", "--porcelain")).toContain("M app.txt");
  expect(paths(await app.json("diff", "foo"))).toEqual(["app.txt", "new.txt"]);
});
