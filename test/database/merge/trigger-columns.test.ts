import { describe, expect, test } from "bun:test";
import { promoteRows } from "./support.ts";

describe("a column that a trigger stamps", () => {
  // The trigger watches `a` and `b` only, so that the test can then choose each side's time.
  const merge = (expression, ourTime, theirTime) =>
    promoteRows({
      setup: `CREATE TABLE t (id INTEGER PRIMARY KEY, a, b, updated_at); INSERT INTO t VALUES (1, 0, 0, NULL);
        CREATE TRIGGER touch AFTER UPDATE OF a, b ON t BEGIN UPDATE t SET updated_at = ${expression} WHERE id = new.id; END`,
      ours: `UPDATE t SET a = 1; UPDATE t SET updated_at = ${ourTime}`,
      theirs: `UPDATE t SET b = 2; UPDATE t SET updated_at = ${theirTime}`,
    });
  const TEXT = ["'2026-01-09 10:00:00'", "'2026-01-10 09:00:00'"];

  test.each([
    ["CURRENT_TIMESTAMP", ...TEXT],
    ["datetime('now', 'localtime')", ...TEXT],
    ["(DATETIME())", ...TEXT],
    ["strftime('%Y-%m-%dT%H:%M:%fZ', 'now')", "'2026-01-09T10:00:00.100Z'", "'2026-01-09T10:00:00.200Z'"],
    ["unixepoch()", "1700000000", "1700000001"],
    ["strftime('%s')", "'1700000000'", "'1700000001'"],
    ["CAST(unixepoch('subsec') * 1000 AS INTEGER)", "1700000000000", "1700000000001"],
    ["CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)", "1700000000000", "1700000000001"],
  ])("with %s takes the later time", (expression, earlier, later) => {
    for (const { read } of [merge(expression, earlier, later), merge(expression, later, earlier)]) {
      expect(read(`SELECT a, b, updated_at = ${later} FROM t`)).toEqual(["1|2|1"]);
    }
  });

  test.each([
    ["a format that does not sort", "strftime('%d/%m/%Y', 'now')", "'09/02/2026'", "'10/01/2026'"],
    ["a time from another column", "datetime(new.a, 'unixepoch')", ...TEXT],
    ["a constant", "'2026-01-01 00:00:00'", ...TEXT],
    ["a value set by hand", "CURRENT_TIMESTAMP", TEXT[0], "'never'"],
  ])("is a conflict for %s", (_, ...times) => {
    expect(merge(...times).kinds).toEqual(["cell t"]);
  });
});

describe.each([
  ["id INTEGER PRIMARY KEY, n", "UPDATE totals SET n = n + 1 WHERE id = new.post"],
  [
    "id INTEGER PRIMARY KEY, n",
    "UPDATE totals SET n = (SELECT count(*) FROM likes WHERE post = new.post) WHERE id = new.post",
  ],
  ["id INTEGER PRIMARY KEY, n", "INSERT INTO totals VALUES (new.post, 1) ON CONFLICT (id) DO UPDATE SET n = n + 1"],
  ["id INTEGER PRIMARY KEY, n", "REPLACE INTO totals SELECT post, count(*) FROM likes GROUP BY post"],
  ["id, n", "UPDATE totals SET n = n + 1 WHERE id = new.post"],
])("a total in (%s) kept by %s", (columns, statement) => {
  const setup = `CREATE TABLE totals (${columns}); INSERT INTO totals VALUES (1, 0), (2, 0);
    CREATE TABLE likes (id INTEGER PRIMARY KEY, post); CREATE TRIGGER counted AFTER INSERT ON likes BEGIN ${statement}; END`;
  const merge = (ours, theirs, onConflict) =>
    promoteRows({
      setup,
      ours: `INSERT INTO likes VALUES ${ours}`,
      theirs: `INSERT INTO likes VALUES ${theirs}`,
      onConflict,
    });
  const TOTALS = "SELECT n FROM totals ORDER BY id";

  test("is a conflict if both sides raised it", () => {
    expect(merge("(1, 1)", "(2, 1)").kinds).toEqual(["cell totals"]);
    expect(merge("(1, 1)", "(2, 1), (3, 1)").kinds).toEqual(["cell totals"]);
    const settled = merge("(1, 1)", "(2, 1)", "ours");
    expect([settled.applied, settled.warnings]).toMatchObject([
      columns !== "id, n",
      settled.applied ? [{ code: "total_not_recomputed" }] : [],
    ]);
  });

  test("merges if they raised different ones, or made the same change", () => {
    expect(merge("(1, 1)", "(2, 2)").read(TOTALS)).toEqual(["1", "1"]);
    expect(merge("(1, 1)", "(1, 1)").read(TOTALS)).toEqual(["1", "0"]);
  });
});

describe("equal rows that a trigger logged on both sides", () => {
  const merge = (columns, ours, theirs) =>
    promoteRows({
      setup: `CREATE TABLE t (id INTEGER PRIMARY KEY, a, b); INSERT INTO t (id) VALUES (1), (2); CREATE TABLE log (${columns});
        CREATE TRIGGER logged AFTER UPDATE ON t BEGIN INSERT INTO log (item) VALUES (new.id); END`,
      ours,
      theirs,
    });
  const set = (column, id) => `UPDATE t SET ${column} = 1 WHERE id = ${id};`;
  const LOG = "SELECT item FROM log ORDER BY item";

  test("land once for one change, and twice for two", () => {
    expect(merge("item", set("a", 1), set("a", 1) + set("b", 2)).read(LOG)).toEqual(["1", "2"]);
    expect(merge("item", set("a", 1), set("b", 1)).read(LOG)).toEqual(["1", "1"]);
  });

  test("are a conflict if that can't be told, or if they have one id", () => {
    expect(merge("item", set("a", 1) + set("a", 2), set("a", 1) + set("b", 2)).kinds).toEqual(["cell log", "cell log"]);
    expect(merge("id INTEGER PRIMARY KEY, item", set("a", 1), set("b", 1)).kinds).toEqual(["key_collision log"]);
  });
});

test.each([
  [
    "from two cells",
    `CREATE TABLE t (id INTEGER PRIMARY KEY, price, amount, cost); INSERT INTO t VALUES (1, 2, 2, 4);
     CREATE TRIGGER costed AFTER UPDATE ON t BEGIN UPDATE t SET cost = new.price * new.amount WHERE id = new.id; END`,
    "UPDATE t SET price = 3",
    "UPDATE t SET amount = 3",
  ],
  [
    "in a new row without a key",
    `CREATE TABLE likes (id INTEGER PRIMARY KEY, post); CREATE TABLE t (post UNIQUE, n);
     CREATE TRIGGER counted AFTER INSERT ON likes BEGIN INSERT INTO t VALUES (new.post, 1) ON CONFLICT DO UPDATE SET n = n + 1; END`,
    "INSERT INTO likes VALUES (1, 7)",
    "INSERT INTO likes VALUES (2, 7)",
  ],
])("a total %s is a conflict, though both sides reached the same value", (_, setup, ours, theirs) => {
  expect(promoteRows({ setup, ours, theirs }).kinds).toEqual(["cell t"]);
});
