// v1-every-state.tar.gz holds two projects as the first release's binary left them in /home/user/projects.
// `plain` has plain SQL migrations, and `tool` a migration command. Each has a half-done promote: in
// `plain` the merge landed and the migration failed, and in `tool` statebox was killed after the command.
// Never make it again: a later format gets an example of its own.
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { exec } from "../../../support/programs.ts";
import { scratch } from "../../../support/scratch.ts";
import { appAt, column, columnsOf, read, sql } from "../../../support/statebox.ts";

const NO_SUCH_PID = 2 ** 22 + 1;

async function unpack(name) {
  const cwd = scratch();
  expect((await exec(["tar", "-xzf", join(import.meta.dir, "v1-every-state.tar.gz")], { cwd })).code).toBe(0);
  // On this machine, the id of the long-gone migration command may be that of some other process.
  sql(join(cwd, name, ".statebox/ledger.db"), `UPDATE promotions SET command_pid = ${NO_SUCH_PID} WHERE command_pid`);
  return appAt(join(cwd, name));
}

const usersIn = (path) => column(path, "SELECT concat_ws(' ', name, age) FROM users ORDER BY id");
const namesIn = (path) => column(path, "SELECT name FROM sqlite_master WHERE sql NOT NULL ORDER BY name");
const migrationsOf = (app) => readdirSync(join(app.root, "migrations")).sort();

test("sandboxes in every state, and named snapshots, open whole", async () => {
  const app = await unpack("plain");
  expect(await app.json("list")).toMatchObject([
    { id: "undone", state: "completed" },
    { id: "schema", state: "promoted" },
    { id: "rows", state: "promoted" },
    { id: "active", state: "active" },
    { id: "failed", state: "failed", exit_code: 7 },
    { id: "dropped@1", state: "discarded", purged: false },
    { id: "dropped", state: "discarded", purged: false },
    { id: "purged", state: "discarded", purged: true },
    { id: "half", state: "completed" },
  ]);
  expect((await app.json("status")).problems).toMatchObject([{ code: "promote_interrupted", id: "half" }]);
  expect(await app.json("diff", "active")).toMatchObject({
    files: [{ path: "loose.txt" }],
    tables: [{ name: "users", updated: 1 }],
  });
  expect(await app.json("diff", "failed")).toMatchObject({ live: false, files: [{ path: "partial.txt" }] });
  expect(await app.json("diff", "undone")).toMatchObject({ schema: [{ name: "notes" }] });
  expect((await app.run("diff", "dropped@1")).stdout).toContain("+first");
  expect(usersIn((await app.json("show", "dropped")).artifacts["sandbox.db"])).toEqual(["Ada 36", "Cy 36"]);
  expect(columnsOf((await app.json("create", "--snapshot", "seeded")).db_path, "users")).toEqual(["id", "name"]);
  expect(usersIn((await app.json("create", "--snapshot", "with-rows")).db_path)).toEqual(["Ada 36", "Bo", "Cy 36"]);
});

test("a promote whose migration failed is finished once the rows are fixed", async () => {
  const app = await unpack("plain");
  sql(app.db, "UPDATE users SET age = 40 WHERE id = 3");
  expect(await app.json("promote", "half", "--yes")).toMatchObject({ state: "promoted" });
  expect([namesIn(app.db), usersIn(app.db)]).toEqual([
    ["one_age", "users"],
    ["Ada 36", "Bo", "Cy 40"],
  ]);
  expect(await app.problems()).toEqual([]);
});

test("it can be undone, as can the promotes of rows and of schema, and an undone one lands again", async () => {
  const app = await unpack("plain");
  await app.json("undo", "half", "--yes");
  expect(migrationsOf(app)).toEqual(["001_users.sql", "002_age.sql"]);
  await app.json("undo", "rows", "--yes");
  expect([usersIn(app.db), read(app.root, "app.txt")]).toEqual([["Ada", "Bo"], "one\n"]);
  await app.json("undo", "schema", "--yes");
  expect([columnsOf(app.db, "users"), migrationsOf(app)]).toEqual([["id", "name"], ["001_users.sql"]]);
  await app.json("promote", "undone", "--yes");
  expect([namesIn(app.db), await app.problems()]).toEqual([["notes", "users"], []]);
});

test("a promote that was killed after its migration command is finished", async () => {
  const app = await unpack("tool");
  expect(await app.problems()).toEqual(["promote_interrupted"]);
  expect(await app.json("promote", "killed", "--yes")).toMatchObject({ state: "promoted" });
  expect([namesIn(app.db), await app.problems()]).toEqual([["schema_migrations", "tags", "users"], []]);
  expect(app.git("rev-list", "--merges", "--count", "HEAD")).toBe("2");
});

test("it can be undone, as can the finished promote of a migration command", async () => {
  const app = await unpack("tool");
  await app.json("undo", "killed", "--yes");
  expect(namesIn(app.db)).toEqual(["schema_migrations", "users"]);
  await app.json("undo", "command", "--yes");
  expect(columnsOf(app.db, "users")).toEqual(["id", "name"]);
  expect(column(app.db, "SELECT name FROM schema_migrations")).toEqual(["001_users.sql"]);
  expect([migrationsOf(app), await app.problems()]).toEqual([["001_users.sql"], []]);
});

test("its sandboxes gain a timeline", async () => {
  const app = await unpack("plain");
  const { worktree_path, db_path } = await app.json("show", "active");
  const worked = [read(worktree_path, "loose.txt"), usersIn(db_path)];
  expect(await app.json("log", "active")).toEqual([]);
  expect((await app.json("checkpoint", "active")).summary).toMatchObject({ files: { added: 1 }, rows: { updated: 1 } });
  await app.json("rewind", "active", "0");
  expect(await app.json("diff", "active")).toMatchObject({ files: [], schema: [], tables: [] });
  const fork = await app.json("create", "--from", "active:1");
  expect([read(fork.worktree_path, "loose.txt"), usersIn(fork.db_path)]).toEqual(worked);
});
