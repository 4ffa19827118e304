import { describe, expect, test } from "bun:test";
import { copyOf, create, rows } from "../support.ts";
import { mergeRows } from "./merge-rows.ts";
import { promoteRows } from "./support.ts";

const setup = `CREATE TABLE users (id INTEGER PRIMARY KEY, name, city);
  INSERT INTO users VALUES (1, 'ann', 'x'), (2, 'bob', 'x'), (3, 'cy', 'x');`;
const UUID = "hex(randomblob(16))";
const edits = (name, inserted, updated, deleted) => ({ name, inserted, updated, deleted });

describe("random cells", () => {
  const migration = `ALTER TABLE users ADD uid; UPDATE users SET uid = ${UUID}`;

  test("are no conflict and no hand edit, whatever the app did to their rows", () => {
    const result = promoteRows({
      setup,
      migration,
      ours: "UPDATE users SET name = 'Ann' WHERE id = 1",
      late: "DELETE FROM users WHERE id = 2",
      theirs: "UPDATE users SET city = 'y' WHERE id = 1",
    });
    expect(result.read("SELECT name, city FROM users")).toEqual(["Ann|y", "cy|x"]);
    const uids = "SELECT uid FROM users WHERE id <> 2";
    expect(result.read(uids)).toEqual(result.read(uids, result.theirsPath));
    expect([result.counted(), result.handEdits]).toEqual([[edits("users", 0, 1, 0)], [edits("users", 0, 1, 0)]]);
  });

  test("a value that only depends on other rows is not random", () => {
    const { conflicts } = promoteRows({
      setup,
      migration: "ALTER TABLE users ADD peers; UPDATE users SET peers = (SELECT count(*) FROM users)",
      ours: "INSERT INTO users (name) VALUES ('di')",
      theirs: "UPDATE users SET peers = 0",
    });
    expect(conflicts[0]).toMatchObject({ kind: "cell", base: { peers: 3 }, ours: { peers: 4 }, theirs: { peers: 0 } });
  });

  test.each([
    [`UPDATE users SET name = name || ${UUID}`],
    [`ALTER TABLE users ADD slug; UPDATE users SET slug = name || ${UUID}; ALTER TABLE users DROP name`],
  ])("that carry an edit of the app's do not overwrite it: %s", (migration) => {
    const { conflicts } = promoteRows({ setup, migration, ours: "UPDATE users SET name = 'Ann' WHERE id = 1" });
    expect(conflicts).toMatchObject([{ kind: "cell", key: { id: 1 } }]);
  });

  test("are no conflict beside an edit of the app's to a column that is then renamed", () => {
    const migration = `ALTER TABLE users ADD uid; UPDATE users SET uid = ${UUID}; ALTER TABLE users RENAME name TO title`;
    const result = promoteRows({ setup, migration, ours: "UPDATE users SET name = 'Ann' WHERE id = 1" });
    expect(result).toMatchObject({ applied: true, conflicts: [] });
  });

  test("a time that overwrote the app's is no conflict", () => {
    const migration = "UPDATE users SET city = datetime($run, 'unixepoch')";
    expect(promoteRows({ setup, migration, ours: "UPDATE users SET city = 'y'" }).applied).toBe(true);
  });
});

describe.each([
  ["under random keys", "id TEXT PRIMARY KEY", [edits("profiles", 1, 1, 0)]],
  ["without a key", "id", [edits("profiles", 2, 0, 1)]],
])("rows %s", (_, key, handEdits) => {
  const migration = `CREATE TABLE profiles (${key}, name, theme); INSERT INTO profiles SELECT ${UUID}, name, 'light' FROM users`;
  const theirs =
    "UPDATE profiles SET theme = 'dark' WHERE name = 'bob'; INSERT INTO profiles VALUES ('k', 'new', 'dark')";

  test("land once", () => {
    const ours = "UPDATE users SET name = 'Ann' WHERE id = 1; DELETE FROM users WHERE id = 3";
    const result = promoteRows({ setup, migration, ours, late: "INSERT INTO users (name) VALUES ('di')", theirs });
    expect(result.read("SELECT name, theme FROM profiles ORDER BY name")).toEqual([
      "Ann|light",
      "bob|dark",
      "di|light",
      "new|dark",
    ]);
    expect([result.warnings, result.counted()]).toEqual([[], handEdits]);
    const unedited = promoteRows({ setup, migration });
    expect([unedited.counted(), unedited.handEdits]).toEqual([[], []]);
  });

  test("are refused if both sides changed one", () => {
    const ours = "UPDATE users SET name = 'Bob' WHERE id = 2";
    const { conflicts } = promoteRows({ setup, migration, ours, theirs, onConflict: "theirs" });
    expect(conflicts).toMatchObject([{ kind: "random_rows", base: { name: "bob" } }]);
  });
});

describe("a row of the app's that a migration linked to a random key", () => {
  const merge = (constraint) =>
    promoteRows({
      setup,
      migration: `CREATE TABLE teams (id TEXT PRIMARY KEY, name); INSERT INTO teams VALUES (${UUID}, 'all');
        ALTER TABLE users ADD team ${constraint}; UPDATE users SET team = (SELECT id FROM teams)`,
      ours: "INSERT INTO users (name) VALUES ('di')",
    });

  test("follows it through a foreign key", () => {
    const { read } = merge("REFERENCES teams");
    expect(read("SELECT count(*), (SELECT count(*) FROM teams) FROM users JOIN teams ON teams.id = team")).toEqual([
      "4|1",
    ]);
  });

  test("is a conflict without one", () => {
    expect(merge("").conflicts).toMatchObject([{ kind: "reference", table: "users", key: { id: 4 } }]);
  });
});

test("an edit to a row that a migration inserted is counted", () => {
  const { counted } = promoteRows({
    setup,
    migration: "INSERT INTO users (name, city) VALUES ('a', random()), ('b', random()), ('c', random())",
    theirs: "UPDATE users SET name = 'A' WHERE id = 4; DELETE FROM users WHERE id = 5",
  });
  expect(counted()).toEqual([edits("users", 0, 1, 1)]);
});

test.each([
  "ALTER TABLE users RENAME TO people",
  "ALTER TABLE users RENAME id TO number; ALTER TABLE users RENAME TO people",
  "CREATE TABLE people (id INTEGER PRIMARY KEY, name, city); INSERT INTO people SELECT * FROM users; DROP TABLE users",
])("rows that a migration only moved still merge by cell: %s", (migration) => {
  const ours = "UPDATE users SET name = 'Ann' WHERE id = 1";
  const { read } = promoteRows({ setup, migration, ours, theirs: "UPDATE people SET city = 'y'" });
  expect(read("SELECT name, city FROM people")).toEqual(["Ann|y", "bob|y", "cy|y"]);
});

test("what a synced migration wrote in the real database earlier is in use, and stays", () => {
  const synced = `ALTER TABLE users ADD uid; UPDATE users SET uid = ${UUID}; CREATE UNIQUE INDEX uids ON users (uid);
    CREATE TABLE teams (id TEXT PRIMARY KEY, name); INSERT INTO teams VALUES (${UUID}, 'all');
    CREATE TABLE roles (id INTEGER PRIMARY KEY, name, made); INSERT INTO roles (name, made) VALUES ('admin', random());
    CREATE TABLE notes (id INTEGER PRIMARY KEY, uid REFERENCES users (uid), role REFERENCES roles);`;
  const baseline = create(setup);
  const oursPath = copyOf(baseline, synced);
  const theirs = "UPDATE users SET city = 'y'; INSERT INTO notes SELECT 1, uid, 1 FROM users WHERE id = 2";
  const files = {
    basePath: copyOf(baseline, synced),
    secondBasePath: copyOf(baseline, synced),
    theirsPath: copyOf(baseline, synced + theirs),
    isBookkeeping: () => false,
  };
  for (const unmigrated of [{ basePath: baseline, oursPath }, undefined]) {
    const targetPath = copyOf(oursPath);
    expect(mergeRows({ ...files, unmigrated, targetPath }).tables).toEqual([
      edits("notes", 1, 0, 0),
      edits("users", 0, 3, 0),
    ]);
    const random = "SELECT uid FROM users UNION ALL SELECT id FROM teams UNION ALL SELECT made FROM roles ORDER BY 1";
    expect(rows(targetPath, random)).toEqual(rows(oursPath, random));
    expect(rows(targetPath, "SELECT name FROM notes JOIN users USING (uid)")).toEqual([["bob"]]);
  }
});

test("a full-text row that a migration gave a random value lands once beside both sides' new rows", () => {
  const { read, counted } = promoteRows({
    setup: "CREATE VIRTUAL TABLE notes USING fts5(title, body)",
    migration: `INSERT INTO notes VALUES ('seed', ${UUID})`,
    ours: "INSERT INTO notes VALUES ('ours', '')",
    theirs: "INSERT INTO notes VALUES ('theirs', '')",
  });
  expect([read("SELECT title FROM notes"), counted()]).toEqual([["ours", "seed", "theirs"], [edits("notes", 1, 0, 0)]]);
});
