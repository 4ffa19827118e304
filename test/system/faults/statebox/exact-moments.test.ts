// kill -9 at the moments that matter. The migration command kills its own parent, so each moment is exact.
import { expect, test } from "bun:test";
import { existsSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isLinux, isRoot, lacks, scratch, writeFiles } from "../../../support/scratch.ts";
import { ADD_AGE, appAt, column, columnsOf, makeApp, sql } from "../../../support/statebox.ts";

const STEPS = ["INSERT INTO users (name) VALUES ('first')", "CREATE TABLE tags (name)"];

/** On the real database, and only once, the command kills statebox after `steps` of its two steps. */
async function killedAfter(steps) {
  const armed = join(writeFiles(scratch(), { armed: "" }), "armed");
  const script = `import { Database } from "bun:sqlite"; import { existsSync, rmSync } from "node:fs";
const path = process.env.SANDBOX_DB_PATH, kills = !path.includes(".statebox") && existsSync(${JSON.stringify(armed)});
for (const step of ${JSON.stringify(STEPS)}.slice(0, kills ? ${steps} : 2)) new Database(path).run(step);
if (kills) { rmSync(${JSON.stringify(armed)}); process.kill(process.ppid, "SIGKILL"); }`;
  const app = makeApp({ files: { "migrate.ts": script }, config: "migrations:\n  apply: exec bun migrate.ts\n" });
  sql((await app.sandbox("foo", undefined, { "app.txt": "two\n" })).db_path, STEPS.join(";"));
  expect((await app.run("promote", "foo", "--yes")).code).toBe(137);
  expect(await app.problems()).toEqual(["promote_interrupted"]);
  return app;
}

async function expectLandedOnce(app) {
  expect(await app.json("promote", "foo", "--yes")).toMatchObject({ state: "promoted" });
  expect(column(app.db, "SELECT count(*) FROM users WHERE name = 'first' UNION ALL SELECT count(*) FROM tags")).toEqual(
    [1, 0],
  );
  expect([app.git("show", "HEAD:app.txt"), await app.problems()]).toEqual(["two", []]);
}

test.each([0, 2])("killed after %d of 2 steps, promote finishes without applying anything twice", async (steps) => {
  const app = await killedAfter(steps);
  sql(app.db, "INSERT INTO posts (title) VALUES ('written since')");
  await app.sandbox("other");
  await app.refused("promote_interrupted", "promote", "other", "--yes");
  await expectLandedOnce(app);
  expect(app.git("rev-list", "--merges", "--count", "HEAD")).toBe("1");
  expect(column(app.db, "SELECT count(*) FROM posts")).toEqual([4]);
});

test("killed half way, promote refuses and offers undo, after which all of it lands", async () => {
  const app = await killedAfter(1);
  expect(await app.refused("promote_half_done", "promote", "foo", "--yes")).toContain("statebox undo foo");
  await app.json("undo", "foo", "--yes");
  expect(column(app.db, "SELECT name FROM users")).toEqual(["Ada", "Bo"]);
  await expectLandedOnce(app);
});

test("the undo of a half-done promote does not take rows that were written since", async () => {
  const app = await killedAfter(1);
  sql(app.db, "INSERT INTO posts (title) VALUES ('written since')");
  expect(await app.json("undo", "foo", "--yes")).toMatchObject({ tables_kept: [{ name: "posts", inserted: 1 }] });
  expect(column(app.db, "SELECT name FROM users UNION ALL SELECT title FROM posts WHERE id > 3")).toEqual([
    "Ada",
    "Bo",
    "written since",
  ]);
});

test("in a table that a half-done promote changed, a later edit is told from the promote's own", async () => {
  const app = await killedAfter(1);
  sql(app.db, "UPDATE users SET name = 'edited since' WHERE name = 'first'");
  expect(await app.refused("data_loss", "undo", "foo", "--yes")).toContain("users: 1 updated");
});

test("a killed create is named by status, and repeating it finishes the job", async () => {
  const once = join(scratch(), "once");
  const app = makeApp({ config: `worktree:\n  setup: test -e ${once} || { touch ${once}; kill -9 $PPID; }\n` });
  expect((await app.run("sandbox", "create", "--name", "foo")).code).toBe(137);
  expect([await app.problems(), await app.json("list")]).toEqual([["create_interrupted"], []]);
  expect(existsSync((await app.sandbox("foo")).db_path)).toBe(true);
  expect(await app.problems()).toEqual([]);
});

test("a killed run is named by status, and keeps its work", async () => {
  const app = makeApp();
  await app.run("agent", "run", "--name", "foo", "--", "sh", "-c", "echo x >work; kill -9 $PPID");
  expect(await app.problems()).toEqual(["run_interrupted"]);
  await app.json("sandbox", "finalize", "foo");
  expect([app.git("show", "statebox/foo:work"), await app.problems()]).toEqual(["x", []]);
});

test("a migration command that reaches the real database in the rehearsal is caught before the merge", async () => {
  const app = makeApp({ config: "migrations:\n  apply: bun fixed.ts\n" });
  const script = `new (require("bun:sqlite").Database)(${JSON.stringify(app.db)}).run("CREATE TABLE escaped (a)")`;
  await app.sandbox("foo", undefined, { "fixed.ts": script });
  await app.refused("real_database_reached", "promote", "foo", "--yes");
  expect(existsSync(join(app.root, "fixed.ts"))).toBe(false);
  expect(column(app.db, "SELECT name FROM sqlite_master")).toEqual(["users", "posts"]);
});

test.skipIf(lacks(isLinux && isRoot, "root on Linux, to mount a tmpfs"))(
  "a full disk is a clear error, and the command works once there is room",
  async () => {
    const disk = scratch("disk");
    expect(Bun.spawnSync(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]).stderr.toString()).toBe("");
    try {
      Bun.spawnSync(["cp", "-a", makeApp().root, disk]);
      const app = appAt(join(disk, "app"));
      await app.json("status");
      const filler = join(disk, "filler");
      const withMoreAndMoreRoom = async (...args) => {
        for (let room = 0; ; room += 24_576) {
          const { bavail, bsize } = statfsSync(disk);
          writeFileSync(filler, Buffer.alloc(Math.max(0, bavail * bsize - room)));
          const { code, stderr } = await app.run(...args);
          rmSync(filler);
          if (code === 0) return expect(room).toBeGreaterThan(0);
          expect(stderr).toMatch(/disk is full/);
          expect(column(app.db, "PRAGMA integrity_check")).toEqual(["ok"]);
        }
      };
      await withMoreAndMoreRoom("sandbox", "create", "--name", "foo");
      const { worktree_path, db_path } = await app.json("show", "foo");
      writeFiles(worktree_path, { "migrations/002.sql": ADD_AGE });
      sql(db_path, ADD_AGE);
      await withMoreAndMoreRoom("sandbox", "finalize", "foo");
      await withMoreAndMoreRoom("promote", "foo", "--yes");
      expect(columnsOf(app.db, "users")).toContain("age");
      await withMoreAndMoreRoom("undo", "foo", "--yes");
      await withMoreAndMoreRoom("discard", "foo");
      expect([columnsOf(app.db, "users"), await app.problems()]).toEqual([["id", "name", "email"], []]);
    } finally {
      Bun.spawnSync(["umount", disk]);
    }
  },
);

test("a reset keeps the copy from before a killed promote as a snapshot", async () => {
  const app = await killedAfter(1);
  await app.json("reset", "--yes");
  await app.json("snapshot", "restore", "before-promote-foo", "--yes");
  expect([column(app.db, "SELECT name FROM users"), existsSync(join(app.root, ".statebox/landing/promote"))]).toEqual([
    ["Ada", "Bo"],
    false,
  ]);
});

test("a table that the app made while a promote was half done is not undone unasked", async () => {
  const app = await killedAfter(1);
  sql(app.db, "CREATE TABLE cache (key, value); INSERT INTO cache VALUES (1, 2)");
  expect(await app.refused("data_loss", "undo", "foo", "--yes")).toContain("cache: 1 inserted");
});

test("a discard that is killed while it deletes git's record of the worktree leaves none of it, once repeated", async () => {
  const app = makeApp();
  await app.sandbox("foo");
  const record = join(app.root, ".git/worktrees/foo");
  // So many that the deletion is still under way when `gitdir`, which identifies the record, has gone.
  writeFiles(record, Object.fromEntries(Array.from({ length: 10_000 }, (_, number) => [`padding-${number}`, ""])));
  const child = app.start(["discard", "foo"]);
  while (child.exitCode === null && existsSync(join(record, "gitdir"))) await Bun.sleep(1);
  child.kill("SIGKILL");
  await child.exited;
  await app.json("discard", "foo");
  expect([record, join(app.root, ".git/statebox-removed")].filter(existsSync)).toEqual([]);
  expect(await app.problems()).toEqual([]);
});
