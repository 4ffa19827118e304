import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { migrateLedger } from "../../../runtime/statebox/ledger/migrate.ts";
import { MIGRATIONS } from "../../../runtime/statebox/ledger/migrations/index.ts";
import { exec } from "../../support/programs.ts";
import { eventually, projectRoot, scratch } from "../../support/scratch.ts";
import { column } from "../../support/statebox.ts";

const SOURCE = join(projectRoot, "runtime/statebox/ledger");
const START = ["CREATE TABLE log (step)"];
const step = (name) => [`INSERT INTO log VALUES ('${name}')`];
const stateOf = (path) => [...column(path, "PRAGMA user_version"), ...column(path, "SELECT step FROM log")];

function migrated(migrations, path = join(scratch(), "ledger.db")) {
  using db = new Database(path, { create: true });
  db.run("PRAGMA foreign_keys = ON");
  migrateLedger(db, migrations);
  return path;
}

test("each file's number is its place in the list", async () => {
  const names = readdirSync(join(SOURCE, "migrations")).filter((name) => name !== "index.ts");
  const files = await Promise.all(names.sort().map((name) => import(join(SOURCE, "migrations", name))));
  expect(names.map((name) => Number.parseInt(name, 10))).toEqual(MIGRATIONS.map((_, at) => at + 1));
  expect(files.flatMap(Object.values)).toEqual(MIGRATIONS);
});

test("only the missing migrations run, in order, and none leaves the file unwritten", () => {
  const all = [START, step("a"), step("b"), step("c")];
  const path = migrated(all, migrated(all.slice(0, 2)));
  expect(stateOf(path)).toEqual([4, "a", "b", "c"]);
  const bytes = readFileSync(path);
  expect(readFileSync(migrated(all, path))).toEqual(bytes);
});

test("a failure takes back the migrations before it too", () => {
  const path = migrated([START]);
  expect(() => migrated([START, step("a"), [...step("b"), "DROP TABLE missing"]], path)).toThrow("no such table");
  expect(stateOf(path)).toEqual([1]);
});

test("a table can be rebuilt without losing the rows that refer to it, but not without its own", () => {
  const first = [
    "CREATE TABLE parent (id PRIMARY KEY)",
    "CREATE TABLE log (step REFERENCES parent ON DELETE CASCADE)",
    "INSERT INTO parent VALUES ('a')",
    ...step("a"),
  ];
  const rebuild = (filter) => [
    "CREATE TABLE next (id PRIMARY KEY)",
    `INSERT INTO next SELECT id FROM parent WHERE ${filter}`,
    "DROP TABLE parent",
    "ALTER TABLE next RENAME TO parent",
  ];
  const path = migrated([first]);
  expect(() => migrated([first, rebuild("false")], path)).toThrow("foreign key");
  expect(stateOf(migrated([first, rebuild("true")], path))).toEqual([2, "a"]);
});

test("two processes that both saw the old version migrate it once", async () => {
  const path = migrated([START]);
  // Each says so when it has read the version and turns to the write lock, which this test holds.
  const script = join(scratch(), "migrate.ts");
  writeFileSync(
    script,
    `import { Database } from "bun:sqlite";
    import { writeFileSync } from "node:fs";
    import { migrateLedger } from ${JSON.stringify(join(SOURCE, "migrate.ts"))};
    const db = new Database(${JSON.stringify(path)});
    db.run("PRAGMA busy_timeout = 30000");
    const transaction = db.transaction.bind(db);
    db.transaction = (work) => (writeFileSync(process.argv[2], ""), transaction(work));
    migrateLedger(db, ${JSON.stringify([START, step("once")])});`,
  );
  using holder = new Database(path);
  holder.run("BEGIN IMMEDIATE");
  const signs = [`${script}.1`, `${script}.2`];
  const both = Promise.all(signs.map((sign) => exec([process.execPath, script, sign])));
  await eventually(() => signs.every(existsSync), "both processes");
  holder.run("ROLLBACK");
  expect((await both).map(({ code, stderr }) => [code, stderr])).toEqual([
    [0, ""],
    [0, ""],
  ]);
  expect(stateOf(path)).toEqual([2, "once"]);
});

test("a ledger from a later release is refused, and left as it is", () => {
  const path = migrated([START, step("a")]);
  const bytes = readFileSync(path);
  expect(() => migrated([START], path)).toThrow(/format version 2.*reads up to 1/);
  expect(readFileSync(path)).toEqual(bytes);
});
