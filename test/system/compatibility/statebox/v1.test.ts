// v1.tar.gz is a project as the first release left it in /home/user/projects: its statebox.yml, its .statebox with
// ledger, baselines and artifacts, and its worktrees. Never make it again: a later format gets an example of its own.
import { expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exec } from "../../../support/programs.ts";
import { scratch } from "../../../support/scratch.ts";
import { appAt, column, columnsOf, listing, read, sql } from "../../../support/statebox.ts";

async function unpack() {
  const cwd = scratch();
  expect((await exec(["tar", "-xzf", join(import.meta.dir, "v1.tar.gz")], { cwd })).code).toBe(0);
  return appAt(join(cwd, "app"));
}

test("a project of version 1 is read whole", async () => {
  const app = await unpack();
  expect(await app.json("list")).toMatchObject([
    { id: "landed", state: "promoted", exit_code: 0 },
    { id: "waiting", state: "completed", base_branch: "main" },
    { id: "dropped", state: "discarded", exit_code: 1 },
    { id: "open", state: "active", command: null },
  ]);
  expect(await app.json("status")).toMatchObject({ config: { adapter: "raw-sqlite", db_path: app.db }, problems: [] });
  expect(await app.json("diff", "waiting")).toMatchObject({ live: false, schema: [{ name: "tags" }] });
  expect(await app.json("diff", "open")).toMatchObject({ live: true, files: [{ path: "loose.txt" }] });
  expect(await app.json("diff", "dropped")).toMatchObject({ tables: [{ samples: [{ before: { name: "Bo" } }] }] });
  expect((await app.run("diff", "dropped")).stdout).toContain("+draft");
  const { artifacts } = await app.json("show", "dropped");
  expect(column(artifacts["sandbox.db"], "SELECT name FROM users")).toEqual(["Ada"]);
  const fork = await app.json("create", "--snapshot", "seeded");
  expect(columnsOf(fork.db_path, "users")).toEqual(["id", "name"]);
});

test("its promote can be undone, and its sandboxes promoted and discarded", async () => {
  const app = await unpack();
  expect(column(app.db, "SELECT age FROM users")).toEqual([36, null]);
  await app.json("undo", "landed", "--yes");
  expect(columnsOf(app.db, "users")).toEqual(["id", "name"]);
  expect(existsSync(join(app.root, "migrations/002_age.sql"))).toBe(false);
  await app.json("promote", "landed", "--yes");
  await app.json("promote", "waiting", "--yes");
  expect([columnsOf(app.db, "users").at(-1), columnsOf(app.db, "tags")]).toEqual(["age", ["name"]]);
  expect(read((await app.json("discard", "open")).artifacts["files.diff"])).toContain("+loose");
});

const raise = (path) =>
  writeFileSync(
    path,
    readFileSync(path, "utf8").replace(/(version"?: )1/, (_, key) => `${key}999`),
  );

test.each([
  [".statebox/ledger.db", (path) => sql(path, "PRAGMA user_version = 999")],
  [".statebox/runs/dropped/diff.json", raise],
  ["statebox.yml", raise],
])("a newer %s is refused by name, and nothing is written", async (name, makeNewer) => {
  const app = await unpack();
  await app.json("list");
  makeNewer(join(app.root, name));
  const before = listing(app.root);
  const { code, stdout, stderr } = await app.run("diff", "dropped", "--json");
  expect([code > 0, JSON.parse(stdout).error.code]).toEqual([true, "format_too_new"]);
  for (const part of [name, "format version 999", "Upgrade"]) expect(stderr).toContain(part);
  expect(listing(app.root)).toEqual(before);
});

test("a damaged artifact is named", async () => {
  const app = await unpack();
  writeFileSync(join(app.root, ".statebox/runs/dropped/diff.json"), "{");
  expect((await app.run("diff", "dropped")).stderr).toContain("diff.json is damaged");
});
