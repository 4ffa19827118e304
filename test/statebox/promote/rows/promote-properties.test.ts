// --data through the real command, against the same edits made one after the other on one database.
import { expect, test } from "bun:test";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { settings } from "../../../database/random.ts";
import { scratch } from "../../../support/scratch.ts";
import { column, makeApp, sql } from "../../../support/statebox.ts";

const ROWS = `
CREATE TABLE items (id INTEGER PRIMARY KEY, a, b);
CREATE TABLE pairs (x TEXT, id INTEGER, a, b, PRIMARY KEY (x, id)) WITHOUT ROWID;
CREATE TABLE loose (id, a, b);
CREATE TABLE audit (item);
CREATE TRIGGER audited AFTER DELETE ON items BEGIN INSERT INTO audit (item) VALUES (old.id); END;
WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 12) INSERT INTO items SELECT id, id, 'b' FROM n;
CREATE TABLE stamped (id INTEGER PRIMARY KEY, a, b, at);
CREATE TRIGGER touch AFTER UPDATE OF a, b ON stamped BEGIN
  UPDATE stamped SET at = strftime('%Y-%m-%d %H:%M:%f', 'now') WHERE id = new.id; INSERT INTO audit (item) VALUES (new.id); END;
INSERT INTO stamped SELECT *, NULL FROM items;
INSERT INTO pairs SELECT 'x', * FROM items;
INSERT INTO loose SELECT * FROM items;`;
const MIGRATIONS = [
  undefined,
  "ALTER TABLE items ADD c; UPDATE items SET c = 1 WHERE id <= 12; INSERT INTO pairs VALUES ('seed', 0, 0, 0);",
  "ALTER TABLE items ADD random_id; UPDATE items SET random_id = hex(randomblob(16));",
  "ALTER TABLE audit ADD random_id; INSERT INTO audit VALUES ('migrated', hex(randomblob(16)));",
];

const edit = fc.record({
  table: fc.constantFrom("items", "pairs", "loose", "stamped"),
  kind: fc.constantFrom("insert", "update", "delete", "shared"),
  row: fc.integer({ min: 1, max: 4 }),
  value: fc.constantFrom("NULL", "1", "1.0", "'1'", "'it''s é'", "x'00ff'", "9007199254740993", "''"),
});

/** Each side has rows of its own, and in the shared rows 9 to 12 a column of its own. */
function script(edits, side) {
  const statements = edits.map(({ table, kind, row, value }, at) => {
    const own = row + side * 4;
    if (kind === "delete") return `DELETE FROM ${table} WHERE id = ${own};`;
    if (kind === "insert") {
      const [name, part] = table === "pairs" ? ["x, ", "'x', "] : ["", ""];
      return `INSERT INTO ${table} (${name}id, a) VALUES (${part}${100 + at * 2 + side}, ${value});`;
    }
    const id = kind === "shared" && table !== "loose" ? row + 8 : own;
    return `UPDATE ${table} SET ${"ab"[side]} = ${value} WHERE id = ${id};`;
  });
  return `SELECT 1; ${statements.join("\n")}`;
}

/** Without the columns whose values differ from run to run. */
const contents = (path) =>
  ["items", "pairs", "loose", "stamped", "audit"].map((table) => {
    const cells = column(
      path,
      `SELECT 'quote(' || name || ')' FROM pragma_table_info('${table}') WHERE name NOT IN ('at', 'random_id')`,
    );
    return column(path, `SELECT ${cells.join(" || ' ' || ")} FROM ${table} ORDER BY 1`);
  });

const edits = fc.array(edit, { minLength: 6, maxLength: 30, size: "max" });

test.each([
  ["with the real database unchanged, its rows afterwards are the sandbox's", fc.constant([])],
  ["with disjoint edits on both sides, it holds both", edits],
])("%s", async (_, ourEdits) => {
  const property = (migration) =>
    fc.asyncProperty(edits, ourEdits, fc.boolean(), async (theirs, ours, wal) => {
      const app = makeApp({ rows: `PRAGMA journal_mode = ${wal ? "wal" : "delete"}; ${ROWS}` });
      const model = join(scratch(), "model.db");
      copyFileSync(app.db, model);
      const { db_path } = await app.sandbox("foo", migration);
      sql(db_path, script(theirs, 0));
      sql(app.db, script(ours, 1));
      sql(model, script(ours, 1) + (migration ?? "") + script(theirs, 0));
      const before = contents(app.db);
      await app.json("promote", "foo", "--yes", "--data");
      expect(contents(app.db)).toEqual(contents(ours.length > 0 ? model : db_path));
      await app.json("undo", "foo", "--yes");
      expect(contents(app.db)).toEqual(before);
    });
  for (const [at, migration] of MIGRATIONS.entries()) {
    const { seed, ...rest } = settings(1);
    await fc.assert(property(migration), { ...rest, seed: seed + at });
  }
});
