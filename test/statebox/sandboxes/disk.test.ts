// What stays on the disk, and that all of it can still be read back after compaction.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../../../runtime/files/temporary.ts";
import { loadProject } from "../../../runtime/statebox/operations/load-project.ts";
import { databaseToSend } from "../../../runtime/statebox/remote/sent-state.ts";
import { scratch } from "../../support/scratch.ts";
import { ADD_AGE, column, columnsOf, makeApp, sql } from "../../support/statebox.ts";

const wholeCopies = (app) =>
  [...new Bun.Glob("**/*.{sqlite,db}").scanSync({ cwd: join(app.root, ".statebox") })].filter(
    (path) => !/(ledger|chunks)\.db$/.test(path),
  );
const rename = (app, name) => sql(app.db, `UPDATE posts SET title = '${name}' WHERE id = 1`);
const titleIn = (path) => column(path, "SELECT title FROM posts WHERE id = 1")[0];

test("a promote leaves one whole copy, a refusal none, and a baseline goes with its last user", async () => {
  const app = makeApp();
  const stored = await app.json("snapshot", "create");
  rename(app, "first");
  const foo = await app.sandbox("foo", ADD_AGE);
  rename(app, "second");
  const bar = await app.sandbox("bar", "DELETE FROM posts");
  rename(app, "third");
  const before = wholeCopies(app);
  await app.refused("data_loss", "promote", "bar", "--yes");
  expect(wholeCopies(app)).toEqual(before);
  await app.json("promote", "foo", "--yes");
  expect(wholeCopies(app)).toHaveLength(before.length + 1);

  for (const id of ["foo", "bar"]) await app.json("discard", id, "--purge");
  const unnamed = (await app.json("snapshot", "list")).filter(({ name }) => name === null).map(({ sha256 }) => sha256);
  expect(unnamed).toEqual([stored.sha256, bar.baseline_sha256]);
  expect(wholeCopies(app).join()).not.toContain(foo.baseline_sha256);
  await app.json("undo", "foo", "--yes");
  expect([columnsOf(app.db, "users").includes("age"), wholeCopies(app).length]).toEqual([false, 4]);
});

test("after prune --compact, undo, restore, export and a new sandbox still work", async () => {
  const app = makeApp();
  rename(app, "before foo");
  const foo = await app.sandbox("foo", ADD_AGE);
  sql(foo.db_path, "UPDATE posts SET title = 'by hand' WHERE id = 1");
  await app.json("promote", "foo", "--yes");
  const saved = Object.values((await app.json("discard", "foo")).artifacts).find((path) => path.endsWith(".db"));
  rename(app, "before bar");
  await app.json("snapshot", "create", "--name", "before-promote-mine");
  await app.sandbox("bar");
  rename(app, "before baz");
  await app.sandbox("baz");
  const [automatic, mine] = await app.json("snapshot", "list");
  const bytes = readFileSync(automatic.path);

  const expected = {
    compacted: [automatic.path, saved],
    compacted_bytes: (await app.json("status")).compactable_bytes,
  };
  expect(await app.json("prune", "--compact", "--dry-run")).toMatchObject(expected);
  expect(await app.json("prune", "--compact")).toMatchObject(expected);
  expect([automatic.path, saved, mine.path].map((path) => existsSync(path))).toEqual([false, false, true]);
  expect((await app.json("snapshot", "list"))[0]).toEqual({ ...automatic, compacted: true });
  // The copy that the others are stored against outlives its sandbox.
  await app.json("discard", "baz", "--purge");
  await app.json("prune");
  expect(await app.problems()).toEqual([]);

  expect(titleIn((await app.json("export", "foo", join(scratch(), "foo.db"))).path)).toBe("by hand");
  await app.json("undo", "foo", "--yes");
  expect([columnsOf(app.db, "users").includes("age"), titleIn(app.db)]).toEqual([false, "before baz"]);
  await app.json("prune", "--compact");
  await app.json("snapshot", "restore", "before-promote-foo", "--yes");
  expect([titleIn(app.db), readFileSync(automatic.path).equals(bytes)]).toEqual(["before foo", true]);
  const again = await app.json("create", "--snapshot", "before-undo-foo");
  expect(columnsOf(again.db_path, "users")).toContain("age");

  await app.json("discard", "foo", "--purge");
  expect(readFileSync(join(app.root, ".statebox/checkpoints/chunks.db")).includes("by hand")).toBe(false);
  await app.json("reset", "--all", "--yes");
  expect([wholeCopies(app), existsSync(join(app.root, ".statebox/checkpoints/chunks.db"))]).toEqual([[], false]);
});

test("with storage.compact, cycles leave two whole copies, and nothing is stored against a damaged one", async () => {
  const app = makeApp({ config: "storage:\n  compact: true\n" });
  for (const id of ["foo", "bar"]) {
    rename(app, id);
    await app.sandbox(id, ADD_AGE);
    for (const command of ["promote", "undo"]) await app.json(command, id, "--yes");
    await app.json("discard", id);
  }
  expect(wholeCopies(app).length).toBeLessThanOrEqual(2);

  await app.sandbox("baz", ADD_AGE);
  const anchor = (await app.json("snapshot", "list")).find(({ name, compacted }) => name && !compacted).path;
  rmSync(anchor);
  writeFileSync(anchor, "damaged");
  const { code, stderr } = await app.run("discard", "baz");
  expect([code, stderr]).toEqual([0, expect.stringContaining("does not match its digest")]);
  expect(wholeCopies(app).filter((path) => path.startsWith("runs/baz/"))).toHaveLength(1);
});

test("deleted rows are in neither a snapshot nor what a remote run is sent", async () => {
  const app = makeApp();
  sql(
    app.db,
    "PRAGMA secure_delete = OFF; CREATE TABLE gone (a); INSERT INTO gone VALUES ('deleted secret'); DROP TABLE gone",
  );
  const { baseline_sha256, db_path } = await app.sandbox("foo");
  const project = await loadProject({ cwd: app.root, signal: new AbortController().signal, reporter: {} });
  using _ = project.ledger;
  const sent = await databaseToSend(project, { name: "main", fork: db_path, baseline_sha256 }, undefined, scratch());
  const files = [db_path, sent.path, (await app.json("snapshot", "create")).path];
  expect(files.map((path) => readFileSync(path).includes("deleted secret"))).toEqual([true, false, false]);
});

test("a command removes the temporary folders of killed ones, and no others", async () => {
  const app = makeApp();
  await app.sandbox("foo");
  using held = temporaryFolder("diff");
  temporaryFolder("diff")[Symbol.dispose]();
  expect(existsSync(held.path)).toBe(true);
  app.env.TMPDIR = scratch();
  for (const name of ["tasuku-diff-abc123.held", "mine"]) mkdirSync(join(app.env.TMPDIR, name));
  await app.json("diff", "foo");
  expect(readdirSync(app.env.TMPDIR)).toEqual(["mine"]);
});
