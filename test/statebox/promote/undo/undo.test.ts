// An undo takes back what the promote changed, and keeps what the app has written to anything else.
import { expect, test } from "bun:test";
import { editSchema, rows as rowsOf } from "../../../database/support.ts";
import { ADD_AGE, column, columnsOf, makeApp, onTerminal, SCHEMA, sql } from "../../../support/statebox.ts";
import { copyDatabase } from "../../../system/faults/statebox/project.ts";
import { busyApp, SESSIONS, snapshotFile, USERS } from "../support.ts";

const UNDO = ["undo", "foo", "--yes"];
const schemaOf = (path) => column(path, "SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY name");

async function promoted(migration, more = "", flags = []) {
  const app = makeApp({ rows: SCHEMA + USERS + SESSIONS + more });
  const schema = schemaOf(app.db);
  await app.sandbox("foo", migration);
  await app.json("promote", "foo", "--yes", ...flags);
  return { ...app, schema };
}

test.each([
  ["adds a column", ADD_AGE, []],
  ["was not rehearsed", `${ADD_AGE} UPDATE users SET age = random();`, ["--no-rehearse"]],
  ["renames the table that it refers to", "ALTER TABLE users RENAME TO people;", []],
  [
    "adds an index, a trigger and a view to its table",
    `CREATE INDEX i ON sessions (user_id); CREATE VIEW v AS SELECT * FROM sessions;
    CREATE TRIGGER r AFTER INSERT ON sessions BEGIN SELECT 1; END; PRAGMA user_version = 3;`,
    [],
  ],
])("a new session row stays after the undo of a promote that %s", async (_, migration, flags) => {
  const app = await promoted(migration, "", flags);
  sql(app.db, "INSERT INTO sessions VALUES (7, 1)");
  expect(await app.json(...UNDO)).toMatchObject({ tables_kept: [{ name: "sessions", inserted: 1 }] });
  expect([schemaOf(app.db), column(app.db, "PRAGMA user_version")]).toEqual([app.schema, [0]]);
  expect(column(app.db, "SELECT name FROM sessions JOIN users ON users.id = user_id")).toEqual(["Ada"]);
  expect(column(app.db, "PRAGMA integrity_check")).toEqual(["ok"]);
});

test.each(["wal", "delete"])("it finishes beside a writing app, and loses none of its rows (%s)", async (mode) => {
  const app = await promoted(ADD_AGE, `PRAGMA journal_mode = ${mode};`);
  await using writer = await busyApp(app.db, "sessions");
  await app.json(...UNDO);
  const acknowledged = await writer.stop();
  expect([column(app.db, "SELECT count(*) FROM sessions"), schemaOf(app.db)]).toEqual([[acknowledged], app.schema]);
});

test("a write that comes while the user is asked is refused under the lock", async () => {
  const app = await promoted(ADD_AGE);
  const session = onTerminal(app, "undo", "foo");
  await session.answer("Undo foo");
  sql(app.db, "UPDATE users SET age = 30 WHERE id = 1");
  const before = app.state();
  await session.answer("Undo foo", "y");
  await session.answer("users: 1 updated");
  expect([await session.exited, app.state(), await app.problems()]).toEqual([3, before, []]);
});

test.each([
  [
    "refers to a row that the promote seeded",
    "",
    "INSERT INTO users VALUES (3, 'Cy', NULL);",
    "INSERT INTO sessions VALUES (7, 3)",
  ],
  [
    "breaks a UNIQUE index that the promote dropped",
    "CREATE UNIQUE INDEX one ON sessions (user_id);",
    "DROP INDEX one;",
    "INSERT INTO sessions VALUES (7, 1), (8, 1)",
  ],
])("a later row that %s goes only with the flag, and other tables keep theirs", async (_, more, migration, later) => {
  const app = await promoted(migration, more);
  sql(app.db, `${later}; INSERT INTO posts (title) VALUES ('later')`);
  expect(await app.refused("data_loss", ...UNDO)).toMatch(/sessions: \d inserted, which would not fit/);
  const { snapshot } = await app.json(...UNDO, "--allow-data-loss");
  expect([column(app.db, "SELECT id FROM sessions"), column(app.db, "SELECT title FROM posts")]).toEqual([
    [],
    ["later"],
  ]);
  expect([schemaOf(app.db), column(app.db, "PRAGMA foreign_key_check")]).toEqual([app.schema, []]);
  expect(column(copyDatabase(await snapshotFile(app, snapshot)), "SELECT min(id) FROM sessions")).toEqual([7]);
});

test("rows are not restored under a parent that was deleted since", async () => {
  const app = await promoted("DELETE FROM posts;", "INSERT INTO posts VALUES (1, 2, 'by Bo');", [
    "--accept-loss",
    "posts",
  ]);
  sql(app.db, "DELETE FROM users WHERE id = 2");
  expect(await app.refused("data_loss", ...UNDO)).toContain("users: 1 deleted");
});

test("what triggers made of the lost writes goes with them, and a full-text index stays right", async () => {
  const more = `CREATE TABLE totals (n); INSERT INTO totals VALUES (2);
    CREATE VIRTUAL TABLE search USING fts5(name, content = users, content_rowid = id); INSERT INTO search (search) VALUES ('rebuild');
    CREATE TRIGGER counted AFTER INSERT ON users BEGIN
      UPDATE totals SET n = n + 1; INSERT INTO search (rowid, name) VALUES (new.id, new.name); END;`;
  const app = await promoted(ADD_AGE, more);
  sql(app.db, "INSERT INTO users (name) VALUES ('Cy')");
  expect(await app.refused("data_loss", ...UNDO)).toMatch(/users: 1 inserted\n +totals: .*triggers tie/);
  await app.json(...UNDO, "--allow-data-loss");
  expect([column(app.db, "SELECT n FROM totals"), column(app.db, "SELECT rowid FROM search('Ada OR Cy')")]).toEqual([
    [2],
    [1],
  ]);
});

test("a search index that the promote added over another table goes, and that table's later rows stay", async () => {
  const app = await promoted(`CREATE VIRTUAL TABLE search USING fts5(title, content = posts, content_rowid = id);
    CREATE TRIGGER searchable AFTER INSERT ON posts BEGIN INSERT INTO search (rowid, title) VALUES (new.id, new.title); END;`);
  sql(app.db, "INSERT INTO posts (title) VALUES ('later')");
  await app.json(...UNDO);
  expect([schemaOf(app.db), column(app.db, "SELECT title FROM posts")]).toEqual([app.schema, ["later"]]);
});

test("a table made since stays, and an index made since on a restored table is a loss", async () => {
  const app = await promoted(ADD_AGE);
  sql(app.db, "CREATE TABLE cache (v); INSERT INTO cache VALUES (1); CREATE INDEX by_age ON users (age)");
  expect(await app.refused("data_loss", ...UNDO)).toContain("index by_age: created");
  sql(app.db, "DROP INDEX by_age");
  await app.json(...UNDO);
  expect([columnsOf(app.db, "users").length, column(app.db, "SELECT v FROM cache")]).toEqual([3, [1]]);
});

test("after the snapshot was restored by hand, the undo only reverts the merge", async () => {
  const app = await promoted(`${ADD_AGE} UPDATE users SET age = 1;`);
  await app.json("snapshot", "restore", "before-promote-foo", "--yes");
  expect(await app.json(...UNDO)).toMatchObject({ restored: null, revert_commit: expect.any(String) });
});

/** Gives each of the tables an index that only the app, with its own collation, can build. */
async function withOwnCollation(tables) {
  const app = makeApp({
    rows: `${SCHEMA + USERS + SESSIONS} ALTER TABLE users ADD tag; ALTER TABLE sessions ADD tag;`,
  });
  sql(app.db, tables.map((table) => `CREATE INDEX by_${table} ON ${table} (tag COLLATE NOCASE);`).join(""));
  const collate = (from, to) => editSchema(app.db, `UPDATE sqlite_master SET sql = replace(sql, '${from}', '${to}')`);
  collate("NOCASE", "MINE");
  const schema = schemaOf(app.db);
  await app.sandbox("foo", ADD_AGE);
  await app.json("promote", "foo", "--yes");
  collate("MINE", "NOCASE");
  sql(app.db, "INSERT INTO sessions (id) VALUES (7)");
  collate("NOCASE", "MINE");
  return { ...app, schema, sessions: () => rowsOf(app.db, "SELECT id FROM sessions NOT INDEXED").flat() };
}

test.each(["users", "sessions"])("later rows stay though %s needs the app's own collation", async (table) => {
  const app = await withOwnCollation([table]);
  await app.json(...UNDO);
  expect([schemaOf(app.db), app.sessions()]).toEqual([app.schema, [7]]);
});

test("where both tables need it, only the whole snapshot can come back, and that takes the flag", async () => {
  const app = await withOwnCollation(["users", "sessions"]);
  expect(await app.refused("data_loss", ...UNDO)).toContain("sessions: 1 inserted");
  await app.json(...UNDO, "--allow-data-loss");
  expect([schemaOf(app.db), app.sessions()]).toEqual([app.schema, []]);
});

test("a later view that uses a column of the promote's is a loss, and one that does not stays", async () => {
  const app = await promoted(ADD_AGE);
  sql(app.db, "CREATE VIEW ages AS SELECT age FROM users; CREATE VIEW names AS SELECT name FROM users");
  expect(await app.refused("data_loss", ...UNDO)).toContain("view ages: created");
  await app.json(...UNDO, "--allow-data-loss");
  expect(column(app.db, "SELECT name FROM sqlite_master WHERE type = 'view'")).toEqual(["names"]);
});

test.each([
  ["goes back with the promote's rows", "", 1],
  ["stays where the app has moved it", "INSERT INTO tags DEFAULT VALUES; DELETE FROM tags WHERE id = 3", 3],
])("an AUTOINCREMENT counter %s", async (_, later, counter) => {
  const app = await promoted(
    "INSERT INTO tags DEFAULT VALUES;",
    "CREATE TABLE tags (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO tags DEFAULT VALUES;",
  );
  if (later) sql(app.db, later);
  await app.json(...UNDO);
  expect([column(app.db, "SELECT id FROM tags"), column(app.db, "SELECT seq FROM sqlite_sequence")]).toEqual([
    [1],
    [counter],
  ]);
});

test("the code is reverted after a rebase too, and a renamed branch is refused", async () => {
  const app = await promoted(ADD_AGE);
  app.git("branch", "-m", "trunk");
  await app.refused("no_base_branch", ...UNDO);
  app.git("branch", "-m", "main");
  app.git("rebase", "--quiet", "--force-rebase", "HEAD^1");
  expect(app.git("rev-list", "--merges", "HEAD")).toBe("");
  await app.json(...UNDO);
  expect([app.git("ls-files", "migrations"), schemaOf(app.db)]).toEqual(["migrations/001_start.sql", app.schema]);
});
