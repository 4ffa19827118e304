import { expect, test } from "bun:test";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { exportDatabase } from "../../../runtime/database/export.ts";
import { beginRestore } from "../../../runtime/database/restore/whole.ts";
import { scratch } from "../../support/scratch.ts";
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
  restore,
  rows,
} from "../support.ts";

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

test.each(["WAL", "DELETE"])("restores everything under a process that has the target open (%s)", async (mode) => {
  const snapshot = create(`PRAGMA journal_mode = ${mode}; ${RICH}`);
  const target = copyOf(snapshot, EDITS);
  await using app = await otherProcess(target, "");
  expect(await app.ask("SELECT rowid FROM f('hello')")).toEqual([]);
  const { ino } = statSync(target);
  await restore(snapshot, target);
  expect([statSync(target).ino, readdirSync(dirname(snapshot))]).toEqual([ino, ["db.sqlite"]]);
  for (const query of QUERIES) expect(await app.ask(query)).toEqual(rows(snapshot, query));
  expect(diffBothWays(snapshot, target)).toMatchObject({ schema: [], tables: [] });
});

test.each(["WAL", "DELETE"])(
  "an open restore keeps writers out, has the present, and can be dropped (%s)",
  async (mode) => {
    const snapshot = create(`PRAGMA journal_mode = ${mode}; ${RICH}`);
    const target = copyOf(snapshot, "DELETE FROM log");
    const was = folderState(dirname(target));
    {
      await using open = await beginRestore(snapshot, target, scratch());
      expect(counts(diffBothWays(snapshot, open.present))).toEqual({ log: [0, 0, 2] });
      const write = `new (require("bun:sqlite").Database)(process.argv[1]).run("DELETE FROM t")`;
      expect(Bun.spawnSync([process.execPath, "-e", write, target]).stderr.toString()).toContain("SQLITE_BUSY");
    }
    expect(folderState(dirname(target))).toEqual(was);
  },
);

test.each([
  ["WAL", "DELETE"],
  ["DELETE", "WAL"],
])("a target in %s mode keeps that, though the snapshot has %s and another page size", async (mode, other) => {
  const snapshot = create(`PRAGMA page_size = 8192; PRAGMA journal_mode = ${other}; ${RICH}`);
  const target = create(`PRAGMA page_size = 1024; PRAGMA journal_mode = ${mode}; CREATE TABLE t (a)`);
  await using app = await otherProcess(target, `db.run("INSERT INTO t VALUES (1)")`);
  await restore(snapshot, target);
  for (const query of QUERIES) expect(await app.ask(query)).toEqual(rows(snapshot, query));
  expect(rows(target, "PRAGMA journal_mode")).toEqual([[mode.toLowerCase()]]);
});

test("restores a schema that needs the app's own collation and function", async () => {
  const snapshot = editSchema(
    create("CREATE TABLE t (v COLLATE NOCASE UNIQUE); CREATE INDEX i ON t (lower(v)); INSERT INTO t VALUES ('a')"),
    "UPDATE sqlite_master SET sql = replace(replace(sql, 'NOCASE', 'MINE'), 'lower', 'mine')",
  );
  const target = create(RICH);
  await restore(snapshot, target);
  for (const query of ["SELECT sql FROM sqlite_master", "SELECT v FROM t NOT INDEXED"]) {
    expect(rows(target, query)).toEqual(rows(snapshot, query));
  }
});

test("makes a missing or empty target, and empties one for an empty snapshot", async () => {
  const snapshot = addForeignTable(create(`PRAGMA encoding = 'UTF-16le'; PRAGMA journal_mode = WAL; ${RICH}`));
  const [missing, empty] = [join(scratch(), "new", "db"), join(scratch(), "db")];
  writeFileSync(empty, "");
  for (const target of [missing, empty]) {
    await restore(snapshot, target);
    expect(diffBothWays(snapshot, target)).toMatchObject({ schema: [], tables: [] });
    expect(rows(target, "PRAGMA journal_mode")).toEqual([["wal"]]);
  }
  writeFileSync(empty, "");
  await restore(empty, missing);
  expect(diffBothWays(empty, missing)).toMatchObject({ schema: [], tables: [] });
});

test("a locked target and a bad snapshot change nothing", async () => {
  const target = create(RICH);
  const bytes = readFileSync(target);
  await expect(restore(import.meta.path, target)).rejects.toMatchObject({ code: "not_a_database" });
  await using _writer = await otherProcess(target, `db.run("BEGIN IMMEDIATE")`);
  await expect(restore(create(RICH), target)).rejects.toMatchObject({ code: "database_locked" });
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

test.each([512, 8192, 65536])("with pages of %d bytes, taking the lock writes nothing to the target", async (size) => {
  const target = create(`PRAGMA page_size = ${size}; CREATE TABLE t (v); INSERT INTO t VALUES ('present')`);
  const before = readFileSync(target);
  await using open = await beginRestore(create("CREATE TABLE t (v)"), target, scratch());
  expect(readFileSync(open.present).equals(before)).toBe(true);
});
