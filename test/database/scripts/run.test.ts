import { expect, test } from "bun:test";
import { join } from "node:path";
import * as fc from "fast-check";
import { runSqlFiles } from "../../../runtime/database/scripts/run.ts";
import { splitStatements } from "../../../runtime/database/scripts/split.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { column } from "../../support/statebox.ts";

function migrate(...scripts) {
  const files = Object.fromEntries(scripts.map((script, index) => [`${index}.sql`, script]));
  const folder = writeFiles(scratch(), files);
  const db = join(folder, "dev.db");
  return { db, run: () => runSqlFiles(db, folder, Object.keys(files)) };
}

test("statements come back as they were joined, whatever lies between and within them", () => {
  const statement = fc.constantFrom(
    "SELECT ';', \"a;b\", [c;d], `e;f`, 'it''s';",
    "SELECT 1 -- ; '\n + /* ; \" */ 2;",
    "create temp trigger t after insert on a begin select case when 1 then 2 end; select 'end;'; end;",
    "END;",
    "INSERT INTO trigger_log VALUES ('\n.read x\n');",
  );
  const gap = fc.constantFrom("", " ", "\r\n", ";;", "-- x;\n", "/* ; */", "\n.headers on\n");
  const holds = (parts) => {
    const found = splitStatements(`${parts.flat().join("")}\n`, "f.sql");
    expect(found.map(({ sql }) => sql)).toEqual(parts.map(([sql]) => sql));
  };
  fc.assert(fc.property(fc.array(fc.tuple(statement, gap)), holds), { seed: 7, numRuns: 300 });
});

test.each([
  ["CREATE TABLE a (b);\n\nSELEC 1;", "0.sql, line 3"],
  ["CREATE\u00a0TABLE a (b);", "a no-break space"],
  ["SELECT \u2018a\u2019;", "a curly quote"],
  ["BEGIN; CREATE TABLE a (b);", "does not commit"],
  ["CREATE TABLE a (b);\n.read other.sql", "line 2: .read is a command of the sqlite3 shell"],
  ["CREATE TABLE a (b);\nSELECT 'open;", "line 2"],
  ["CREATE TABLE a (b);\0DROP TABLE a;", "NUL"],
])("%j fails with its cause, and leaves nothing", async (script, message) => {
  const { db, run } = migrate(script);
  await expect(run()).rejects.toThrow(message);
  if (Bun.file(db).size > 0) expect(column(db, "SELECT name FROM sqlite_master")).toEqual([]);
});

test("a pragma ends with its file", async () => {
  const { db, run } = migrate(
    "PRAGMA foreign_keys = ON; CREATE TABLE p (id PRIMARY KEY); CREATE TABLE c (p REFERENCES p);",
    "INSERT INTO c VALUES (1), (2) RETURNING p;",
  );
  await run();
  expect(column(db, "SELECT p FROM c")).toEqual([1, 2]);
});

test("a file does not see the last insert of the file before, as in the shell", async () => {
  const { db, run } = migrate(
    "CREATE TABLE a (id INTEGER PRIMARY KEY); INSERT INTO a VALUES (8), (9);",
    "CREATE TABLE seen AS SELECT last_insert_rowid() || ' ' || changes() AS state;",
  );
  await run();
  expect(column(db, "SELECT state FROM seen")).toEqual(["0 0"]);
});

test("a temporary table ends with its file, also if its name resembles SQLite's own", async () => {
  const script = "CREATE TEMP TABLE sqlitex (a); CREATE TABLE IF NOT EXISTS runs (a); INSERT INTO runs VALUES (1);";
  const { db, run } = migrate(script, script);
  await run();
  expect(column(db, "SELECT count(*) FROM runs")).toEqual([2]);
});
