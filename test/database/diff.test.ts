import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { diffDatabases } from "../../runtime/database/diff.ts";
import { chinook, lacks, scratch } from "../support/scratch.ts";
import {
  applyStandardChange,
  buildStandardDatabase,
  changeEveryRow,
  STANDARD_CHANGE,
  vacuumDatabase,
} from "../system/bench/workload.ts";
import {
  addForeignTable,
  codeOf,
  copyOf,
  counts,
  create,
  diffBothWays,
  diffOf,
  folderState,
  otherProcess,
  run,
  series,
} from "./support.ts";

const NUMBERS = `CREATE TABLE t (id INTEGER PRIMARY KEY, v, pad); INSERT INTO t SELECT i, 0, zeroblob(100) FROM ${series(2000)};`;

test.skipIf(lacks(chinook, "the Chinook database"))("shows a price change in Chinook, and nothing else", () => {
  const diff = diffBothWays(chinook, copyOf(chinook, "UPDATE Track SET UnitPrice = 1.29 WHERE GenreId = 5"));
  expect(counts(diff)).toEqual({ Track: [0, 12, 0] });
  expect(diff.tables[0].samples[0]).toEqual({
    op: "update",
    key: { TrackId: 111 },
    before: { UnitPrice: 0.99 },
    after: { UnitPrice: 1.29 },
  });
});

test("the standard workload is found by pages, and in full once every row has changed", () => {
  const before = join(scratch(), "standard.sqlite");
  buildStandardDatabase(before, { scale: 0.01 });
  const after = copyOf(before);
  applyStandardChange(after);
  const expected = {
    events: [0, STANDARD_CHANGE.updated, STANDARD_CHANGE.deleted],
    users: [STANDARD_CHANGE.inserted, 0, 0],
  };
  const diff = diffBothWays(before, after);
  expect([counts(diff), diff.methods]).toEqual([expected, { events: "pages", users: "pages" }]);
  vacuumDatabase(after);
  expect(counts(diffBothWays(before, after))).toEqual(expected);
  changeEveryRow(after);
  expect(diffBothWays(before, after)).toMatchObject({
    methods: { events: "full" },
    tables: [{ updated: 19_989 }, { updated: 2000 }],
  });
});

test("lists schema changes, without SQLite's own tables or those behind an index", () => {
  const { schema, tables, schemaText } = diffOf(
    "CREATE TABLE a (x); CREATE VIEW v AS SELECT 1; CREATE INDEX i ON a (x); CREATE TABLE old AS SELECT 1",
    `ALTER TABLE a ADD y; DROP INDEX i; DROP VIEW v; CREATE VIEW v AS SELECT 2; PRAGMA user_version = 7; DROP TABLE old;
     CREATE TRIGGER a AFTER INSERT ON a BEGIN SELECT 1; END; CREATE TABLE s (id INTEGER PRIMARY KEY AUTOINCREMENT);
     CREATE TABLE f_content (x); CREATE VIRTUAL TABLE f USING fts5(x, content=f_content); INSERT INTO s VALUES (1); ANALYZE`,
  );
  expect(schema.map(({ type, name, change }) => `${change} ${type} ${name}`)).toEqual([
    ...[
      "altered pragma user_version",
      "altered table a",
      "created table f",
      "created table f_content",
      "dropped table old",
    ],
    ...["created table s", "dropped index i", "altered view v", "created trigger a"],
  ]);
  expect(counts({ tables })).toEqual({ old: [0, 0, 1], s: [1, 0, 0] });
  expect(schemaText.after).toStartWith("PRAGMA user_version = 7;\nCREATE TABLE a (x, y);\n");
});

test.each([
  ["'bob'", "'Bob'", "bob", "Bob"],
  ["1", "1.0", 1, { real: "1.0" }],
  ["0.0", "-0.0", { real: "0.0" }, { real: "-0.0" }],
  ["'a'", "x'61'", "a", { blob: "61", bytes: 1 }],
  ["9007199254740991", "9007199254740993", 9007199254740991, { integer: "9007199254740993" }],
  ["0.1 + 0.2", "-9e999", 0.1 + 0.2, { real: "-Infinity" }],
  ["x''", "''", { blob: "", bytes: 0 }, ""],
  ["NULL", "zeroblob(100)", null, { blob: "00".repeat(32), bytes: 100 }],
  ["'a' || char(0)", "printf('%.400c', '€')", "a\0", { text: "€".repeat(341), bytes: 1200, truncated: true }],
])("%s to %s is an update", (old, now, before, after) => {
  const setup = `CREATE TABLE t (id INTEGER PRIMARY KEY, v COLLATE NOCASE, same); INSERT INTO t VALUES (1, ${old}, 1)`;
  const [table] = diffOf(setup, `UPDATE t SET v = ${now}`).tables;
  expect(table.samples).toEqual([{ op: "update", key: { id: 1 }, before: { v: before }, after: { v: after } }]);
});

test("a new column counts only where it is not its default, also after a rebuild", () => {
  const add = diffOf(
    NUMBERS,
    "ALTER TABLE t ADD a TEXT DEFAULT 1.50; ALTER TABLE t ADD b DEFAULT word; UPDATE t SET b = 2 WHERE id = 9",
  );
  expect([add.methods, add.tables[0].samples]).toEqual([
    { t: "pages" },
    [{ op: "update", key: { id: 9 }, before: {}, after: { b: 2 } }],
  ]);
  const rebuild = (column) =>
    counts(
      diffOf(
        NUMBERS,
        `CREATE TABLE n (id INTEGER PRIMARY KEY, v, ${column});
    INSERT INTO n (id, v) SELECT id, v FROM t; DROP TABLE t; ALTER TABLE n RENAME TO t`,
      ),
    );
  expect(rebuild("c REAL DEFAULT (1 + 1)")).toEqual({});
  expect(rebuild("c DEFAULT CURRENT_TIMESTAMP")).toEqual({ t: [0, 2000, 0] });
  expect(rebuild("c DEFAULT (date('now'))")).toEqual({ t: [0, 2000, 0] });
});

test("samples show every kind of change, and none if none are wanted", () => {
  const edit =
    "INSERT INTO t SELECT id + 5000, 1, 1 FROM t; DELETE FROM t WHERE id = 7; UPDATE t SET v = 1 WHERE id < 4";
  expect(diffOf(NUMBERS, edit).tables[0].samples.map(({ op, key }) => `${op} ${key.id}`)).toEqual([
    "insert 5001",
    "insert 5002",
    "update 1",
    "update 2",
    "delete 7",
  ]);
  expect(diffOf(NUMBERS, edit, 0).tables[0]).toMatchObject({ inserted: 2000, samples: [] });
});

test.each(["", "WITHOUT ROWID"])("finds a change to nothing but an overflow page %s", (option) => {
  const value = (end) => `printf('%.20000c', 'x') || '${end}'`;
  const setup = `CREATE TABLE t (id INTEGER PRIMARY KEY, v) ${option}; INSERT INTO t SELECT i, ${value("a")} FROM ${series(30)}`;
  const diff = diffOf(setup, `UPDATE t SET v = ${value("b")} WHERE id = 17`);
  expect([counts(diff), diff.methods]).toEqual([{ t: [0, 1, 0] }, { t: "pages" }]);
});

test("compares a table of 1,100 columns, and one whose columns take the rowid's names", () => {
  const columns = Array.from({ length: 1100 }, (_, at) => `c${at}`);
  const setup = `CREATE TABLE wide (${columns}, PRIMARY KEY (c0)); CREATE TABLE odd (rowid, _rowid_, oid);
    INSERT INTO wide (c0) VALUES (1); INSERT INTO odd VALUES (1, 1, 1), (1, 1, 1)`;
  expect(counts(diffOf(setup, "UPDATE wide SET c1099 = 1; UPDATE odd SET oid = 2"))).toEqual({
    odd: [2, 0, 2],
    wide: [0, 1, 0],
  });
});

test("a virtual table whose module is missing is reported, and the rest is compared", () => {
  const before = addForeignTable(create(NUMBERS));
  const diff = diffBothWays(before, copyOf(before, "DELETE FROM t WHERE id = 1"));
  expect(counts(diff)).toEqual({ t: [0, 0, 1] });
  expect(diff.warnings).toEqual([{ code: "table_not_compared", message: expect.stringMatching(/vectors.*vec0/) }]);
});

test("an empty baseline has no rows, whatever the other's encoding", () => {
  const before = join(scratch(), "empty ?#%.sqlite");
  writeFileSync(before, "");
  const after = create("PRAGMA encoding = 'UTF-16be'; CREATE TABLE t AS SELECT 'é' AS v");
  expect(diffBothWays(before, after).tables[0].samples[0].after).toEqual({ v: "é" });
  expect(counts(diffBothWays(after, before))).toEqual({ t: [0, 0, 1] });
  expect(codeOf(() => diffBothWays(create(NUMBERS), after))).toBe("database_encoding_differs");
});

describe("leaves both databases as they were", () => {
  const SPILL = `db.run("PRAGMA cache_size = 1; BEGIN; UPDATE t SET v = 2, pad = zeroblob(300)")`;
  const COMMIT = `db.run("UPDATE t SET v = 1 WHERE id = 5")`;
  test.each([
    ["a closed WAL database", "WAL", `${COMMIT}; db.close()`, "", ""],
    ["a WAL left by a killed process", "WAL", `${COMMIT}; ${SPILL}`, "-wal", ""],
    ["a WAL without its index", "WAL", COMMIT, "-wal", "-shm"],
    ["a hot journal", "DELETE", `${COMMIT}; ${SPILL}`, "-journal", ""],
  ])("with %s", async (_, mode, script, left, removed) => {
    const before = create(`PRAGMA journal_mode = ${mode}; ${NUMBERS}`);
    const after = copyOf(before);
    await (await otherProcess(after, script)).kill();
    if (removed) rmSync(after + removed);
    expect(existsSync(after + left)).toBe(true);
    const state = () => [before, after].map((path) => folderState(dirname(path)));
    const was = state();
    const diff = diffBothWays(before, after);
    expect([counts(diff), diff.methods]).toEqual([{ t: [0, 1, 0] }, { t: "pages" }]);
    expect(state()).toEqual(was);
  });
});

// Each commit moves the one marked row, and replaces a row: a torn view would show other counts.
const STEP = `db.run("BEGIN IMMEDIATE; UPDATE t SET v = 0 WHERE v = 1; UPDATE t SET v = 1 WHERE id = " + (1 + i * 37 % 2000) +
  "; DELETE FROM t WHERE id > 2000; INSERT INTO t VALUES (" + (3000 + i) + ", 2, randomblob(9000)); COMMIT")`;
test.each([
  ["WAL", `db.run("PRAGMA wal_autocheckpoint = 20")`, STEP],
  ["DELETE", "", `${STEP}; Bun.sleepSync(2)`],
  [
    "WAL",
    "db.close()",
    `using db = new (require("bun:sqlite").Database)(process.argv[1]); db.run("PRAGMA busy_timeout = 60000"); ${STEP}; Bun.sleepSync(i % 3)`,
  ],
])("is consistent under a writer (%s, %s)", async (mode, script, loop) => {
  const before = create(`PRAGMA journal_mode = ${mode}; ${NUMBERS}`);
  const after = copyOf(before, "UPDATE t SET v = 1 WHERE id = 1; INSERT INTO t VALUES (2999, 2, 0)");
  await using writer = await otherProcess(after, script, loop);
  const [seen, methods] = [new Set(), new Set()];
  while (seen.size < 25 && writer.child.exitCode === null) {
    const diff = diffDatabases(before, after, { samples: 2, onTable: (_, method) => methods.add(method) });
    expect(diff.tables).toMatchObject([{ inserted: 1, updated: 1, deleted: 0, rows_after: 2001 }]);
    seen.add(diff.tables[0].samples[0].key.id);
    await Bun.sleep(1);
  }
  expect([seen.size, methods.has("pages")]).toEqual([25, true]);
});

test("a damaged database is an error with a code", () => {
  const before = create(NUMBERS);
  const damaged = (damage) => {
    const after = copyOf(before);
    damage(after);
    return ["pages", "full"].map((method) => codeOf(() => diffDatabases(before, after, { samples: 1, method })));
  };
  const patch = (change) => (path) => {
    const bytes = readFileSync(path);
    change(bytes);
    writeFileSync(path, bytes);
  };
  const corrupt = ["database_corrupt", "database_corrupt"];
  expect(damaged((path) => writeFileSync(path, "text"))).toEqual(["not_a_database", "not_a_database"]);
  expect(damaged((path) => truncateSync(path, statSync(path).size - 8192))).toEqual(corrupt);
  expect(damaged(patch((bytes) => bytes.fill(0xff, 5 * 4096, 6 * 4096)))).toEqual(corrupt);
  // The root becomes its own last child.
  expect(damaged(patch((bytes) => bytes.writeUInt32BE(2, 4096 + 8)))).toEqual(corrupt);
  expect(damaged((path) => run(path, ""))).toEqual([undefined, undefined]);
});
