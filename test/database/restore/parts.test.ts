// Restoring chosen parts of a database, as seen through an undo.
import { expect, test } from "bun:test";
import { withShadows } from "../../../runtime/database/restore/parts.ts";
import { describeVirtualTable } from "../../../runtime/database/virtual.ts";
import { USERS } from "../../statebox/promote/support.ts";
import { column, makeApp, SCHEMA, sql } from "../../support/statebox.ts";

const UNDO = ["undo", "foo", "--yes"];
const namesIn = (path, type) => column(path, `SELECT name FROM sqlite_master WHERE type = '${type}'`);
const VIEW = "CREATE VIEW people AS SELECT id, name FROM users;";
const TRIGGER = "CREATE TRIGGER adding INSTEAD OF INSERT ON people BEGIN SELECT 1; END;";
const INDEX = `CREATE VIRTUAL TABLE search USING fts5 (name, content = people, content_rowid = id);
  INSERT INTO search (search) VALUES ('rebuild');`;

async function promoted(more, migration) {
  const app = makeApp({ rows: SCHEMA + USERS + more });
  await app.sandbox("foo", migration);
  await app.json("promote", "foo", "--yes", "--allow-data-loss");
  return app;
}

test.each([
  ["a trigger made since on the promote's view", "", VIEW, TRIGGER, "trigger adding: created", [[], []]],
  [
    "the later drop of a view whose trigger comes back",
    VIEW + TRIGGER,
    "DROP TRIGGER adding;",
    "DROP VIEW people",
    "view people: dropped",
    [["people"], ["adding"]],
  ],
])("%s is a loss, which the flag lets go", async (_, more, migration, later, loss, left) => {
  const app = await promoted(more, migration);
  sql(app.db, later);
  expect(await app.refused("data_loss", ...UNDO)).toContain(loss);
  await app.json(...UNDO, "--allow-data-loss");
  expect([namesIn(app.db, "view"), namesIn(app.db, "trigger")]).toEqual(left);
});

test("a full-text index over a view comes back with the rows written since", async () => {
  const app = await promoted(VIEW + INDEX, "DROP TABLE search;");
  sql(app.db, "UPDATE users SET name = 'Cy' WHERE id = 1");
  await app.json(...UNDO);
  const found = (word) => column(app.db, `SELECT rowid FROM search WHERE search MATCH '${word}'`);
  expect([found("Ada"), found("Cy")]).toEqual([[], [1]]);
});

test("a full-text table gets its settings back", async () => {
  const ranking = "INSERT INTO notes (notes, rank) VALUES ('rank', 'bm25(10, 1)');";
  const app = await promoted("CREATE VIRTUAL TABLE notes USING fts5 (title, body);", ranking);
  expect(column(app.db, "SELECT k FROM notes_config")).toEqual(["rank", "version"]);
  await app.json(...UNDO);
  expect(column(app.db, "SELECT k FROM notes_config")).toEqual(["version"]);
});

test("a user's table that is named like a vector table is not part of it", () => {
  const virtual = describeVirtualTable("items", "CREATE VIRTUAL TABLE items USING vec0 (v float[2])");
  const objects = [
    { type: "table", name: "items", virtual },
    { type: "table", name: "items_rowids" },
    { type: "table", name: "items_log" },
  ];
  expect([...withShadows(new Set(["items"]), objects)]).toEqual(["items", "items_rowids"]);
  expect([...withShadows(new Set(["items_log"]), objects)]).toEqual(["items_log"]);
});
