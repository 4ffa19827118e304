import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readObjects } from "../../../runtime/database/schema.ts";
import { findQuotedText } from "../../../runtime/database/scripts/quoted-names.ts";
import { splitStatements } from "../../../runtime/database/scripts/split.ts";
import { scratch } from "../../support/scratch.ts";

function find(...texts) {
  using db = new Database(":memory:");
  db.run(
    'CREATE TABLE users (id INTEGER PRIMARY KEY, name, "we""i`rd"); CREATE VIRTUAL TABLE search USING fts5 (body)',
  );
  const scripts = texts.map((text, at) => ({ file: `${at}.sql`, statements: splitStatements(text, `${at}.sql`) }));
  return findQuotedText(readObjects(db), scripts);
}

test.each([
  ['INSERT INTO "users" ("name") SELECT "nmae" FROM "users" WHERE "idd" > "id"', ["nmae", "idd"]],
  ['UPDATE users SET name = "it""s `x`"', ['it"s `x`']],
  ['WITH c AS (SELECT "nmae" FROM users) DELETE FROM users WHERE name IN c', ["nmae"]],
  ['INSERT INTO search SELECT "body" FROM users', ["body"]],
  ['CREATE TABLE copy AS SELECT "nmae" FROM users', ["nmae"]],
  ['CREATE UNIQUE INDEX i ON users ("nmae")', ["nmae"]],
  ['CREATE TABLE t (age CHECK ("aeg" > 0))', ["aeg"]],
  ['CREATE VIEW v AS SELECT "nmae" FROM users', ["nmae"]],
  ['CREATE TRIGGER g AFTER UPDATE ON users BEGIN UPDATE users SET name = "nmae"; END', ["nmae"]],
  ['CREATE TEMP TABLE t (a); UPDATE t SET a = "b"', ["b"]],
  ['ALTER TABLE users DROP name; UPDATE users SET id = "name"', ["name"]],
  ['ALTER TABLE users ADD "age" DEFAULT "none"; UPDATE users SET name = "AGE" || "rowid" || "we""i`rd"', []],
  [
    `UPDATE users SET name = '"nmae"' /* "nmae" */ WHERE id IN (SELECT "id" AS "alias" FROM users ORDER BY "alias")`,
    [],
  ],
])("%s", (script, names) => {
  expect(find(script).map(({ name }) => name)).toEqual(names);
});

test("follows the schema from file to file, and says where", () => {
  const second = 'UPDATE people SET id = "id";\n--> statement-breakpoint\nUPDATE people SET id = "age";';
  expect(find("ALTER TABLE users RENAME TO people;", second)).toEqual([{ file: "1.sql", line: 3, name: "age" }]);
});

test("touches no file that a script names", () => {
  const path = join(scratch(), "other.db");
  find(`ATTACH '${path}' AS "other"; CREATE TABLE "other".t (a); VACUUM INTO '${path}'`);
  expect(existsSync(path)).toBe(false);
});
