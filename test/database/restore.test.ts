import { expect, test } from "bun:test";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { exportDatabase } from "../../runtime/database/export.ts";
import { restoreDatabase } from "../../runtime/database/restore.ts";
import { scratch } from "../support/scratch.ts";
import {
  addForeignTable,
  codeOf,
  copyOf,
  counts,
  create,
  diffBothWays,
  editSchema,
  folderState,
  otherProcess,
  rows,
} from "./support.ts";

const RICH = `CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, v, twice AS (v * 2) STORED); CREATE TABLE log (v);
  CREATE TRIGGER logged AFTER INSERT ON t BEGIN INSERT INTO log VALUES (new.v); END; CREATE VIEW w AS SELECT * FROM t;
  INSERT INTO t (v) VALUES (1), (2), (3); DELETE FROM t WHERE id = 3; DELETE FROM log WHERE v = 1; CREATE INDEX i ON t (v);
  CREATE VIRTUAL TABLE f USING fts5(body, content=''); INSERT INTO f (rowid, body) VALUES (8, 'hello');
  CREATE VIRTUAL TABLE r USING rtree(id, x, y); INSERT INTO r VALUES (1, 2, 3); ANALYZE;
  PRAGMA user_version = 4; PRAGMA application_id = -5;`;
const EDITS = `INSERT INTO t (v) VALUES (9); INSERT INTO f (f) VALUES ('delete-all'); DROP TABLE r; CREATE TABLE r (a);
  CREATE TABLE extra (a); PRAGMA user_version = 9; PRAGMA application_id = 0`;
const QUERIES = [
  ...["SELECT * FROM w", "SELECT rowid, v FROM log", "SELECT * FROM sqlite_sequence", "SELECT rowid FROM f('hello')"],
  ...["SELECT id FROM r WHERE x < 3", "SELECT * FROM sqlite_stat1", "PRAGMA integrity_check"],
];
const options = { busyTimeoutMs: 50 };

test.each(["WAL", "DELETE"])("restores everything under a process that has the target open (%s)", async (mode) => {
  const snapshot = create(`PRAGMA journal_mode = ${mode}; ${RICH}`);
  const target = copyOf(snapshot, EDITS);
  await using app = await otherProcess(target, "");
  expect(await app.ask("SELECT rowid FROM f('hello')")).toEqual([]);
  const { ino } = statSync(target);
  restoreDatabase(snapshot, target, options);
  expect([statSync(target).ino, readdirSync(dirname(snapshot))]).toEqual([ino, ["db.sqlite"]]);
  for (const query of QUERIES) expect(await app.ask(query)).toEqual(rows(snapshot, query));
  expect(diffBothWays(snapshot, target)).toMatchObject({ schema: [], tables: [] });
});

test.each(["WAL", "DELETE"])("the guard can read the target, keeps writers out, and can refuse (%s)", (mode) => {
  const snapshot = create(`PRAGMA journal_mode = ${mode}; ${RICH}`);
  const target = copyOf(snapshot, "DELETE FROM log");
  const was = folderState(dirname(target));
  const guard = () => {
    expect(counts(diffBothWays(snapshot, target))).toEqual({ log: [0, 0, 2] });
    exportDatabase(target, join(scratch(), "export.sqlite"));
    const write = `new (require("bun:sqlite").Database)(process.argv[1]).run("DELETE FROM t")`;
    expect(Bun.spawnSync([process.execPath, "-e", write, target]).stderr.toString()).toContain("SQLITE_BUSY");
    throw Object.assign(new Error("No"), { code: "refused" });
  };
  expect(codeOf(() => restoreDatabase(snapshot, target, { ...options, guard }))).toBe("refused");
  expect(folderState(dirname(target))).toEqual(was);
});

test("makes a missing or empty target, and empties one for an empty snapshot", () => {
  const snapshot = addForeignTable(create(`PRAGMA encoding = 'UTF-16le'; PRAGMA journal_mode = WAL; ${RICH}`));
  const [missing, empty] = [join(scratch(), "new", "db"), join(scratch(), "db")];
  writeFileSync(empty, "");
  for (const target of [missing, empty]) {
    restoreDatabase(snapshot, target, options);
    expect(diffBothWays(snapshot, target)).toMatchObject({ schema: [], tables: [] });
    expect(rows(target, "PRAGMA journal_mode")).toEqual([["wal"]]);
  }
  writeFileSync(empty, "");
  restoreDatabase(empty, missing, options);
  expect(diffBothWays(empty, missing)).toMatchObject({ schema: [], tables: [] });
});

test("a locked target, a bad snapshot and a schema that can't be rebuilt change nothing", async () => {
  const target = create(RICH);
  const bytes = readFileSync(target);
  const foreign = editSchema(
    create("CREATE TABLE t (v COLLATE NOCASE)"),
    "UPDATE sqlite_master SET sql = replace(sql, 'NOCASE', 'MINE')",
  );
  expect(codeOf(() => restoreDatabase(foreign, target, options))).toBe("restore_failed");
  expect(codeOf(() => restoreDatabase(import.meta.path, target, options))).toBe("not_a_database");
  await using _writer = await otherProcess(target, `db.run("BEGIN IMMEDIATE")`);
  expect(codeOf(() => restoreDatabase(create(RICH), target, options))).toBe("database_locked");
  expect(readFileSync(target)).toEqual(bytes);
});

test("an export folds in the committed part of a live WAL", async () => {
  const source = create(`PRAGMA journal_mode = WAL; ${RICH}`);
  const script = `db.run("INSERT INTO log VALUES (zeroblob(50000)); PRAGMA cache_size = 1; BEGIN; INSERT INTO log VALUES (zeroblob(500000))")`;
  await using _app = await otherProcess(source, script);
  const [was, destination] = [folderState(dirname(source)), join(scratch(), "out.sqlite")];
  exportDatabase(source, destination);
  expect([folderState(dirname(source)), readdirSync(dirname(destination))]).toEqual([was, ["out.sqlite"]]);
  expect(rows(destination, "SELECT max(length(v)), journal_mode FROM log, pragma_journal_mode")).toEqual([
    [50000, "wal"],
  ]);
  expect(rows(destination, "PRAGMA integrity_check")).toEqual([["ok"]]);
  expect(codeOf(() => exportDatabase(import.meta.path, `${destination}2`))).toBe("not_a_database");
  expect(readdirSync(dirname(destination))).toEqual(["out.sqlite"]);
});
