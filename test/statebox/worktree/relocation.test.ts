// A repository that is renamed, moved or copied while it has sandboxes.
import { expect, test } from "bun:test";
import { cpSync, existsSync, mkdtempSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { exec, git, makeRepository, statebox } from "../../support/programs.ts";
import { lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, appAt, column, columnsOf, listing, makeApp, read, worktreesOf } from "../../support/statebox.ts";

const copy = (from, to) => cpSync(from, to, { recursive: true, verbatimSymlinks: true });
const beside = (root, name) => join(dirname(root), name);

async function withWork() {
  const app = makeApp();
  writeFiles(app.root, { ".env": `DATABASE_URL=${app.db}\nROOT=${app.root}\n` });
  return { app, sandbox: await app.sandbox("foo", ADD_AGE, { "new.txt": "work\n" }) };
}

async function expectWhole(root) {
  const app = appAt(root);
  const { worktree_path, db_path, env } = await app.json("show", "foo");
  expect(worktree_path).toStartWith(worktreesOf(app));
  expect(env.DATABASE_URL).toBe(db_path);
  expect(read(worktree_path, ".env")).toBe(`DATABASE_URL=${db_path}\nROOT=${worktree_path}\n`);
  expect(columnsOf(join(worktree_path, "dev.db"), "users")).toContain("age");
  expect(git(worktree_path, "rev-parse", "--path-format=absolute", "--git-common-dir")).toBe(join(root, ".git"));
  expect(await app.problems()).toEqual([]);
  await app.json("promote", "foo", "--yes");
  expect([read(root, "new.txt"), columnsOf(app.db, "users").at(-1)]).toEqual(["work\n", "age"]);
  await app.json("discard", "foo");
  expect(existsSync(worktreesOf(app))).toBe(false);
}

test.each([
  ["renamed", (root) => [root, beside(root, "new-näme"), ""]],
  ["moved", (root) => [root, join(scratch(), "app"), ""]],
  ["moved with the folder above it", (root) => [dirname(root), join(scratch(), "above"), "app"]],
])("sandboxes follow a repository that was %s", async (_, plan) => {
  const { app } = await withWork();
  const [from, to, inner] = plan(app.root);
  renameSync(from, to);
  await expectWhole(join(to, inner));
  expect(existsSync(worktreesOf(app))).toBe(false);
});

const otherDisk = existsSync("/dev/shm") && statSync("/dev/shm").dev !== statSync(scratch()).dev;
test.skipIf(lacks(otherDisk, "a second file system at /dev/shm"))("they follow it to another disk", async () => {
  const { app, sandbox } = await withWork();
  const folder = mkdtempSync("/dev/shm/tasuku-");
  try {
    copy(app.root, join(folder, "app"));
    rmSync(app.root, { recursive: true });
    await expectWhole(join(folder, "app"));
    expect(existsSync(sandbox.worktree_path)).toBe(false);
  } finally {
    rmSync(folder, { recursive: true });
  }
});

test("a copy of the repository never takes or changes the original's sandboxes", async () => {
  const { app } = await withWork();
  const whole = join(scratch(), "above");
  copy(dirname(app.root), whole);
  const alone = appAt(join(scratch(), "app"));
  copy(app.root, alone.root);
  const before = listing(dirname(app.root));
  await expectWhole(join(whole, "app"));
  expect(await alone.problems()).toEqual(["worktree_elsewhere"]);
  expect((await alone.json("env", "foo")).DATABASE_URL).toStartWith(alone.root);
  await alone.json("discard", "foo");
  expect(listing(dirname(app.root))).toEqual(before);
});

test("a submodule follows too, and a command in the sandbox that was left says what to do", async () => {
  const app = makeApp();
  const local = ["-c", "protocol.file.allow=always", "submodule", "--quiet"];
  app.git(...local, "add", makeRepository(), "lib");
  app.git("commit", "-qm", "Add lib");
  const sandbox = await app.sandbox("foo");
  git(sandbox.worktree_path, ...local, "update", "--init");
  const moved = appAt(beside(app.root, "renamed"));
  renameSync(app.root, moved.root);
  expect((await exec([statebox, "diff"], { cwd: sandbox.worktree_path })).stderr).toContain("has moved");
  expect(await moved.json("diff", "foo")).not.toHaveProperty("warnings");
  const { worktree_path, db_path } = await moved.json("show", "foo");
  expect(git(join(worktree_path, "lib"), "rev-parse", "--show-toplevel")).toBe(join(worktree_path, "lib"));
  expect(column(db_path, "SELECT count(*) FROM users")).toEqual([2]);
});

test("status names the worktrees of a .statebox that was deleted", async () => {
  const { app } = await withWork();
  rmSync(join(app.root, ".statebox"), { recursive: true });
  expect(await app.problems()).toEqual(["worktree_unlisted"]);
});
