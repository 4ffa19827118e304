import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { schemaByName } from "../../runtime/changes/report/by-name.ts";
import { reviewWarnings } from "../../runtime/changes/report/warnings.ts";
import { reviewedSummary } from "../../runtime/changes/review.ts";
import { bookkeepingTest, TOOL_TABLES } from "../../runtime/database/bookkeeping.ts";
import { diffDatabases } from "../../runtime/database/diff.ts";
import { attachImmutable } from "../../runtime/database/open.ts";
import { readImmutable } from "../../runtime/database/read.ts";
import { KNOWN_TOOLS } from "../../runtime/statebox/adapters/adapters.ts";
import { judge } from "../../runtime/statebox/promote/checks/gates.ts";
import { scratch } from "../support/scratch.ts";
import { rebuild, series } from "./loss/support.ts";

const isBookkeeping = bookkeepingTest(["history"]);
const folder = scratch("verdict");
const before = join(folder, "before.db");

function run(path, sql) {
  using db = new Database(path);
  db.run(`PRAGMA page_size = 512; PRAGMA synchronous = OFF; BEGIN; ${sql}; COMMIT`);
}

// Small pages, so that a change leaves most of each table's pages as they were.
run(
  before,
  `CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, plan TEXT, note TEXT, rare TEXT);
   INSERT INTO users SELECT n, 'User ' || n, iif(n = 700, 'pro', 'free'), 'note ' || n, iif(n = 900, 'x', NULL) FROM ${series(1000)};
   CREATE TABLE archive (id INTEGER PRIMARY KEY, name TEXT, plan TEXT, note TEXT, rare TEXT);
   CREATE TABLE tags (code TEXT PRIMARY KEY, label TEXT) WITHOUT ROWID;
   INSERT INTO tags SELECT 'c' || n, 'Label ' || n FROM ${series(300)};
   CREATE TABLE log (line TEXT, level INTEGER);
   INSERT INTO log SELECT 'line ' || n, n % 3 FROM ${series(300)};
   CREATE TABLE history (name); CREATE TABLE alembic_version (version_num TEXT PRIMARY KEY);
   INSERT INTO history VALUES (1); INSERT INTO alembic_version VALUES ('a')`,
);

function change(sql) {
  const after = join(folder, `${crypto.randomUUID()}.db`);
  copyFileSync(before, after);
  run(after, sql);
  return { after, diff: diffDatabases(before, after, { samples: 5, judge: { isBookkeeping } }) };
}

const ALL_TABLES = ["users", "archive", "tags", "log", "history", "alembic_version"];

test.each([
  ["INSERT INTO users (name) VALUES ('New')", []],
  ["UPDATE users SET name = 'Ann', note = NULL WHERE id = 5", []],
  ["DELETE FROM history; UPDATE alembic_version SET version_num = 'b'", []],
  ["ALTER TABLE users ADD tier; UPDATE users SET tier = 1 WHERE id < 9", []],
  ["INSERT INTO archive SELECT * FROM users WHERE id < 9; DELETE FROM users WHERE id < 9", []],
  ["UPDATE users SET note = NULL WHERE id <= 40", []],
  ["UPDATE users SET note = NULL WHERE id <= 120", ["values_cleared 120"]],
  ["UPDATE users SET note = 'x' WHERE id <= 120", ["values_overwritten 120"]],
  ["UPDATE users SET plan = 'free' WHERE id = 700", ["column_collapsed 1000"]],
  ["UPDATE users SET rare = NULL WHERE id = 900", ["column_emptied 1"]],
  ["DELETE FROM users WHERE id = 5; INSERT INTO users (name) VALUES ('a'), ('b')", ["rows_deleted 1"]],
  ["UPDATE users SET id = 5000 WHERE id = 5", ["rows_renumbered 1"]],
  [
    "DELETE FROM tags WHERE code IN ('c7', 'c250'); DELETE FROM log WHERE rowid = 3",
    ["rows_deleted 2", "rows_deleted 1"],
  ],
  ["UPDATE log SET line = 'other' WHERE rowid = 3", []],
  ["ALTER TABLE users DROP note; ALTER TABLE users DROP rare", ["column_dropped 1000", "column_dropped 1"]],
  [
    rebuild(
      "users",
      "(id INTEGER PRIMARY KEY, name TEXT, plan TEXT, note TEXT, rare TEXT)",
      "id, name, plan, NULL, rare",
    ),
    ["column_emptied 1000"],
  ],
  [ALL_TABLES.map((name) => `DROP TABLE ${name}`).join(";"), [1000, 300, 300].map((rows) => `table_dropped ${rows}`)],
  ["ALTER TABLE users RENAME TO people; DELETE FROM people WHERE id = 3", ["rows_deleted 1"]],
  ["ALTER TABLE tags RENAME TO labels; UPDATE labels SET label = 'x' WHERE code = 'c7'", []],
  ["ALTER TABLE log RENAME TO lines; UPDATE lines SET line = 'x', level = 9 WHERE rowid = 7", ["table_dropped 300"]],
  // Ten rows are really gone here, and nothing tells that from ten edits.
  [
    `CREATE TABLE lines (line TEXT, level INTEGER); INSERT INTO lines SELECT * FROM log WHERE rowid > 10;
     INSERT INTO lines SELECT 'other ' || n, 7 FROM ${series(10)}; DROP TABLE log`,
    ["table_dropped 300"],
  ],
  ["ALTER TABLE users RENAME note TO memo; UPDATE users SET memo = 'x' WHERE id < 3", ["column_dropped 2"]],
  ["ALTER TABLE users DROP plan; ALTER TABLE users ADD tier DEFAULT 'free'", ["column_dropped 1000"]],
  ["ALTER TABLE users DROP note; ALTER TABLE users RENAME name TO note", ["column_dropped 1000"]],
  ["UPDATE users SET note = coalesce(rare, note); ALTER TABLE users DROP rare", []],
  ["ALTER TABLE users RENAME TO people; CREATE TABLE users AS SELECT * FROM people LIMIT 0", ["rows_moved 1000"]],
  // The diff judges these from what it counted while it compared the rows.
  ["UPDATE users SET name = name || '!'", []],
  ["UPDATE users SET name = name || '!', rare = 'filled'", ["column_collapsed 1"]],
  ["UPDATE users SET name = name || '!', rare = coalesce(rare, 'filled')", []],
  ["UPDATE users SET name = name || '!'; UPDATE users SET note = 'x' WHERE id > 880", ["values_overwritten 120"]],
  ["UPDATE users SET note = iif(id > 880, NULL, note || '!')", ["values_cleared 120"]],
  ["UPDATE users SET name = substr(name, 1, 6)", ["values_overwritten 991"]],
  ["UPDATE users SET name = CAST(name AS BLOB)", []],
  ["UPDATE tags SET label = label || '!'; UPDATE tags SET code = 'C7' WHERE code = 'c7'", ["rows_deleted 1"]],
  ["UPDATE users SET name = name || '!'; DELETE FROM users WHERE id = 9", ["rows_deleted 1"]],
  ["ALTER TABLE log RENAME TO lines; UPDATE lines SET line = line || '!' WHERE rowid > 200", ["table_dropped 300"]],
])("the diff and promote find the same losses after %s", (sql, expected) => {
  const { after, diff } = change(sql);
  expect(diff.losses.map(({ kind, count }) => `${kind} ${count}`)).toEqual(expected);
  const findings = readImmutable(after, ({ db }) => {
    attachImmutable(db, before, "before");
    return judge(db, { isBookkeeping, mayHaveChanged: () => true, sandbox: undefined });
  });
  expect(diff.losses.map(({ message, certain }) => [message, certain])).toEqual(
    findings.map(({ message, blocks }) => [message, blocks]),
  );
});

test("renames leave `tables` as it was, and `renamed_rows` has only what changed besides", () => {
  const { after, diff } = change(
    `ALTER TABLE users RENAME TO people; ALTER TABLE people RENAME name TO full_name;
     UPDATE people SET note = 'edited' WHERE id = 2;
     ALTER TABLE tags RENAME code TO slug; UPDATE tags SET label = 'Nine' WHERE slug = 'c9';
     ALTER TABLE log RENAME level TO severity`,
  );
  expect(diff.tables).toEqual(diffDatabases(before, after, { samples: 5 }).tables);
  expect(diff.losses).toEqual([]);
  expect(diff.renames.map(({ table, from, to }) => `${table}: ${from} ${to}`)).toEqual([
    "users: users people",
    "users: name full_name",
    "tags: code slug",
    "log: level severity",
  ]);
  const update = (key, before, after) => [{ op: "update", key, before, after }];
  expect(diff.renamed_rows.map((one) => [one.old_name, one.name, one.inserted + one.deleted, one.samples])).toEqual([
    ["users", "people", 0, update({ id: 2 }, { note: "note 2" }, { note: "edited" })],
    ["tags", "tags", 0, update({ slug: "c9" }, { label: "Label 9" }, { label: "Nine" })],
    ["log", "log", 0, []],
  ]);
});

test("a rename with a few edits shows only those, and is still a loss that promote asks about", () => {
  const { diff } = change(
    `ALTER TABLE users RENAME note TO memo; UPDATE users SET memo = 'x' WHERE id < 3;
     ALTER TABLE log RENAME TO lines; UPDATE lines SET line = 'x', level = 9 WHERE rowid = 7`,
  );
  expect(diff.renames.map(({ from, to }) => `${from} ${to}`)).toEqual(["note memo", "log lines"]);
  expect(diff.renamed_rows.map(({ inserted, updated, deleted }) => [inserted, updated, deleted])).toEqual([
    [0, 2, 0],
    [1, 0, 1],
  ]);
  expect(schemaByName(diff)).toEqual([
    ["table log", "renamed to lines"],
    ["table users", "column note renamed to memo"],
  ]);
  expect(diff.losses.every(({ certain }) => certain)).toBe(true);
  expect(reviewWarnings({ diff: { ...diff, files: [] }, warnings: [] }).map(({ message }) => message)).toEqual([
    "Column users.note seems renamed to memo, but without 2 of its 1,000 values.",
    "Table log seems renamed to lines, but some rows differ, so it counts as dropped.",
  ]);
});

test.each([
  ["ALTER TABLE users RENAME note TO memo; ALTER TABLE users RENAME name TO note", ["note memo", "name note"], 0],
  ["ALTER TABLE users RENAME note TO memo; ALTER TABLE users ADD note TEXT", ["note memo"], 0],
  ["ALTER TABLE users RENAME note TO memo; UPDATE users SET memo = memo || ' too' WHERE id < 3", ["note memo"], 2],
  ["ALTER TABLE users ADD copy TEXT; UPDATE users SET copy = note, note = upper(note)", [], 1000],
])("a column that moved is a rename, and a copy is none: %s", (sql, renames, updated) => {
  const { diff } = change(sql);
  expect(diff.renames.map(({ from, to }) => `${from} ${to}`)).toEqual(renames);
  expect([diff.losses, reviewedSummary({ ...diff, files: [] }).rows.updated]).toEqual([[], updated]);
});

test("the server knows the tables of every tool that statebox knows", () => {
  expect(new Set(TOOL_TABLES)).toEqual(new Set(KNOWN_TOOLS.flatMap((tool) => tool.bookkeepingTables)));
});
