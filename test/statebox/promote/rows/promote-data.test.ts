import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { scratch, writeFiles } from "../../../support/scratch.ts";
import { ADD_AGE, column, makeApp, onTerminal, sql } from "../../../support/statebox.ts";

const DATA = ["promote", "foo", "--yes", "--data"];
const SEED = "INSERT INTO posts (title) VALUES ('seed');";
const names = (app) => column(app.db, "SELECT name FROM users");
const titles = (app) => column(app.db, "SELECT title FROM posts");

async function edited(edits, migration = undefined, options = {}) {
  const app = makeApp(options);
  const sandbox = await app.sandbox("foo", migration);
  sql(sandbox.db_path, edits);
  return { ...app, foo: sandbox };
}

test("rows alone land with no commit, are undone, and land again", async () => {
  const app = await edited("UPDATE users SET name = 'Al' WHERE id = 1; DELETE FROM posts WHERE id = 3");
  sql(app.db, "UPDATE users SET email = 'a@example.com' WHERE id = 1; INSERT INTO users (name) VALUES ('Cy')");
  const before = app.state();
  const { stdout } = await app.run("promote", "foo", "--data", "--dry-run");
  expect(stdout).toMatch(/Rows +2 rows changed by hand.*\n +posts: 1 deleted\n +users: 1 updated/);
  expect(stdout).toContain("To land it: statebox promote foo --data");
  expect(app.state()).toEqual(before);

  for (const _ of [1, 2]) {
    const result = await app.json(...DATA);
    expect(result).toMatchObject({ state: "promoted", merge_commit: null, rows_promoted: 2, rows_not_promoted: 0 });
    expect(column(app.db, "SELECT name || email FROM users WHERE id = 1")).toEqual(["Ala@example.com"]);
    expect([names(app), titles(app), app.state().head]).toEqual([["Al", "Bo", "Cy"], ["one", "two"], before.head]);
    expect(await app.json(...DATA)).toMatchObject({ outcome: "unchanged" });
    await app.json("undo", "foo", "--yes");
    expect([names(app), titles(app).length]).toEqual([["Ada", "Bo", "Cy"], 3]);
  }
  expect(existsSync(join(app.root, ".statebox/promotes/foo"))).toBe(false);
});

test("a migration's inserts, backfills and triggers land once, and full-text search stays right", async () => {
  const migration = `${ADD_AGE} UPDATE users SET age = 1; ${SEED} CREATE TABLE log (line TEXT);
    CREATE VIRTUAL TABLE search USING fts5(name, content = users, content_rowid = id);
    INSERT INTO search (search) VALUES ('rebuild');
    CREATE TRIGGER noted AFTER INSERT ON users BEGIN
      INSERT INTO log VALUES (new.name); INSERT INTO search (rowid, name) VALUES (new.id, new.name); END;`;
  const app = await edited(
    "INSERT INTO users (id, name) VALUES (9, 'Eve'); UPDATE users SET age = 5 WHERE id = 2",
    migration,
  );
  sql(app.db, "INSERT INTO users (name) VALUES ('Cy')");
  const { tables_not_promoted } = await app.json("promote", "foo", "--dry-run");
  expect(tables_not_promoted.map(({ name }) => name)).toEqual(["log", "users"]);
  expect(await app.json(...DATA)).toMatchObject({ warnings: [] });
  expect(column(app.db, "SELECT name || ifnull(age, '') FROM users")).toEqual(["Ada1", "Bo5", "Cy1", "Eve"]);
  expect([titles(app), column(app.db, "SELECT line FROM log")]).toEqual([["one", "two", "three", "seed"], ["Eve"]]);
  expect(column(app.db, "SELECT rowid FROM search('Eve OR Cy')")).toEqual([3, 9]);
  await app.json("undo", "foo", "--yes");
  expect(names(app)).toEqual(["Ada", "Bo", "Cy"]);
});

test.each([
  ["none of them", 0, [`${ADD_AGE} UPDATE users SET age = 1;`, SEED]],
  ["the one that changes the schema", 1, [`${ADD_AGE} UPDATE users SET age = 1;`, SEED]],
  ["the first of two that change rows", 1, ["UPDATE users SET email = upper(email);", SEED]],
  ["not the one that changes rows", 0, [SEED]],
])("a sandbox that ran %s does not take its migrations back", async (_, ran, migrations) => {
  const app = makeApp();
  const files = Object.fromEntries(migrations.map((text, at) => [`migrations/1${at}.sql`, text]));
  const { db_path } = await app.sandbox("foo", undefined, files);
  sql(db_path, `${migrations.slice(0, ran).join("")} UPDATE users SET name = 'Al' WHERE id = 1`);
  expect(await app.json(...DATA)).toMatchObject({ rows_promoted: 1, warnings: [{ code: "sandbox_not_migrated" }] });
  expect([names(app), titles(app)]).toEqual([
    ["Al", "Bo"],
    ["one", "two", "three", "seed"],
  ]);
});

test("a migration that writes by chance lands once", async () => {
  const app = await edited("DELETE FROM posts WHERE id = 1", "INSERT INTO posts (title) VALUES (hex(randomblob(8)));");
  await app.json(...DATA);
  expect(titles(app)).toEqual(column(app.foo.db_path, "SELECT title FROM posts"));
});

const TASKS = `CREATE TABLE tasks (id INTEGER PRIMARY KEY, status);
  INSERT INTO tasks (status) VALUES ('todo'), ('todo'), ('todo');`;
const OPEN_ALL = { "migrations/002.sql": "UPDATE tasks SET status = 'open' WHERE status = 'todo';" };

test.each([
  ["--not-ran", ["open", "open", "open"]],
  ["--ran", ["open", "todo", "todo"]],
])("an edit that looks like part of a migration is a question, which %s answers", async (flag, statuses) => {
  const app = makeApp({ rows: TASKS });
  sql((await app.sandbox("foo", undefined, OPEN_ALL)).db_path, "UPDATE tasks SET status = 'open' WHERE id = 1");
  expect(await app.refused("migration_unclear", ...DATA)).toContain("--not-ran migrations/002.sql");
  await app.json(...DATA, flag, "002.sql");
  expect(column(app.db, "SELECT status FROM tasks")).toEqual(statuses);
});

test("without --data, partial evidence stops nothing, and the count says that it is not exact", async () => {
  const app = makeApp({ rows: TASKS });
  sql((await app.sandbox("foo", undefined, OPEN_ALL)).db_path, "UPDATE tasks SET status = 'open' WHERE id = 1");
  expect((await app.run("promote", "foo", "--dry-run")).stdout).toMatch(/about \d rows? changed by hand/);
  expect((await app.run("promote", "foo", "--dry-run", "--ran", "003.sql")).code).toBe(2);
  expect(await app.json("promote", "foo", "--dry-run", "--not-ran", "002.sql")).toMatchObject({
    rows_not_promoted: 1,
    rows_not_promoted_exact: true,
    warnings: [],
  });
  expect(await app.json("promote", "foo", "--yes")).toMatchObject({
    rows_not_promoted_exact: false,
    warnings: [{ code: "row_count_inexact" }],
  });
  expect(column(app.db, "SELECT status FROM tasks")).toEqual(["open", "open", "open"]);
});

test("random values and timestamps are not counted as hand edits, and an edit to a seeded row is", async () => {
  const migration = `ALTER TABLE users ADD uid; ALTER TABLE users ADD seen;
    UPDATE users SET uid = hex(randomblob(8)), seen = CURRENT_TIMESTAMP;
    INSERT INTO posts (title) VALUES ('seed'), ('other seed');`;
  const app = await edited(
    "UPDATE users SET name = 'Al' WHERE id = 1; UPDATE posts SET user_id = 1 WHERE id = 4",
    migration,
  );
  expect(await app.json("promote", "foo", "--dry-run")).toMatchObject({
    // The file was run by hand, so nothing records its random values.
    rows_not_promoted_exact: false,
    tables_not_promoted: [
      { name: "posts", inserted: 0, updated: 1, deleted: 0 },
      { name: "users", inserted: 0, updated: 1, deleted: 0 },
    ],
  });
});

test("the rows of a synced migration are not the sandbox's edits, though it has no migration of its own", async () => {
  const app = makeApp();
  const { db_path } = await app.sandbox("foo");
  app.commit({ "migrations/002.sql": SEED });
  sql(app.db, `${SEED} DELETE FROM posts WHERE title = 'seed'`);
  await app.json("sync", "foo");
  await app.json("migrate", "foo");
  sql(db_path, "UPDATE users SET name = 'Al' WHERE id = 1");
  expect(await app.json(...DATA)).toMatchObject({ rows_promoted: 1 });
  expect(titles(app)).toEqual(["one", "two", "three"]);
});

test("a migration may build on one that came with a sync", async () => {
  const app = makeApp();
  const { db_path, worktree_path } = await app.sandbox("foo");
  await app.sandbox("a", ADD_AGE + SEED);
  await app.json("promote", "a", "--yes");
  await app.json("sync", "foo");
  writeFiles(worktree_path, { "migrations/003.sql": "UPDATE users SET age = 1;" });
  sql(db_path, `${ADD_AGE + SEED} UPDATE users SET age = 1; UPDATE users SET age = 9 WHERE id = 2`);
  expect(await app.json(...DATA)).toMatchObject({ rows_promoted: 1 });
  expect([column(app.db, "SELECT age FROM users"), titles(app).length]).toEqual([[1, 9], 4]);
});

test("a reference to a row that a synced migration gave another id is refused", async () => {
  const app = makeApp();
  const { db_path } = await app.sandbox("foo");
  await app.sandbox("a", "INSERT INTO users (name) VALUES ('admin');");
  sql(app.db, "INSERT INTO users (name) VALUES ('guest')");
  await app.json("promote", "a", "--yes");
  await app.json("sync", "foo");
  await app.json("migrate", "foo");
  sql(db_path, "INSERT INTO posts (user_id, title) SELECT id, 'rules' FROM users WHERE name = 'admin'");
  expect(await app.refused("row_conflict", ...DATA)).toContain("would come to mean another row of users");
});

/** An app whose migration command runs each file once, and `onReal` on the real database. */
function withTool(onReal = "") {
  const script = `import { Database } from "bun:sqlite"; import { readdirSync, readFileSync } from "node:fs";
const path = process.env.SANDBOX_DB_PATH, db = new Database(path);
db.run("CREATE TABLE IF NOT EXISTS knex_migrations (name TEXT PRIMARY KEY)");
for (const name of readdirSync("migrations").sort().slice(1))
  if (db.run("INSERT OR IGNORE INTO knex_migrations VALUES (?)", [name]).changes) db.run(readFileSync("migrations/" + name, "utf8"));
if (!path.includes(".statebox")) { ${onReal} }`;
  return makeApp({ files: { "migrate.ts": script }, config: "migrations:\n  apply: exec bun migrate.ts\n" });
}

test("rows that another sandbox's migration wrote since are not taken for deleted", async () => {
  const app = withTool();
  sql((await app.sandbox("foo")).db_path, "UPDATE users SET name = 'Al' WHERE id = 1");
  await app.sandbox("a", undefined, { "migrations/002.sql": SEED });
  await app.json("promote", "a", "--yes");
  expect(await app.json(...DATA)).toMatchObject({ rows_promoted: 1 });
  expect([names(app), titles(app).length]).toEqual([["Al", "Bo"], 4]);
});

test("a tool's migration that was run by hand is not run again, and half of one is a question", async () => {
  const app = withTool();
  const migration = "UPDATE users SET name = name || '!';";
  const { db_path } = await app.sandbox("foo", undefined, { "migrations/002.sql": migration });
  sql(db_path, "UPDATE users SET name = name || '!' WHERE id = 1");
  await app.refused("migration_unclear", ...DATA);
  sql(db_path, "UPDATE users SET name = name || '!' WHERE id = 2");
  expect(await app.json(...DATA)).toMatchObject({ rows_promoted: 0 });
  expect(names(app)).toEqual(["Ada!", "Bo!"]);
});

test("conflicts are refused, listed for people and as data, and settled by --on-conflict", async () => {
  const app = await edited(
    "UPDATE users SET name = 'Al\x1b[2J' WHERE id = 1; DELETE FROM posts WHERE id = 3; INSERT INTO users (name) VALUES ('Di')",
    ADD_AGE,
  );
  sql(
    app.db,
    "UPDATE users SET name = 'Ann' WHERE id = 1; UPDATE posts SET title = '3' WHERE id = 3; INSERT INTO users (name) VALUES ('Cy')",
  );
  const stderr = await app.refused("row_conflict", ...DATA);
  expect(stderr).toMatch(/users id = 1 .*\n +base +ours \(real\) +theirs \(sandbox\)\n +name +Ada +Ann +Al\\x1b\[2J\n/);
  expect(stderr).toMatch(/title +three +'3' +\(no row\)/);
  const { error } = JSON.parse((await app.run("promote", "foo", "--data", "--dry-run", "--json")).stdout);
  expect(error).toMatchObject({
    conflict_count: 3,
    conflicts: [
      { kind: "update_delete", table: "posts", key: { id: 3 }, ours: { title: "3" }, theirs: null },
      { kind: "cell", base: { name: "Ada" }, ours: { name: "Ann" } },
      { kind: "key_collision", base: null, ours: { name: "Cy" }, theirs: { name: "Di" } },
    ],
  });
  expect((await app.json("show", "foo")).state).toBe("active");

  expect(await app.json(...DATA, "--on-conflict", "ours")).toMatchObject({ conflicts_settled: 3, rows_promoted: 0 });
  expect([names(app), titles(app).length]).toEqual([["Ann", "Bo", "Cy"], 3]);
  await app.json("undo", "foo", "--yes");
  await app.json(...DATA, "--on-conflict", "theirs");
  expect([names(app), titles(app).length]).toEqual([["Al\x1b[2J", "Bo", "Di"], 2]);
});

test("a broken constraint is settled by no flag", async () => {
  const app = await edited("DELETE FROM posts WHERE user_id = 2; DELETE FROM users WHERE id = 2");
  sql(app.db, "INSERT INTO posts VALUES (4, 2, 'four')");
  expect(await app.refused("row_conflict", ...DATA, "--on-conflict", "theirs")).toContain("FOREIGN KEY");
});

test("--tables limits the merge, and bad flags are bad usage", async () => {
  const app = await edited("UPDATE users SET name = 'Al' WHERE id = 1; DELETE FROM posts");
  const before = app.state();
  for (const [said, ...flags] of [
    ["Add --data", "--tables", "users"],
    ["Add --data", "--on-conflict", "ours"],
    ["no table named usrs", "--data", "--tables", "usrs"],
  ]) {
    expect(await app.run("promote", "foo", "--yes", ...flags)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(said),
    });
  }
  expect(app.state()).toEqual(before);
  expect(await app.json("promote", "foo", "--data", "--dry-run")).toMatchObject({
    warnings: [{ code: "table_emptied" }],
  });
  expect(await app.json(...DATA, "--tables", "USERS")).toMatchObject({ rows_promoted: 1, rows_not_promoted: 3 });
  expect([names(app), titles(app).length]).toEqual([["Al", "Bo"], 3]);
  expect(await app.refused("sandbox_promoted", ...DATA)).toContain("statebox undo foo");
});

test("--data after a promote without it is refused, not passed over", async () => {
  const app = await edited("DELETE FROM posts WHERE id = 1", ADD_AGE);
  await app.json("promote", "foo", "--yes");
  await app.refused("sandbox_promoted", ...DATA);
});

test("a database that does not exist yet gets its tables and rows", async () => {
  const app = makeApp({ rows: "" });
  await app.sandbox("empty");
  await app.json("promote", "empty", "--yes", "--data");
  sql((await app.sandbox("foo", "CREATE TABLE users (name);")).db_path, "INSERT INTO users VALUES ('Ada')");
  await app.json(...DATA, "--no-rehearse");
  expect(names(app)).toEqual(["Ada"]);
});

test("a locked database leaves no half promote", async () => {
  const app = await edited("DELETE FROM posts");
  writeFiles(app.foo.worktree_path, { "app.txt": "two\n" });
  const { head } = app.state();
  using db = new Database(app.db);
  db.run("BEGIN IMMEDIATE");
  expect(await app.run(...DATA)).toMatchObject({ code: 3, stderr: expect.stringContaining("is locked") });
  expect([app.git("rev-parse", "HEAD"), await app.problems()]).toEqual([head, []]);
});

test("a conflict that comes while the user is asked is refused", async () => {
  const app = await edited("UPDATE users SET name = 'Al' WHERE id = 1", ADD_AGE);
  const session = onTerminal(app, "promote", "foo", "--data");
  await session.answer("Promote foo into main?");
  sql(app.db, "UPDATE users SET name = 'Ann' WHERE id = 1");
  const before = app.state();
  await session.answer("Promote foo into main?", "y");
  expect([await session.exited, app.state()]).toEqual([3, before]);
});

test("a conflict that comes while the migrations run stops the rows, and a second promote settles it", async () => {
  const app = withTool(`db.run("UPDATE users SET name = 'Ann' WHERE id = 1")`);
  const { db_path } = await app.sandbox("foo", undefined, { "migrations/002.sql": SEED });
  sql(db_path, "UPDATE users SET name = name || '!'");
  const failed = await app.run(...DATA, "--json");
  expect([failed.code, JSON.parse(failed.stdout).error.conflict_count, names(app)]).toEqual([1, 1, ["Ann", "Bo"]]);
  expect(failed.stderr).toContain('step "rows"');
  expect(await app.problems()).toEqual(["promote_interrupted"]);
  await app.refused("row_conflict", "promote", "foo", "--yes");
  await app.json(...DATA, "--on-conflict", "ours");
  expect([names(app), titles(app).length, await app.problems()]).toEqual([["Ann", "Bo!"], 4, []]);
});

test("a promote that was killed remembers --data", async () => {
  const once = join(scratch(), "once");
  const app = withTool(
    `if (!(await Bun.file("${once}").exists())) { await Bun.write("${once}", "x"); process.kill(process.ppid, 9); }`,
  );
  sql(
    (await app.sandbox("foo", undefined, { "migrations/002.sql": SEED })).db_path,
    "UPDATE users SET name = 'Al' WHERE id = 1",
  );
  expect((await app.run(...DATA)).code).toBe(137);
  expect(await app.json("promote", "foo", "--yes")).toMatchObject({ rows_promoted: 1 });
  expect([names(app), titles(app).length]).toEqual([["Al", "Bo"], 4]);
});

test.each(["NEW.step = 'commit'", "NEW.step = 'record'"])("stopped at %s, the rows land once", async (when) => {
  const rows = "CREATE TABLE users (name); CREATE VIRTUAL TABLE notes USING fts5(body);";
  const app = await edited("INSERT INTO users VALUES ('Ada'); INSERT INTO notes VALUES ('theirs')", undefined, {
    rows,
  });
  sql(app.db, "INSERT INTO notes VALUES ('ours')");
  const ledger = join(app.root, ".statebox/ledger.db");
  // RAISE(FAIL) keeps the row's change, and RAISE(ABORT) does not: the journal says "commit" either way.
  const how = when.includes("commit") ? "FAIL" : "ABORT";
  sql(ledger, `CREATE TRIGGER stop AFTER UPDATE ON promotions WHEN ${when} BEGIN SELECT RAISE(${how}, 'stop'); END`);
  expect((await app.run(...DATA)).code).toBe(1);
  expect([column(ledger, "SELECT step FROM promotions"), names(app).length]).toEqual([
    ["commit"],
    how === "FAIL" ? 0 : 1,
  ]);
  sql(ledger, "DROP TRIGGER stop");
  await app.json("promote", "foo", "--yes");
  expect([names(app), column(app.db, "SELECT body FROM notes")]).toEqual([["Ada"], ["ours", "theirs"]]);
  await app.json("undo", "foo", "--yes");
  expect(names(app)).toEqual([]);
});

test("undo leaves the database alone after a tool that did nothing", async () => {
  const app = makeApp({ config: "migrations:\n  apply: 'true'\n" });
  await app.sandbox("foo", undefined, { "app.txt": "two\n" });
  await app.json("promote", "foo", "--yes");
  sql(app.db, "INSERT INTO users (name) VALUES ('Cy')");
  expect(await app.json("undo", "foo", "--yes")).toMatchObject({ restored: null });
  expect(names(app)).toEqual(["Ada", "Bo", "Cy"]);
});

test("undo does not take a row that was written to a migrated table while the promote ran", async () => {
  const app = withTool(`db.run("INSERT INTO users (name) VALUES ('Cy')")`);
  await app.sandbox("foo", undefined, { "migrations/002.sql": ADD_AGE });
  await app.json("promote", "foo", "--yes");
  expect(await app.refused("data_loss", "undo", "foo", "--yes")).toContain("users: 1 inserted");
});
