// A migration command runs on the real database itself, and is judged by what it did there.
import { expect, test } from "bun:test";
import { otherProcess } from "../../../database/support.ts";
import { ADD_AGE, column, columnsOf, sql } from "../../../support/statebox.ts";
import { appWithTool, busyApp } from "../support.ts";

const PROMOTE = ["promote", "foo", "--yes"];
const codes = ({ warnings }) => warnings.map(({ code }) => code);

async function lossOnRealAlone() {
  const app = appWithTool("DELETE FROM users WHERE id = 2");
  await app.sandbox("foo", undefined, { "migrations/002.sql": "CREATE TABLE tags (name);" });
  const { code, stdout, stderr } = await app.run("--json", ...PROMOTE);
  expect([code, JSON.parse(stdout).error.code]).toEqual([1, "data_loss"]);
  for (const part of ["users loses 1 row", "--accept-loss users", "statebox undo foo"]) expect(stderr).toContain(part);
  expect(await app.problems()).toEqual(["promote_interrupted"]);
  return app;
}

test("a loss that only the real run has fails the promote, and an undo brings the rows back", async () => {
  const app = await lossOnRealAlone();
  await app.json("undo", "foo", "--yes");
  expect(column(app.db, "SELECT name FROM users UNION ALL SELECT name FROM sqlite_master WHERE name = 'tags'")).toEqual(
    ["Ada", "Bo"],
  );
});

test("only accepting that loss finishes the promote", async () => {
  const app = await lossOnRealAlone();
  expect((await app.run(...PROMOTE)).code).toBe(1);
  expect(await app.json(...PROMOTE, "--accept-loss", "users")).toMatchObject({
    state: "promoted",
    warnings: [{ code: "data_loss" }],
  });
});

test("a migration that the tool did not record on the real database is not called done", async () => {
  const app = appWithTool("DELETE FROM knex_migrations WHERE name = '003.sql'");
  await app.sandbox("foo", undefined, { "migrations/002.sql": "SELECT 1;", "migrations/003.sql": "SELECT 1;" });
  const { code, stdout } = await app.run("--json", ...PROMOTE);
  expect([code, JSON.parse(stdout).error.code]).toEqual([1, "migration_not_run"]);
});

test("it says beforehand that the app is writing, and the undo keeps all that the app wrote", async () => {
  const app = appWithTool();
  await app.sandbox("foo", undefined, { "migrations/002.sql": `${ADD_AGE} UPDATE users SET age = 1;` });
  expect(codes(await app.json("promote", "foo", "--dry-run"))).toEqual([]);
  await using writer = await busyApp(app.db, "sessions");
  expect(codes(await app.json("promote", "foo", "--dry-run"))).toEqual(["app_writing"]);
  expect(codes(await app.json(...PROMOTE))).toEqual(["app_writing"]);
  await app.json("undo", "foo", "--yes");
  const acknowledged = await writer.stop();
  expect([column(app.db, "SELECT count(*) FROM sessions"), columnsOf(app.db, "users")]).toEqual([
    [acknowledged],
    ["id", "name", "email"],
  ]);
});

test("rows that a busy app deletes from a table of its own are no loss", async () => {
  const app = appWithTool();
  sql(app.db, "INSERT INTO sessions (id) VALUES (-1), (0)");
  await app.sandbox("foo", undefined, { "migrations/002.sql": ADD_AGE });
  const churn = `db.run("BEGIN IMMEDIATE; INSERT INTO sessions (id) VALUES (" + (i + 1) + "); DELETE FROM sessions WHERE id < " + i + "; COMMIT"); Bun.sleepSync(3)`;
  await using _app = await otherProcess(app.db, "", churn);
  expect(codes(await app.json(...PROMOTE))).toEqual(["app_writing"]);
});

test("random values and timestamps of the command's own don't stand in an undo's way", async () => {
  const app = appWithTool();
  const migration = `ALTER TABLE users ADD uid; UPDATE users SET uid = hex(randomblob(8));
    CREATE TABLE roles (id TEXT PRIMARY KEY, name, at DEFAULT CURRENT_TIMESTAMP);
    INSERT INTO roles (id, name) VALUES (hex(randomblob(8)), 'admin');`;
  await app.sandbox("foo", undefined, { "migrations/002.sql": migration });
  await app.json(...PROMOTE);
  await app.json("undo", "foo", "--yes");
  expect(columnsOf(app.db, "users")).toEqual(["id", "name", "email"]);
});

test.each([
  ["rehearsed", []],
  ["not rehearsed", ["--no-rehearse"]],
])("an edit made while the command rewrote the same row is not undone unasked (%s)", async (_, flags) => {
  const app = appWithTool("UPDATE users SET email = 'new@example.com' WHERE id = 1");
  await app.sandbox("foo", undefined, { "migrations/002.sql": "UPDATE users SET name = upper(name);" });
  await app.json(...PROMOTE, ...flags);
  expect(await app.refused("data_loss", "undo", "foo", "--yes")).toMatch(/users: \d updated/);
});

test("an accepted loss does not hide the app's edit of the same table from an undo", async () => {
  const app = appWithTool("UPDATE users SET name = 'Ann' WHERE id = 1");
  await app.sandbox("foo", undefined, { "migrations/002.sql": "ALTER TABLE users DROP COLUMN email;" });
  await app.json(...PROMOTE, "--accept-loss", "users.email", "--allow-drift");
  expect(await app.refused("data_loss", "undo", "foo", "--yes")).toContain("users: 1 updated");
});

test("a promote whose merge was reverted by hand is not finished without its code", async () => {
  const app = appWithTool("SELECT missing");
  await app.sandbox("foo", undefined, { "app.txt": "two\n" });
  expect((await app.run(...PROMOTE)).code).toBe(1);
  app.git("revert", "-m", "1", "--no-edit", "HEAD");
  expect(await app.refused("promote_half_done", ...PROMOTE)).toContain("statebox undo foo");
  expect(await app.json("undo", "foo", "--yes")).toMatchObject({ revert_commit: null });
});

async function stoppedAtRows() {
  const app = appWithTool("UPDATE users SET name = 'Ann' WHERE id = 1");
  const { db_path } = await app.sandbox("foo", undefined, { "migrations/002.sql": "CREATE TABLE tags (name);" });
  sql(db_path, "UPDATE users SET name = 'Al' WHERE id = 1");
  expect((await app.run(...PROMOTE, "--data")).stderr).toContain('step "rows"');
  return app;
}

test("no snapshot is restored under a promote that would then be finished as migrated", async () => {
  const app = await stoppedAtRows();
  await app.refused("promote_interrupted", "snapshot", "restore", "before-promote-foo", "--yes");
});

test("an index that was made while the promote was half done is not undone unasked", async () => {
  const app = await stoppedAtRows();
  sql(app.db, "CREATE INDEX mine ON posts (title)");
  await app.json(...PROMOTE, "--data", "--on-conflict", "ours");
  expect(await app.refused("data_loss", "undo", "foo", "--yes")).toContain("index mine: created");
});
