import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { database, edit, editSql, movesPages, settings, setupSql } from "../random.ts";
import { codeOf, copyOf, create, diffBothWays, otherProcess, rows, run, series } from "../support.ts";
import { mergeRows } from "./merge-rows.ts";

const isBookkeeping = (table) => table === "_prisma_migrations";

function sidesOf(setup, ours, theirs) {
  const basePath = create(setup);
  return { basePath, targetPath: copyOf(basePath, ours), theirsPath: copyOf(basePath, theirs), isBookkeeping };
}

function merge(setup, ours, theirs, options = {}) {
  const paths = sidesOf(setup, ours, theirs);
  const bytes = readFileSync(paths.targetPath);
  const result = mergeRows({ ...paths, ...options });
  if (!result.applied) expect(readFileSync(paths.targetPath).equals(bytes)).toBe(true);
  expect(rows(paths.targetPath, "PRAGMA integrity_check")).toEqual([["ok"]]);
  return { ...result, path: paths.targetPath, read: (sql) => rows(paths.targetPath, sql).map((row) => row.join("|")) };
}

const USERS = `CREATE TABLE users (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE ON CONFLICT REPLACE, low, high,
    shout AS (upper(name)), CHECK (low <= high));
  INSERT INTO users VALUES (1, 'ann', 1, 9), (2, 'bob', 1, 9), (3, 'cy', 1, 9);`;
const ALL = "SELECT id, name, low, high FROM users ORDER BY id";

test("merges different rows, different cells of one row, and the same change", () => {
  const same = "UPDATE users SET low = 5 WHERE id = 2; INSERT INTO users VALUES (7, 'same', 0, 0);";
  const result = merge(
    USERS,
    `${same} UPDATE users SET low = 2 WHERE id = 1; INSERT INTO users VALUES (4, 'ours', 0, 0)`,
    `${same} UPDATE users SET high = 8 WHERE id = 1; DELETE FROM users WHERE id = 3;
     INSERT INTO users VALUES (5, 'theirs', 0, 0), (50, 'gone', 0, 0); DELETE FROM users WHERE id = 50`,
  );
  expect(result).toMatchObject({ applied: true, tables: [{ name: "users", inserted: 1, updated: 1, deleted: 1 }] });
  expect(result.read(ALL)).toEqual(["1|ann|2|8", "2|bob|5|9", "4|ours|0|0", "5|theirs|0|0", "7|same|0|0"]);
  expect(result.read("SELECT seq FROM sqlite_sequence")).toEqual(["50"]);
});

describe("conflicts", () => {
  const ours = `UPDATE users SET low = 2 WHERE id IN (1, 2); DELETE FROM users WHERE id = 3; INSERT INTO users VALUES (4, 'o', 0, 0)`;
  const theirs = `UPDATE users SET low = 3, high = 7 WHERE id IN (1, 3); DELETE FROM users WHERE id = 2; INSERT INTO users VALUES (4, 't', 0, 0)`;

  test("are listed, and nothing changes", () => {
    expect(merge(USERS, ours, theirs)).toMatchObject({
      applied: false,
      conflictCount: 4,
      conflicts: [
        { kind: "cell", table: "users", key: { id: 1 }, base: { low: 1 }, ours: { low: 2 }, theirs: { low: 3 } },
        { kind: "update_delete", key: { id: 3 }, ours: null, theirs: { low: 3 } },
        { kind: "key_collision", key: { id: 4 }, base: null, ours: { name: "o" }, theirs: { name: "t" } },
        { kind: "update_delete", key: { id: 2 }, ours: { low: 2 }, theirs: null },
      ],
    });
    const capped = merge(USERS, ours, theirs, { maxConflicts: 1 });
    expect([capped.conflicts.length, capped.conflictCount]).toEqual([1, 4]);
  });

  test.each([
    ["ours", ["1|ann|2|7", "2|bob|2|9", "4|o|0|0"]],
    ["theirs", ["1|ann|3|7", "3|cy|3|7", "4|t|0|0"]],
  ])("are settled for %s", (onConflict, expected) => {
    const result = merge(USERS, ours, theirs, { onConflict });
    expect([result.settledCount, result.read(ALL)]).toEqual([4, expected]);
  });

  const POSTS = `${USERS} CREATE TABLE posts (id INTEGER PRIMARY KEY, author REFERENCES users ON DELETE CASCADE); INSERT INTO posts VALUES (1, 99);`;
  test.each([
    ["UNIQUE", "INSERT INTO users VALUES (4, 'x', 0, 0)", "INSERT INTO users VALUES (5, 'x', 0, 0)", 5],
    ["UNIQUE", "INSERT INTO users VALUES (4, 'x', 0, 0)", "UPDATE users SET name = 'x' WHERE id = 1", 1],
    ["CHECK", "UPDATE users SET low = 6 WHERE id = 2", "UPDATE users SET high = 4 WHERE id = 2", 2],
    ["FOREIGN KEY", "INSERT INTO posts VALUES (8, 1)", "DELETE FROM users WHERE id = 1", 8],
    ["FOREIGN KEY", "DELETE FROM users WHERE id = 1", "INSERT INTO posts VALUES (9, 1)", 9],
  ])("over %s can't be settled", (constraint, ourEdit, theirEdit, id) => {
    const { applied, conflicts } = merge(POSTS, ourEdit, theirEdit, { onConflict: "theirs" });
    expect(applied).toBe(false);
    expect(conflicts).toMatchObject([
      { kind: "constraint", key: { id }, message: expect.stringContaining(constraint) },
    ]);
  });

  test("over UNIQUE show the row of ours that has the value", () => {
    const { conflicts } = merge(
      USERS,
      "INSERT INTO users (id, name) VALUES (4, 'x')",
      "INSERT INTO users (id, name) VALUES (5, 'x')",
    );
    expect(conflicts).toMatchObject([{ key: { id: 5 }, base: null, ours: { id: 4 }, theirs: { id: 5 } }]);
  });

  test("include a delete of a row whose new column ours has filled", () => {
    const edit = "ALTER TABLE users ADD note DEFAULT 'none'; UPDATE users SET note = 'keep' WHERE id = 1";
    expect(merge(USERS, edit, "DELETE FROM users WHERE id < 3").conflicts).toMatchObject([{ key: { id: 1 } }]);
  });
});

test("UNIQUE values can be swapped, and ours' own columns and triggers are respected", () => {
  const result = merge(
    USERS,
    `ALTER TABLE users ADD note DEFAULT 'none'; UPDATE users SET note = 'n' || id; CREATE TABLE log (what);
     CREATE TRIGGER added AFTER INSERT ON users BEGIN INSERT INTO log VALUES (new.name); END`,
    `UPDATE users SET name = 'x' WHERE id = 1; UPDATE users SET name = 'ann' WHERE id = 2;
     UPDATE users SET name = 'bob' WHERE id = 1; INSERT INTO users VALUES (4, 'di', 0, 0)`,
  );
  expect(result.read("SELECT shout, note FROM users ORDER BY id")).toEqual(["BOB|n1", "ANN|n2", "CY|n3", "DI|none"]);
  expect(result.read("SELECT * FROM log")).toEqual(["di"]);
});

test("a trigger's effects land once, and rows without a key merge as a multiset", () => {
  const result = merge(
    `${USERS} CREATE TABLE log (what); INSERT INTO log VALUES ('a'), ('a'), ('a'), (1);
     CREATE TRIGGER logged AFTER UPDATE ON users BEGIN INSERT INTO log VALUES (new.name); END`,
    "UPDATE users SET low = 0 WHERE id = 1; DELETE FROM log WHERE rowid = 1",
    "UPDATE users SET low = 0 WHERE id = 2; DELETE FROM log WHERE rowid < 3; UPDATE log SET what = 1.0 WHERE what = 1",
  );
  expect(result.read("SELECT quote(what) FROM log ORDER BY 1")).toEqual(["'a'", "'ann'", "'bob'", "1.0"]);
  expect(result.read("SELECT name FROM sqlite_master WHERE type = 'trigger'")).toEqual(["logged"]);
});

describe("indexes", () => {
  const DOCS = "CREATE TABLE docs (id INTEGER PRIMARY KEY, title, body);";
  const FILL = "INSERT INTO docs VALUES (1, 'one', 'apple'), (2, 'two', 'pear');";
  const triggers = (add, remove) => `CREATE TRIGGER i AFTER INSERT ON docs BEGIN ${add}; END;
    CREATE TRIGGER d AFTER DELETE ON docs BEGIN ${remove}; END; CREATE TRIGGER u AFTER UPDATE ON docs BEGIN ${remove}; ${add}; END;`;
  const add = "INSERT INTO search (rowid, title, body) VALUES (new.id, new.title, new.body)";
  const forget = "INSERT INTO search (search, rowid, title, body) VALUES ('delete', old.id, old.title, old.body)";
  const kinds = [
    ["external", `fts5(title, body, content=docs, content_rowid=id); ${triggers(add, forget)}`],
    ["contentless", `fts5(title, body, content=''); ${triggers(add, forget)}`],
    ["trigger-kept", `fts5(title, body); ${triggers(add, "DELETE FROM search WHERE rowid = old.id")}`],
    ["fts4", `fts4(title, body); ${triggers(add, "DELETE FROM search WHERE rowid = old.id")}`],
  ];
  const theirs =
    "UPDATE docs SET body = 'plum' WHERE id = 1; DELETE FROM docs WHERE id = 2; INSERT INTO docs VALUES (4, 'four', 'fig')";
  const found = ({ read }, words) =>
    words.map((word) => read(`SELECT rowid FROM search WHERE search MATCH '${word}'`).join());

  test.each(kinds)("%s stays right", (_, index) => {
    const setup = `${DOCS} CREATE VIRTUAL TABLE search USING ${index} ${FILL}`;
    const both = merge(
      setup,
      "UPDATE docs SET title = 'uno' WHERE id = 1; INSERT INTO docs VALUES (3, 'three', 'kiwi')",
      theirs,
    );
    expect(found(both, ["uno plum", "one", "apple", "pear", "kiwi", "fig"])).toEqual(["1", "", "", "", "3", "4"]);
    for (const options of [{}, { tables: ["docs"] }]) {
      const alone = merge(setup, "", theirs, options);
      expect([alone.warnings, found(alone, ["one plum", "apple", "pear", "fig"])]).toEqual([[], ["1", "", "", "4"]]);
    }
  });

  test("a plain full-text table and an R-tree merge by row", () => {
    const result = merge(
      "CREATE VIRTUAL TABLE search USING fts5(body); CREATE VIRTUAL TABLE box USING rtree(id, x, y); INSERT INTO box VALUES (1, 1, 5)",
      "INSERT INTO search VALUES ('ours'); UPDATE box SET x = 2",
      "INSERT INTO search VALUES ('theirs'); UPDATE box SET y = 6; INSERT INTO box VALUES (2, 8, 9)",
    );
    expect(found(result, ["ours", "theirs"])).toEqual(["1", "2"]);
    expect(result.read("SELECT * FROM box WHERE y > 5 ORDER BY id")).toEqual(["1|2|6", "2|8|9"]);
  });
});

describe("after a migration", () => {
  function mergeMigrated(migration, ours, theirs) {
    const basePath = create(USERS);
    const unmigrated = { basePath, oursPath: copyOf(basePath, ours) };
    const targetPath = copyOf(unmigrated.oursPath, migration);
    const paths = {
      basePath: copyOf(basePath, migration),
      secondBasePath: copyOf(basePath, migration),
      theirsPath: copyOf(basePath, `${migration}; ${theirs}`),
      targetPath,
    };
    return { ...mergeRows({ ...paths, unmigrated, isBookkeeping }), ...paths };
  }

  test("its random values are no conflict, and its rows land once", () => {
    const { conflicts, targetPath, theirsPath } = mergeMigrated(
      `ALTER TABLE users ADD token; UPDATE users SET token = random();
       CREATE TABLE profiles (id TEXT PRIMARY KEY, user, theme); INSERT INTO profiles SELECT hex(randomblob(9)), id, 'light' FROM users`,
      "INSERT INTO users VALUES (4, 'di', 0, 0); UPDATE users SET low = 0 WHERE id = 1",
      "UPDATE profiles SET theme = 'dark' WHERE user = 2; DELETE FROM users WHERE id = 3",
    );
    expect(conflicts).toEqual([]);
    expect(rows(targetPath, "SELECT user, theme FROM profiles ORDER BY user").join(" ")).toBe(
      "1,light 2,dark 3,light 4,light",
    );
    const tokens = "SELECT CAST(token AS TEXT) FROM users WHERE id < 4";
    expect(rows(targetPath, tokens)).toEqual(rows(theirsPath, tokens));
  });

  test.each([
    ["ALTER TABLE users RENAME name TO nick", "UPDATE users SET nick = 'theirs' WHERE id = 1"],
    ["DELETE FROM users WHERE id > 1; ALTER TABLE users RENAME TO people", "UPDATE people SET name = 'theirs'"],
  ])("an edit of ours that it carried along is still an edit: %s", (migration, theirs) => {
    const { conflicts } = mergeMigrated(migration, "UPDATE users SET name = 'ours' WHERE id = 1", theirs);
    expect(conflicts).toMatchObject([{ kind: "cell", key: { id: 1 } }]);
  });

  test("real edits still conflict, and a key that ours had used is not taken for the migration's row", () => {
    const { conflicts } = mergeMigrated(
      "UPDATE users SET high = high * 2; INSERT INTO users (name) VALUES ('seed')",
      "UPDATE users SET high = 20 WHERE id = 1; INSERT INTO users (name) VALUES ('di')",
      "UPDATE users SET high = 30 WHERE id IN (1, 4)",
    );
    expect(conflicts).toMatchObject([
      { kind: "cell", key: { id: 1 } },
      { kind: "key_collision", key: { id: 4 } },
    ]);
  });
});

test("leaves out bookkeeping, unselected and missing tables, and changes nothing in a dry run", () => {
  const setup = `${USERS} CREATE TABLE _prisma_migrations (id); CREATE TABLE other (a)`;
  const theirs =
    "INSERT INTO _prisma_migrations VALUES (1); INSERT INTO other VALUES (1); DELETE FROM users; CREATE TABLE extra AS SELECT 1";
  const names = (options) => merge(setup, "", theirs, options).tables.map(({ name }) => name);
  expect(names({})).toEqual(["other", "users"]);
  expect(names({ tables: ["USERS"] })).toEqual(["users"]);
  expect(merge(setup, "", theirs, { dryRun: true })).toMatchObject({
    applied: false,
    warnings: [{ code: "rows_not_merged" }],
  });
  expect(codeOf(() => names({ tables: ["nope"] }))).toBe("unknown_table");
});

test("carries rows into a table that only the base lacks, and adds a row that both added once", () => {
  const tables = "CREATE TABLE keyed (id INTEGER PRIMARY KEY); CREATE TABLE bag (v); INSERT INTO bag VALUES (1);";
  const result = merge("", tables, `${tables} INSERT INTO keyed VALUES (3); INSERT INTO bag VALUES (1)`);
  expect(result.read("SELECT * FROM keyed UNION ALL SELECT * FROM bag")).toEqual(["3", "1", "1"]);
});

test("sees a write made since a dry run, and gives up on a locked target", async () => {
  const paths = sidesOf(`PRAGMA journal_mode = WAL; ${USERS}`, "", "UPDATE users SET low = 3");
  await using app = await otherProcess(paths.targetPath, "");
  expect(mergeRows({ ...paths, dryRun: true }).conflictCount).toBe(0);
  await app.ask("BEGIN IMMEDIATE");
  await app.ask("UPDATE users SET low = 4 WHERE id = 2");
  expect(codeOf(() => mergeRows({ ...paths, busyTimeoutMs: 20 }))).toBe("database_locked");
  await app.ask("COMMIT");
  expect(mergeRows(paths).conflicts).toMatchObject([{ key: { id: 2 } }]);
  expect(mergeRows({ ...paths, onConflict: "ours" }).applied).toBe(true);
  expect(await app.ask("SELECT low FROM users ORDER BY id")).toEqual([[3], [4], [3]]);
});

test("with ours unchanged, its rows afterwards equal the sandbox's", () => {
  const steps = fc.array(
    edit.filter((step) => !movesPages(step)),
    { minLength: 1, maxLength: 5 },
  );
  const property = fc.property(database, steps, (spec, edits) => {
    const paths = sidesOf(setupSql(spec), "", "");
    for (const step of edits) codeOf(() => run(paths.theirsPath, editSql(spec, step)));
    expect(mergeRows(paths)).toMatchObject({ applied: true, warnings: [] });
    expect(diffBothWays(paths.theirsPath, paths.targetPath)).toMatchObject({ schema: [], tables: [] });
  });
  fc.assert(property, settings(120));
});

test("with disjoint edits, ours afterwards holds both", () => {
  const step = fc.record({ op: fc.nat(3), id: fc.nat(39), value: fc.constantFrom("NULL", "1", "1.0", "'1'", "x'00'") });
  const shape = fc.constantFrom(
    "id INTEGER PRIMARY KEY, a, b)",
    "id TEXT PRIMARY KEY, a, b)",
    "id, a, b, PRIMARY KEY (id DESC)) WITHOUT ROWID",
  );
  // Rows below 20 are shared, a column for each side. Of the others, each side has every second one.
  const sqlOf = (steps, side) =>
    steps
      .map(
        ({ op, id, value }) =>
          [
            `UPDATE t SET ${side ? "a" : "b"} = ${value} WHERE id = ${id % 20}`,
            `DELETE FROM t WHERE id = ${20 + 2 * id + side}`,
            `INSERT OR REPLACE INTO t VALUES (${20 + 2 * id + side}, ${value}, ${id})`,
            `INSERT INTO bag VALUES (${side}, ${value})`,
          ][op],
      )
      .join("; ");
  const property = fc.property(
    shape,
    fc.array(step, { maxLength: 30 }),
    fc.array(step, { maxLength: 30 }),
    (columns, ours, theirs) => {
      const setup = `CREATE TABLE t (${columns}; CREATE TABLE bag (side, v); INSERT INTO t SELECT i, i, i FROM ${series(60)}`;
      const result = merge(setup, sqlOf(ours, 0), sqlOf(theirs, 1));
      expect(diffBothWays(create(`${setup}; ${sqlOf(ours, 0)}; ${sqlOf(theirs, 1)}`), result.path).tables).toEqual([]);
    },
  );
  fc.assert(property, settings(60));
});
