// A promote and its undo cover all of a project's databases, under one journal.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, column, columnsOf, makeApp, sql } from "../../support/statebox.ts";

const DATA = ["promote", "foo", "--yes", "--data"];
const QUEUE = "databases:\n  queue: {path: ./data/queue.db, sandbox_path_env: QUEUE_DB}\n";
/** Runs the files whose names end in .queue.sql on the second database, and keeps a history in each. */
const TOOL = `import { Database } from "bun:sqlite"; import { readdirSync, readFileSync } from "node:fs";
for (const name of readdirSync("migrations").sort().slice(1)) {
  const db = new Database(name.endsWith(".queue.sql") ? process.env.QUEUE_DB : process.env.SANDBOX_DB_PATH);
  db.run("CREATE TABLE IF NOT EXISTS knex_migrations (name TEXT PRIMARY KEY)");
  if (db.run("INSERT OR IGNORE INTO knex_migrations VALUES (?)", [name]).changes) db.run(readFileSync("migrations/" + name, "utf8"));
}`;

async function twoDatabases({ byTool = false, migrations = {} } = {}) {
  const config = QUEUE + (byTool ? "migrations:\n  apply: bun migrate.ts\n" : "");
  const app = makeApp({
    files: { "migrate.ts": TOOL, ".gitignore": "*.db*\n" },
    ignored: { "data/.keep.db": "" },
    config,
  });
  const queue = join(app.root, "data/queue.db");
  sql(
    queue,
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, kind); INSERT INTO jobs VALUES (1, 'mail'); CREATE TABLE ticks (at)",
  );
  const foo = await app.sandbox("foo");
  writeFiles(join(foo.worktree_path, "migrations"), migrations);
  const contents = () => [column(app.db, "SELECT name FROM users"), column(queue, "SELECT kind FROM jobs")];
  const edit = () => {
    sql(foo.db_path, "UPDATE users SET name = 'Al' WHERE id = 1");
    sql(foo.databases.queue.db_path, "INSERT INTO jobs (id, kind) VALUES (9, 'by hand')");
  };
  return { ...app, queue, foo, contents, edit };
}

const BOTH = {
  "002.sql": ADD_AGE,
  "003.queue.sql":
    "ALTER TABLE jobs ADD uid; UPDATE jobs SET uid = random(); INSERT INTO jobs (id, kind) VALUES (2, 'seed');",
};

test.each([true, false])(
  "one command migrates both, rows merge into both, and one undo reverts both (migrated first: %p)",
  async (migrates) => {
    const app = await twoDatabases({ byTool: true, migrations: BOTH });
    if (migrates) expect((await app.json("migrate", "foo")).warnings).toEqual([]);
    app.edit();
    const edits = [
      { name: "users", updated: 1 },
      { database: "queue", name: "jobs", inserted: 1, updated: 0 },
    ];
    expect(await app.json("promote", "foo", "--dry-run")).toMatchObject({
      rehearsal: { databases: { queue: { schema: [{ name: "jobs" }, { name: "knex_migrations" }] } } },
      tables_not_promoted: edits,
    });
    expect(columnsOf(app.queue, "jobs")).toEqual(["id", "kind"]);
    expect(await app.json(...DATA)).toMatchObject({ rows_promoted: 2, tables_promoted: edits });
    expect([app.contents(), columnsOf(app.db, "users").at(-1)]).toEqual([
      [
        ["Al", "Bo"],
        ["mail", "seed", "by hand"],
      ],
      "age",
    ]);
    sql(app.queue, "INSERT INTO ticks VALUES (1)");
    expect(await app.json("undo", "foo", "--yes")).toMatchObject({
      tables_kept: [{ database: "queue", name: "ticks" }],
    });
    expect([app.contents(), columnsOf(app.queue, "jobs")]).toEqual([
      [["Ada", "Bo"], ["mail"]],
      ["id", "kind"],
    ]);
    await app.json("snapshot", "restore", "before-undo-foo", "--yes");
    expect(app.contents()).toEqual([
      ["Al", "Bo"],
      ["mail", "seed", "by hand"],
    ]);
  },
);

test("a loss, drift or conflict in the second database stops the first too, and is named", async () => {
  const app = await twoDatabases({ byTool: true, migrations: { "002.queue.sql": "DELETE FROM jobs;" } });
  expect(await app.refused("data_loss", "promote", "foo", "--yes")).toContain("--accept-loss queue:jobs ");
  await app.refused("data_loss", "promote", "foo", "--yes", "--accept-loss", "jobs");
  await app.json("promote", "foo", "--dry-run", "--accept-loss", "queue:jobs");
  writeFiles(app.foo.worktree_path, { "migrations/002.queue.sql": "SELECT 1;" });
  app.edit();
  sql(app.queue, "INSERT INTO jobs VALUES (9, 'by the app')");
  expect(await app.refused("row_conflict", ...DATA)).toContain("queue:jobs id = 9");
  sql(app.foo.databases.queue.db_path, "CREATE INDEX by_kind ON jobs (kind)");
  expect(await app.refused("schema_drift", "promote", "foo", "--yes")).toMatch(/index by_kind.*database queue/);
});

test("--tables chooses across databases", async () => {
  const app = await twoDatabases();
  app.edit();
  expect((await app.run(...DATA, "--tables", "jobs")).code).toBe(2);
  expect(await app.json(...DATA, "--tables", "queue:jobs")).toMatchObject({
    rows_promoted: 1,
    tables_not_promoted: [{ name: "users" }],
  });
  expect(app.contents()).toEqual([
    ["Ada", "Bo"],
    ["mail", "by hand"],
  ]);
});

test("a SQL file that attaches the second database changes the copy in a rehearsal, and both or neither for real", async () => {
  const move =
    "ATTACH 'data/queue.db' AS queue; INSERT INTO queue.jobs (kind) SELECT name FROM users; UPDATE users SET name = name || '!';";
  const app = await twoDatabases({ migrations: { "002.sql": move } });
  await app.json("promote", "foo", "--dry-run");
  expect(app.contents()).toEqual([["Ada", "Bo"], ["mail"]]);
  await app.json("promote", "foo", "--yes");
  expect(app.contents()).toEqual([
    ["Ada!", "Bo!"],
    ["mail", "Ada", "Bo"],
  ]);
  await app.json("undo", "foo", "--yes");
  expect(app.contents()).toEqual([["Ada", "Bo"], ["mail"]]);
});

/** Stops the command once both commits are through, then puts the second file back: the state of a kill between the two. */
async function stopBetweenCommits(app, when, args) {
  const ledger = join(app.root, ".statebox/ledger.db");
  const uncommitted = readFileSync(app.queue);
  sql(ledger, `CREATE TRIGGER stop AFTER UPDATE ON promotions WHEN ${when} BEGIN SELECT RAISE(ABORT, 'stop'); END`);
  expect((await app.run(...args)).code).toBe(1);
  sql(ledger, "DROP TRIGGER stop");
  writeFileSync(app.queue, uncommitted);
  sql(app.queue, "INSERT INTO ticks VALUES (1)");
}

test.each([
  [
    "promote",
    [
      ["Al", "Bo", "seed"],
      ["mail", "by hand"],
    ],
  ],
  ["undo", [["Ada", "Bo"], ["mail"]]],
])("stopped between the two commits, %s settles both", async (command, expected) => {
  const app = await twoDatabases({ migrations: { "002.sql": "INSERT INTO users (name) VALUES ('seed');" } });
  await app.json("migrate", "foo");
  app.edit();
  await stopBetweenCommits(app, "NEW.step = 'record'", DATA);
  expect([app.contents(), await app.problems()]).toEqual([[["Al", "Bo", "seed"], ["mail"]], ["promote_interrupted"]]);
  await app.json(command, "foo", "--yes");
  expect([app.contents(), column(app.queue, "SELECT at FROM ticks"), await app.problems()]).toEqual([
    expected,
    [1],
    [],
  ]);
  await app.json("undo", "foo", "--yes");
  expect(app.contents()).toEqual([["Ada", "Bo"], ["mail"]]);
});

test("an undo that stopped between the two commits is finished", async () => {
  const app = await twoDatabases();
  app.edit();
  await app.json(...DATA);
  await stopBetweenCommits(app, "NEW.undo_step = 'revert'", ["undo", "foo", "--yes"]);
  sql(app.db, "INSERT INTO users (name) VALUES ('Cy')");
  await app.json("undo", "foo", "--yes");
  expect(app.contents()).toEqual([["Ada", "Bo", "Cy"], ["mail"]]);
});

test("an undo is refused while statebox.yml lacks a database that the promote covered", async () => {
  const app = await twoDatabases();
  app.edit();
  await app.json(...DATA);
  writeFiles(app.root, { "statebox.yml": "database:\n  path: ./dev.db\n" });
  expect(await app.run("undo", "foo", "--yes")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("database queue"),
  });
});
