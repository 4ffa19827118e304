import { beforeAll, describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { rowsOperation } from "../../../runtime/statebox/operations/rows.ts";
import { makeApp, sql } from "../../support/statebox.ts";

const numbers = (count) => `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;
const START = `
CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, price INTEGER);
${numbers(6000)} INSERT INTO items SELECT i, 'item ' || i, i FROM n;
CREATE TABLE pairs (a TEXT, b INTEGER, note TEXT, PRIMARY KEY (a, b)) WITHOUT ROWID;
INSERT INTO pairs VALUES ('x', 1, ''), ('x', 2, ''), ('y?', 1, ''), ('yz', 1, '');
CREATE TABLE log (line TEXT, level INTEGER);
INSERT INTO log VALUES ('old', 1), ('old', 1), ('old', 1), ('kept', 2);
CREATE TABLE loose (code TEXT PRIMARY KEY, n INTEGER);
INSERT INTO loose VALUES (NULL, 1), ('a', 1), ('b', 1);
CREATE TABLE gone (id BLOB PRIMARY KEY);
INSERT INTO gone VALUES (x'00ff'), (x'0100');
CREATE TABLE still (id INTEGER PRIMARY KEY);`;
const FIRST_STEP = "UPDATE items SET price = -price WHERE id % 2 = 0";
const SECOND_STEP = `
DELETE FROM items WHERE id % 10 = 1;
${numbers(300)} INSERT INTO items SELECT 10000 + i, 'new', 0 FROM n;
UPDATE pairs SET note = 'it''s' || char(27);
DELETE FROM log WHERE line = 'old';
INSERT INTO log VALUES ('b', 1), ('a', 1), ('a', 1), ('a', 1), ('c', 3);
UPDATE loose SET n = 2 WHERE code IS NOT 'b'; DELETE FROM loose WHERE code = 'b'; INSERT INTO loose VALUES ('c', 1);
DROP TABLE gone;
CREATE TABLE made (id INTEGER PRIMARY KEY); INSERT INTO made VALUES (1), (2), (3);`;

describe("every changed row", () => {
  let app;
  let sandbox;
  const rows = (table, input = {}) =>
    rowsOperation.run(
      { id: "foo", table, ...input },
      { cwd: app.root, signal: new AbortController().signal, reporter: { warn() {}, note() {} } },
    );
  const keys = async (table, input) => (await rows(table, input)).rows.map(({ key }) => Object.values(key).join("|"));
  const lines = async (...args) => {
    const { stdout, code, stderr } = await app.run("diff", "foo", "--jsonl", "--rows", ...args);
    expect(code, stderr).toBe(0);
    return stdout.split("\n").filter(Boolean).map(JSON.parse);
  };

  beforeAll(async () => {
    app = makeApp({
      rows: START,
      config: "databases:\n  queue:\n    path: ./dev.db.queue\n    sandbox_path_env: QUEUE\n",
    });
    sql(`${app.db}.queue`, "CREATE TABLE jobs (id INTEGER PRIMARY KEY)");
    sandbox = await app.sandbox("foo");
    sql(sandbox.db_path, FIRST_STEP);
    await app.json("checkpoint", "foo");
    sql(sandbox.db_path, SECOND_STEP);
    sql(sandbox.databases.queue.db_path, "INSERT INTO jobs VALUES (7)");
  });

  test("--jsonl prints them all, of any database and between any points", async () => {
    const all = await lines("ITEMS");
    const ids = (op) => all.filter((row) => row.op === op).map(({ key }) => key.id);
    const range = (count, at) => Array.from({ length: count }, (_, index) => at(index));
    expect(ids("insert")).toEqual(range(300, (index) => 10001 + index));
    expect(ids("update")).toEqual(range(3000, (index) => 2 * index + 2));
    expect(ids("delete")).toEqual(range(600, (index) => 10 * index + 1));
    expect(all[300]).toMatchObject({ op: "update", before: { price: 2 }, after: { price: -2 } });
    expect(await lines("items", "--to", "1")).toEqual(all.slice(300, 3300));
    expect(await lines("items", "--from", "1")).toEqual([...all.slice(0, 300), ...all.slice(3300)]);
    expect(await lines("jobs", "--db", "queue")).toEqual([
      { op: "insert", key: { id: 7 }, before: null, after: { id: 7 } },
    ]);
    expect(await app.json("diff", "foo", "--rows", "items")).toMatchObject({ total: 3900, updated: 3000, rows: all });
    expect((await rows("items", { offset: 3290, limit: 20 })).rows).toEqual(all.slice(3290, 3310));
  });

  test("pages of any size join up to the diff's own samples", async () => {
    const tables = (await app.json("diff", "foo", "--samples", "50")).tables.filter(({ name }) => name !== "items");
    expect(tables.map(({ name }) => name)).toEqual(["gone", "log", "loose", "made", "pairs"]);
    for (const { name, samples, inserted, updated, deleted } of tables) {
      const paged = [];
      for (let offset = 0; offset <= samples.length; offset += 2) {
        const page = await rows(name, { offset, limit: 2 });
        expect(page).toMatchObject({ inserted, updated, deleted, total: samples.length });
        paged.push(...page.rows);
      }
      expect(paged).toEqual(samples);
    }
    expect(await rows("still")).toMatchObject({ total: 0, rows: [] });
  });

  test("kind and key narrow the rows and their counts", async () => {
    expect(await rows("items", { key: "59*", limit: 0 })).toMatchObject({ inserted: 0, updated: 55, deleted: 11 });
    expect(await keys("items", { key: "59*", kind: "delete", limit: 2 })).toEqual(["591", "5901"]);
    expect(await keys("items", { key: "3" })).toEqual([]);
    expect(await keys("items", { key: "' OR 1 --" })).toEqual([]);
    expect(await keys("pairs", { key: "x" })).toEqual(["x|1", "x|2"]);
    expect(await keys("pairs", { key: "*, 2" })).toEqual(["x|2"]);
    expect(await keys("pairs", { key: "y?" })).toEqual(["y?|1"]);
    expect(await rows("gone", { key: "00ff" })).toMatchObject({
      deleted: 1,
      rows: [{ key: { id: { blob: "00ff" } } }],
    });
    expect(await rows("log", { key: "1" })).toMatchObject({ inserted: 4, deleted: 3 });
    expect(await rows("loose", { key: "NULL" })).toMatchObject({ inserted: 1, updated: 0, deleted: 1 });
  });

  test("after a rename, only the rows that really changed are listed", async () => {
    const { db_path } = await app.sandbox("renamed");
    sql(
      db_path,
      `ALTER TABLE items RENAME TO goods; ALTER TABLE goods RENAME price TO cost; ALTER TABLE goods RENAME id TO no;
      UPDATE goods SET name = '' WHERE no IN (7, 8); DELETE FROM goods WHERE no = 9; ALTER TABLE log RENAME line TO text`,
    );
    const { samples } = (await app.json("diff", "renamed")).renamed_rows.find(({ name }) => name === "goods");
    expect(samples.map(({ op, key }) => `${op} ${key.no}`)).toEqual(["update 7", "update 8", "delete 9"]);
    for (const name of ["goods", "items"]) {
      expect(await rows(name, { id: "renamed" })).toMatchObject({ table: "goods", total: 3, rows: samples });
    }
    expect(await keys("goods", { id: "renamed", key: "9" })).toEqual(["9"]);
    expect(await rows("log", { id: "renamed" })).toMatchObject({ total: 0 });
  });

  test("the table is aligned, and keeps values as text", async () => {
    const { stdout, stderr } = await app.run("diff", "foo", "--rows", "pairs", "--key", "y*");
    expect(stdout).toBe("   a   b  note\n~  y?  1  '' → it's\\x1b\n~  yz  1  '' → it's\\x1b\n");
    expect(stderr).toBe("2 matching changed rows in pairs.\n");
  });

  test("a mistake is named, and rows that can't be read are an error", async () => {
    const failure = async (...args) => {
      const { code, stderr } = await app.run("diff", ...args);
      return `${code} ${stderr}`;
    };
    expect(await failure("foo", "--rows", "item")).toMatch(/^2 .*no table item\..*Did you mean items\?/s);
    expect(await failure("foo", "--jsonl")).toMatch(/^2 .*--jsonl needs --rows/);
    expect(await failure("foo", "--rows", "items", "--stat")).toMatch(/^2 .*cannot be used with/);
    const broken = await app.sandbox("broken");
    writeFileSync(broken.db_path, "not a database ".repeat(100));
    expect(await failure("broken", "--rows", "items")).toMatch(/^1 .*could not be compared/);
  });

  test("a discarded sandbox's rows come from the copy that was saved", async () => {
    const before = await lines("log");
    await app.json("discard", "foo");
    expect(await lines("log")).toEqual(before);
  });
});
