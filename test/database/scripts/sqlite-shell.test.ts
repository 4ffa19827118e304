// Migrations beside the program that they are promised to run as.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import * as fc from "fast-check";
import { runSqlFiles } from "../../../runtime/database/scripts/run.ts";
import { splitStatements } from "../../../runtime/database/scripts/split.ts";
import { lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { column } from "../../support/statebox.ts";

const shell = (database, script) =>
  Bun.spawnSync(["sqlite3", "-init", "/dev/null", "-bail", database], { stdin: Buffer.from(script) });

async function migrate(...scripts) {
  const files = Object.fromEntries(scripts.map((script, index) => [`${index}.sql`, script]));
  const folder = writeFiles(scratch(), files);
  await runSqlFiles(join(folder, "dev.db"), folder, Object.keys(files));
  return join(folder, "dev.db");
}

const START = "CREATE TABLE t (a, go);\nCREATE TABLE log (a);\n";
const statement = fc.constantFrom(
  "INSERT INTO t (a) VALUES ('a;b'), ('it''s'), ('é\n.quit\nGO\n'), (x'3b')",
  "insert into [t] (`a`) -- ; '\n values (1 /* ; \" */ + \n.5)",
  "INSERT INTO t (a) VALUES (9007199254740993) RETURNING a",
  "UPDATE t SET\ngo = 8\n/ 2",
  "CREATE TRIGGER IF NOT EXISTS r AFTER INSERT ON t BEGIN\nINSERT INTO log SELECT CASE WHEN\ngo\nTHEN 1 ELSE 'end;' END;\nEND",
  "create temp trigger if not exists s after update on t begin insert into log values (2); /* end; */ end",
  "SAVEPOINT p; DELETE FROM t; ROLLBACK TO p; RELEASE p",
  "BEGIN; INSERT INTO log VALUES (3); END",
  "PRAGMA user_version = 4",
  "SELECT nothing_of_that_name",
);
const ending = fc.constantFrom(
  ";",
  ";\n",
  " ;;\n\n",
  "; -- x;\n",
  "\nGO\n",
  "\n  go \n",
  "\n/\n",
  ";\n.headers on\n",
  ";\n# it's\n",
  ";\n.quit\n",
);
const savedAs = [
  (text) => text,
  (text) => `\ufeff${text}`,
  (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
];

describe.skipIf(lacks(Bun.which("sqlite3"), "the sqlite3 shell"))("beside the sqlite3 shell", () => {
  test("a script, however it was saved, fails where the shell does, and otherwise leaves the same database", async () => {
    const holds = async (parts, eol, save) => {
      const script = (START + parts.flat().join("")).replaceAll("\n", eol);
      const theirs = join(scratch(), "dev.db");
      if (shell(theirs, script).exitCode !== 0)
        await expect(migrate(save(script))).rejects.toThrow(/^0\.sql, line \d+/);
      else {
        const [ours, expected] = [await migrate(save(script)), theirs].map(
          (db) => `${shell(db, ".dump\nPRAGMA user_version;").stdout}`,
        );
        expect(ours).toBe(expected);
      }
    };
    const parts = fc.array(fc.tuple(statement, ending), { maxLength: 6 });
    await fc.assert(fc.asyncProperty(parts, fc.constantFrom("\n", "\r\n"), fc.constantFrom(...savedAs), holds), {
      seed: 7,
      numRuns: 150,
    });
  });

  test("the output of .dump, with full-text and R-tree tables, is a migration that the next one can build on", async () => {
    const dump = shell(
      ":memory:",
      `CREATE TABLE n (id INTEGER PRIMARY KEY AUTOINCREMENT, body); INSERT INTO n (body) VALUES ('two' || char(10) || 'lines');
       CREATE VIRTUAL TABLE f USING fts5(body); INSERT INTO f VALUES ('hello world');
       CREATE VIRTUAL TABLE r USING rtree(id, low, high); INSERT INTO r VALUES (1, 0, 1); ANALYZE;\n.dump`,
    ).stdout;
    const db = await migrate(dump, "INSERT INTO f VALUES ('hello again');");
    expect(column(db, "SELECT body FROM f('hello')")).toEqual(["hello world", "hello again"]);
    expect(column(db, "SELECT body FROM n, r WHERE high = 1")).toEqual(["two\nlines"]);
    expect(column(db, "PRAGMA integrity_check")).toEqual(["ok"]);
  });
});

test("we cut a script where SQLite does, which can only tell by running it", () => {
  const valid = statement
    .filter((sql) => !sql.includes("nothing_of_that_name"))
    .map((sql) => sql.replace("WHEN\ngo", "WHEN new.go"));
  const holds = (statements) => {
    const script = START + statements.map((sql) => `${sql};\n`).join("");
    using db = new DatabaseSync(":memory:");
    const cuts = [];
    for (let rest = script; rest.trim() !== ""; ) {
      const { sourceSQL } = db.prepare(rest);
      db.exec(sourceSQL);
      cuts.push(sourceSQL.trim());
      rest = rest.slice(sourceSQL.length);
    }
    expect(splitStatements(script, "0.sql").map(({ sql }) => sql)).toEqual(cuts);
  };
  fc.assert(fc.property(fc.array(valid), holds), { seed: 7, numRuns: 300 });

  using empty = new DatabaseSync(":memory:");
  expect(() => empty.prepare("INSERT INTO t VALUES (1, 2);")).toThrow("no such table");
});
