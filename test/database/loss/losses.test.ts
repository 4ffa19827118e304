import { describe, expect, test } from "bun:test";
import { duringMigration, rebuild, series, verdictOf, verdictOn } from "./support.ts";

const ROWS = `(1, 'Ada King', 'ada@example.com', 1, '007'), (3, 'Bo Li', 'bo@example.com', 0, '10'), (4, 'Cy Ng', NULL, 0, '10')`;
const COLUMNS = "name TEXT, email TEXT, admin INTEGER, zip TEXT";
const KEYED = `CREATE TABLE t (id INTEGER PRIMARY KEY, ${COLUMNS}); INSERT INTO t VALUES ${ROWS}`;
const KEYLESS = `CREATE TABLE t (id INTEGER, ${COLUMNS}); INSERT INTO t VALUES ${ROWS}`;
const SAME = `(id INTEGER PRIMARY KEY, ${COLUMNS})`;
const drop = (column) => `ALTER TABLE t DROP COLUMN ${column};`;
const add = (column) => `ALTER TABLE t ADD COLUMN ${column};`;

describe.each([
  ["with a key", KEYED],
  ["without a key", KEYLESS],
])("a table %s", (_, start) => {
  test.each([
    ["dropped", "DROP TABLE t", ["table_dropped t 3"]],
    ["a row deleted", "DELETE FROM t WHERE id = 3", ["rows_deleted t 1"]],
    [
      "a row deleted and another inserted",
      "DELETE FROM t WHERE id = 3; INSERT INTO t (name) VALUES ('Di')",
      ["rows_deleted t 1"],
    ],
    ["a column dropped", drop("email"), ["column_dropped t.email 2"]],
    ["a column dropped and added again", drop("zip") + add("zip TEXT"), ["column_emptied t.zip 3"]],
    ["a column emptied", "UPDATE t SET email = NULL", ["column_emptied t.email 2"]],
    [
      "emptied, behind a new row",
      "UPDATE t SET email = NULL; INSERT INTO t (email) VALUES ('x')",
      ["column_emptied t.email 2"],
    ],
    ["an UPDATE without its WHERE", "UPDATE t SET admin = 1", ["column_collapsed t.admin 3"]],
    ["a misspelt name", rebuild("t", SAME, 'id, "nmae", email, admin, zip'), ["column_collapsed t.name 3"]],
    [
      "a cast that fails",
      rebuild("t", SAME, "id, CAST(name AS INTEGER), email, admin, zip"),
      ["column_collapsed t.name 3"],
    ],
    [
      "a column left to its default",
      rebuild(
        "t",
        `(id INTEGER PRIMARY KEY, ${COLUMNS} DEFAULT none)`,
        "id, name, email, admin",
        "(id, name, email, admin)",
      ),
      ["column_emptied t.zip 3"],
    ],
    [
      "duplicates ignored",
      rebuild("t", `(id INTEGER PRIMARY KEY, ${COLUMNS} UNIQUE ON CONFLICT IGNORE)`, "*"),
      ["rows_deleted t 1"],
    ],
    ["most values cleared", "UPDATE t SET name = NULL WHERE id > 1", ["values_cleared t.name 2"]],
    [
      "dropped for another table",
      "DROP TABLE t; CREATE TABLE u (id INTEGER PRIMARY KEY, name); INSERT INTO u VALUES (1, 'a'), (3, 'b'), (4, 'c')",
      ["table_dropped t 3"],
    ],
    [
      "a copy that misses a row",
      `CREATE TABLE u AS SELECT id, name FROM t WHERE id > 1; ${drop("name")}`,
      ["column_dropped t.name 3"],
    ],
  ])("loses: %s", (_, migration, losses) => {
    expect(verdictOf(start, migration)).toMatchObject({ losses, renames: [] });
  });

  test.each([
    ["a column added and filled", `${add("age")} UPDATE t SET age = 1`, []],
    ["NULLs filled", "UPDATE t SET email = 'none' WHERE email IS NULL", []],
    ["values transformed", "UPDATE t SET name = upper(name), admin = 1 - admin", []],
    ["one value cleared", "UPDATE t SET name = NULL WHERE id = 1", []],
    ["a rebuild", rebuild("t", SAME, "*"), []],
    [
      "a rebuild with other types",
      rebuild("t", "(id TEXT PRIMARY KEY, name BLOB, email, admin REAL, zip TEXT) WITHOUT ROWID", "*"),
      [],
    ],
    ["a rebuild under another key", rebuild("t", `(id INTEGER, ${COLUMNS}, PRIMARY KEY (name, zip))`, "*"), []],
    ["a column renamed", "ALTER TABLE t RENAME email TO mail", ["t.email → mail"]],
    ["the id renamed", "ALTER TABLE t RENAME id TO t_id", ["t.id → t_id"]],
    ["a column renamed, and its name used again", `ALTER TABLE t RENAME name TO old; ${add("name")}`, ["t.name → old"]],
    [
      "a column copied, then dropped",
      `${add("flag TEXT")} UPDATE t SET flag = admin; ${drop("admin")}`,
      ["t.admin → flag"],
    ],
    ["the table renamed", "ALTER TABLE t RENAME TO u", ["t → u"]],
    [
      "the table and a column renamed",
      "ALTER TABLE t RENAME name TO n; ALTER TABLE t RENAME TO u",
      ["t → u", "t.name → n"],
    ],
    ["renamed, with a column transformed", "UPDATE t SET email = upper(email); ALTER TABLE t RENAME TO u", ["t → u"]],
    [
      "a column moved to a new table",
      `CREATE TABLE u AS SELECT id AS t_id, email FROM t WHERE email NOT NULL; ${drop("email")}`,
      [],
    ],
    ["rows archived", "CREATE TABLE u AS SELECT * FROM t WHERE id > 1; DELETE FROM t WHERE id > 1", []],
    [
      "split by rows",
      "CREATE TABLE u AS SELECT * FROM t WHERE admin; CREATE TABLE v AS SELECT * FROM t WHERE NOT admin; DROP TABLE t",
      [],
    ],
    [
      "split by columns",
      "CREATE TABLE u AS SELECT id, name, admin FROM t; CREATE TABLE v AS SELECT id, email, zip FROM t; DROP TABLE t",
      ["t → u"],
    ],
  ])("loses nothing: %s", (_, migration, renames) => {
    expect(verdictOf(start, migration)).toMatchObject({ losses: [], renames });
  });

  test("a renamed table is judged like any other", () => {
    expect(verdictOf(start, `${drop("zip")} ALTER TABLE t RENAME TO u`)).toMatchObject({
      losses: ["column_dropped t.zip 3"],
      renames: ["t → u"],
    });
  });
});

const FIRST = "substr(name, 1, instr(name, ' ') - 1)";
const LOOKUP =
  "CREATE TABLE zips (id INTEGER PRIMARY KEY, code TEXT); INSERT INTO zips (code) SELECT DISTINCT zip FROM t;";
test.each([
  [
    "split in two",
    `${add("a")} ${add("b")} UPDATE t SET a = ${FIRST}, b = substr(name, instr(name, ' ') + 1); ${drop("name")}`,
    [],
  ],
  [
    "split, with a half left out",
    `${add("a")} UPDATE t SET a = ${FIRST}; ${drop("name")}`,
    ["column_dropped t.name 3"],
  ],
  ["joined", `${add("label")} UPDATE t SET label = name || ', ' || zip; ${drop("name")} ${drop("zip")}`, []],
  [
    "packed into JSON",
    `${add("j")} UPDATE t SET j = json_object('admin', admin, 'e', email); ${drop("admin")} ${drop("email")}`,
    [],
  ],
  [
    "moved to a lookup table",
    `${LOOKUP} ${add("zip_id")} UPDATE t SET zip_id = (SELECT id FROM zips WHERE code = zip); ${drop("zip")}`,
    [],
  ],
  ["listed in a table that no row refers to", LOOKUP + drop("zip"), ["column_dropped t.zip 3"]],
  [
    "the same values in other rows",
    `${add("other")} UPDATE t SET other = id = 4; ${drop("admin")}`,
    ["column_dropped t.admin 3"],
  ],
  [
    "collapsed, behind a new row",
    "UPDATE t SET name = 'x'; INSERT INTO t (name) VALUES ('y')",
    ["column_collapsed t.name 3"],
  ],
  ["most overwritten", "UPDATE t SET name = '' WHERE id > 1", ["values_overwritten t.name 2"]],
  ["leading zeros", rebuild("t", SAME.replace("zip TEXT", "zip INTEGER"), "*"), ["values_overwritten t.zip 1"]],
  [
    "left to a random default",
    rebuild(
      "t",
      `(id INTEGER PRIMARY KEY, ${COLUMNS} DEFAULT (hex(randomblob(8))))`,
      "id, name, email, admin",
      "(id, name, email, admin)",
    ),
    ["column_emptied t.zip 3"],
  ],
  ["a rebuild that leaves out the id", rebuild("t", SAME, "NULL, name, email, admin, zip"), ["rows_renumbered t.id 1"]],
  [
    "new keys of another kind",
    rebuild("t", `(id TEXT PRIMARY KEY, ${COLUMNS})`, "'k' || id, name, email, admin, zip"),
    ["values_overwritten t.id 3"],
  ],
  [
    "SELECT * into columns in another order",
    rebuild("t", "(id INTEGER PRIMARY KEY, zip TEXT, email TEXT, admin INTEGER, name TEXT)", "*"),
    ["values_shifted t.name 3", "values_shifted t.zip 3"],
  ],
  ["a rebuild that forgets to copy back", `ALTER TABLE t RENAME TO t_old; CREATE TABLE t ${SAME}`, ["rows_moved t 3"]],
  [
    "an archive of other rows",
    "CREATE TABLE u AS SELECT * FROM t WHERE id = 1; DELETE FROM t WHERE id > 1",
    ["rows_deleted t 2"],
  ],
])("rows that can be followed: %s", (_, migration, losses) => {
  expect(verdictOf(KEYED, migration).losses).toEqual(losses);
});

test.each([
  ["'-5', '7'", "abs(v)", "NULL", ["column_dropped t.v 2"]],
  ["'at -5', 'at 7'", "abs(substr(v, 4))", "'at'", ["column_dropped t.v 2"]],
  ["'$5', '€7'", "substr(v, 2)", "NULL", ["column_dropped t.v 2"]],
  ["'-5 up', '7 down'", "CAST(v AS INTEGER)", "substr(v, instr(v, ' '))", []],
  ["'$5', '€7'", "substr(v, 2)", "substr(v, 1, 1)", []],
  ["'2026-05', '2027-11'", "substr(v, 1, 4) + 0", "substr(v, 6) + 0", []],
])("a sign is part of a value: %s split into %s and %s", (values, first, second, losses) => {
  const rows = values.replace(/'[^']*'/g, "($&)");
  const start = `CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t (v) VALUES ${rows}`;
  const migration = `${add("a")} ${add("b")} UPDATE t SET a = ${first}, b = ${second}; ${drop("v")}`;
  expect(verdictOf(start, migration).losses).toEqual(losses);
});

test("only a place that the migration wrote to can hold what was dropped", () => {
  const start = `${KEYED}; ${add("twin")} UPDATE t SET twin = admin; CREATE TABLE u AS SELECT * FROM t`;
  expect(verdictOf(start, drop("admin")).losses).toEqual(["column_dropped t.admin 3"]);
  expect(verdictOf(start, "DROP TABLE t").losses).toEqual(["table_dropped t 3"]);
});

test("rows that join another table under new ids are kept", () => {
  const start = `${KEYED}; CREATE TABLE u ${SAME}; INSERT INTO u (id, name) VALUES (1, 'Di')`;
  expect(verdictOf(start, "INSERT INTO u SELECT NULL, name, email, admin, zip FROM t; DROP TABLE t").losses).toEqual(
    [],
  );
});

test.each(["1", "'yes'"])("a new column's default of %s does not stand for a flag that only some rows had", (yes) => {
  const start = `CREATE TABLE t (id INTEGER PRIMARY KEY, banned); INSERT INTO t VALUES (1, ${yes}), (2, NULL)`;
  expect(verdictOf(start, add(`active DEFAULT ${yes}`) + drop("banned")).losses).toEqual(["column_dropped t.banned 1"]);
});

test.each([
  [
    "(k TEXT PRIMARY KEY, v)",
    "(NULL, 'a'), ('x', 'b')",
    "DELETE FROM t WHERE k IS NULL; INSERT INTO t VALUES ('y', 'c')",
    "rows_deleted t 1",
  ],
  ["(n, v)", "(1, 'a'), (NULL, 'b')", rebuild("t", "(id INTEGER PRIMARY KEY, v)", "NULL, v"), "column_dropped t.n 1"],
  [
    "(id INTEGER PRIMARY KEY, n, v)",
    "(1, 1, 'a'), (2, 2, 'b')",
    "DELETE FROM t; INSERT INTO t (n, v) VALUES (5, 'x'), (6, 'y')",
    "values_overwritten t 2",
  ],
])("new rows and ids hide nothing in %s", (definition, rows, migration, loss) => {
  expect(verdictOf(`CREATE TABLE t ${definition}; INSERT INTO t VALUES ${rows}`, migration).losses).toEqual([loss]);
});

test("keys that a new collation makes equal lose a row", () => {
  const start = "CREATE TABLE t (k TEXT PRIMARY KEY, v); INSERT INTO t VALUES ('a', 1), ('A', 1), ('b', 2)";
  const migration = rebuild("t", "(k TEXT PRIMARY KEY ON CONFLICT REPLACE COLLATE NOCASE, v)", "*");
  expect(verdictOf(start, migration).losses).toEqual(["rows_deleted t 1"]);
});

test.each([
  ["email = NULL WHERE id > 1", ["values_cleared t.email 999"]],
  ["email = NULL WHERE id <= 100", ["values_cleared t.email 100"]],
  ["email = NULL WHERE id <= 99", []],
  ["email = substr(email, 1, 2)", ["values_overwritten t.email 991"]],
  ["email = email || '@example.com'", []],
  ["note = NULL WHERE note = ''", []],
])("of 1,000 rows, SET %s", (change, losses) => {
  const start = `CREATE TABLE t (id INTEGER PRIMARY KEY, email, note); INSERT INTO t SELECT n, 'u' || n, '' FROM ${series(1000)}`;
  expect(verdictOf(start, `UPDATE t SET ${change}`).losses).toEqual(losses);
});

test("a bookkeeping table, a computed column and a full-text index of another table hold nothing to lose", () => {
  const start = `${KEYED}; ${add("loud AS (upper(name))")} CREATE TABLE history (v); INSERT INTO history VALUES (1);
    CREATE VIRTUAL TABLE search USING fts5 (name, content = t); INSERT INTO search (search) VALUES ('rebuild')`;
  expect(verdictOf(start, `DROP TABLE history; DROP TABLE search; ${drop("loud")}`).losses).toEqual([]);
});

test("a table too wide for one statement is checked whole", () => {
  const names = Array.from({ length: 500 }, (_, index) => `c${index}`);
  const start = `CREATE TABLE t (id INTEGER PRIMARY KEY, ${names}); INSERT INTO t SELECT n, ${names.map(() => "n")} FROM ${series(3)}`;
  const change = names.map((name) => `${name} = ${name === "c499" ? 0 : `-${name}`}`);
  expect(verdictOf(start, `UPDATE t SET ${change}`).losses).toEqual(["column_collapsed t.c499 3"]);
});

describe("foreign keys", () => {
  const start = `${KEYED}; CREATE UNIQUE INDEX names ON t (name); CREATE TABLE notes (name REFERENCES t (name));
    CREATE TABLE posts (id INTEGER PRIMARY KEY, t_id REFERENCES t, title); INSERT INTO posts VALUES (1, 1, 'a'), (2, 99, 'b')`;

  test.each([
    ["UPDATE posts SET title = 'c' || title", []],
    ["ALTER TABLE t RENAME TO u; ALTER TABLE posts RENAME TO articles", []],
    ["DELETE FROM t WHERE id = 1", ["foreign key posts → t is broken in 1 row"]],
    ["UPDATE posts SET t_id = iif(id = 1, 98, 1)", ["foreign key posts → t is broken in 1 row"]],
    ["DROP INDEX names", ['foreign key mismatch - "notes" referencing "t"']],
  ])("%s", (migration, broken) => {
    expect(verdictOf(start, migration).broken).toEqual(broken);
  });

  test("a new column's default is checked, although no row was written", () => {
    const { broken } = duringMigration(start, add("post REFERENCES posts DEFAULT 7"), (db) =>
      verdictOn(db, () => false),
    );
    expect(broken).toEqual(["foreign key t → posts is broken in 3 rows"]);
  });

  test("no rows are read of tables that only gained a column or an index", () => {
    const migration = `${add("post REFERENCES posts")} CREATE INDEX titles ON posts (title)`;
    const scansIf = (isWritten) =>
      duringMigration(start, migration, (db) => {
        const scans = [];
        const prepare = (sql) => {
          const statement = db.prepare(sql);
          const readsRows = /foreign_key_check|"(main|before)"\."/.test(sql);
          const noting =
            (method) =>
            (...values) =>
              [scans.push(sql), statement[method](...values)][1];
          return readsRows
            ? { ...statement, all: noting("all"), values: noting("values"), iterate: noting("iterate") }
            : statement;
        };
        verdictOn({ ...db, prepare }, () => isWritten);
        return scans;
      });
    expect(scansIf(false)).toEqual([]);
    expect(scansIf(true)).not.toEqual([]);
  });
});

describe.each([
  ["TEXT", "CURRENT_TIMESTAMP", "'2020-01-01 00:00:00'", "'2021-01-01 00:00:00'"],
  ["TEXT", "strftime('%Y-%m-%dT%H:%M:%fZ', 'now')", "'2020-01-01T00:00:00.000Z'", "'2021-01-01T00:00:00.000Z'"],
  ["INTEGER", "unixepoch()", "1600000000", "1700000000"],
])("a %s column that a trigger sets to %s", (type, clock, first, second) => {
  const start = `CREATE TABLE t (id INTEGER PRIMARY KEY, score, at ${type});
    INSERT INTO t VALUES (1, 1, ${first}), (2, 2, ${second});
    CREATE TRIGGER stamp AFTER UPDATE OF score ON t BEGIN UPDATE t SET at = ${clock} WHERE id = new.id; END`;
  test.each([
    ["UPDATE t SET score = score * 2", []],
    ["UPDATE t SET score = 7", ["column_collapsed t.score 2"]],
    [`UPDATE t SET at = ${first}`, ["column_collapsed t.at 2"]],
    ["UPDATE t SET at = NULL", ["column_emptied t.at 2"]],
  ])("%s", (migration, losses) => expect(verdictOf(start, migration).losses).toEqual(losses));
});

test("a rebuild that leaves a stamped column to its default loses it, and a backfill does not", () => {
  const definition = "(id INTEGER PRIMARY KEY, score, at DEFAULT CURRENT_TIMESTAMP)";
  const trigger =
    "CREATE TRIGGER stamp AFTER UPDATE ON t BEGIN UPDATE t SET at = CURRENT_TIMESTAMP WHERE id = new.id; END";
  const start = `CREATE TABLE t ${definition}; INSERT INTO t VALUES (1, 1, '2020-01-01'), (2, 2, '2021-01-01'); ${trigger}`;
  const rebuilt = rebuild("t", definition, "id, score", "(id, score)") + trigger;
  expect(verdictOf(start, rebuilt).losses).toEqual(["column_emptied t.at 2"]);
  expect(verdictOf(start, `${add("twice")} UPDATE t SET twice = score * 2`).losses).toEqual([]);
});

test("two tables that swap names are renamed, and their columns are not", () => {
  const start = `CREATE TABLE a (id INTEGER PRIMARY KEY, x); INSERT INTO a VALUES (1, 'p'), (2, 'q');
    CREATE TABLE b (key INTEGER PRIMARY KEY, y); INSERT INTO b VALUES (1, 'r'), (2, 's')`;
  const swap = "ALTER TABLE a RENAME TO c; ALTER TABLE b RENAME TO a; ALTER TABLE c RENAME TO b;";
  expect(verdictOf(start, swap)).toEqual({ losses: [], renames: ["a → b", "b → a"], broken: [] });
  expect(verdictOf(start, `${swap} UPDATE b SET x = NULL`).losses).toEqual(["column_dropped a.x 2"]);
});

describe("what a renamed table or column always held is not what another table lost", () => {
  const BANNED = "CREATE TABLE banned (id INTEGER PRIMARY KEY, user_id); INSERT INTO banned VALUES (1, 2), (2, 3)";
  const USERS =
    "CREATE TABLE users (id INTEGER PRIMARY KEY, name, level); INSERT INTO users VALUES (1, 'a', 5), (2, 'b', 6)";
  const posts = (columns) =>
    `CREATE TABLE posts (id INTEGER PRIMARY KEY, ${columns}); INSERT INTO posts VALUES (1, 1, 5), (2, 2, 6), (3, 3, 7)`;

  describe.each([
    ["a table", posts("user_id, score"), "ALTER TABLE posts RENAME TO articles"],
    [
      "its columns",
      posts("author, votes"),
      "ALTER TABLE posts RENAME author TO user_id; ALTER TABLE posts RENAME votes TO score",
    ],
  ])("beside the rename of %s", (_, holder, rename) => {
    test.each([
      ["DROP TABLE banned", BANNED, "table_dropped banned 2"],
      ["DELETE FROM banned WHERE id = 1", BANNED, "rows_deleted banned 1"],
      ["ALTER TABLE users DROP level", USERS, "column_dropped users.level 2"],
    ])("%s", (migration, loser, loss) => {
      for (const start of [`${holder}; ${loser}`, `${loser}; ${holder}`]) {
        expect(verdictOf(start, `${rename}; ${migration}`).losses).toEqual([loss]);
      }
    });
  });

  test("but rows that did move into it are kept", () => {
    const move = "INSERT INTO articles (user_id) SELECT user_id FROM banned; DROP TABLE banned";
    const verdict = verdictOf(`${posts("user_id, score")}; ${BANNED}`, `ALTER TABLE posts RENAME TO articles; ${move}`);
    expect(verdict).toMatchObject({ losses: [], renames: ["posts → articles"] });
  });
});
