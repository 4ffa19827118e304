import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { join } from "node:path";
import { queryDatabase } from "../../../runtime/database/query/query.ts";
import { scratch } from "../../support/scratch.ts";
import { column, listing, sql } from "../../support/statebox.ts";

const ENDLESS = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c)";

function makeDatabase() {
  const folder = scratch();
  const path = join(folder, "a #?%.db");
  sql(path, "CREATE TABLE t (n UNIQUE); INSERT INTO t VALUES (1), (2); CREATE VIRTUAL TABLE f USING fts5(body)");
  const query = async (text, options = {}) => {
    const defaults = { access: "read", scratchFolder: folder, signal: new AbortController().signal };
    using result = await queryDatabase({ path, sql: text, ...defaults, ...options });
    return result.statements.map(({ batches, ...rest }) => ({ ...rest, rows: [...batches()].flat() }));
  };
  const failure = (text, options) => query(text, options).catch((error) => error);
  return { folder, path, query, failure };
}

test("values are exact, and column names may repeat", async () => {
  const values = "-9223372036854775808 a, 7 a, 7.0, 0.1, 1e999, -0.0, NULL, x'', zeroblob(40), 'a' || char(0) || 'é'";
  const [{ columns, rows }] = await makeDatabase().query(`SELECT ${values}`);
  expect(columns.slice(0, 2)).toEqual(["a", "a"]);
  expect(rows[0]).toEqual([
    ...[{ integer: "-9223372036854775808" }, 7, { real: "7.0" }, 0.1, { real: "Infinity" }, { real: "-0.0" }],
    ...[null, { blob: "", bytes: 0 }, { blob: "00".repeat(40), bytes: 40 }, "a\0é"],
  ]);
});

test("nothing writes without leave, and no other file is reached even with it", async () => {
  const { folder, query, failure } = makeDatabase();
  const other = join(folder, "other.db");
  sql(other, "CREATE TABLE o (n)");
  const before = listing(folder);
  const writes = ["PRAGMA query_only = 0", "PRAGMA journal_mode = WAL", "PRAGMA main.USER_VERSION(3)", "VACUUM"];
  for (const text of [...writes, "SELECT 1; WITH x AS (SELECT 1) DELETE FROM t"]) {
    expect((await failure(text)).code, text).toBe("sql_read_only");
  }
  const escapes = [`ATTACH '${other}' AS o`, `ATTACH '' || '${other}' AS o`, `VACUUM INTO '${folder}/new.db'`];
  for (const text of escapes) {
    for (const access of ["read", "write"])
      expect((await failure(text, { access })).code, text).toBe("sql_not_allowed");
  }
  const reads = await query("PRAGMA table_info(t); PRAGMA user_version; SELECT count(*) FROM f('x')");
  expect([reads.map(({ rowCount }) => rowCount), listing(folder)]).toEqual([[1, 1, 1], before]);
});

test("a write is whole or not at all, and says which", async () => {
  const { path, query, failure } = makeDatabase();
  const write = { access: "write" };
  expect((await failure("INSERT INTO t VALUES (3);\nINSERT INTO t VALUES (1)", write)).message).toBe(
    "The SQL, line 2: UNIQUE constraint failed: t.n. Nothing was changed.",
  );
  expect((await failure("BEGIN; DELETE FROM t", write)).message).toContain("rolled back");
  const [updated] = await query("UPDATE t SET n = n + 10 RETURNING n; VACUUM", { ...write, maxRows: 1 });
  expect(updated).toMatchObject({ changes: 2, rowCount: 1, truncated: true });
  expect(column(path, "SELECT n FROM t")).toEqual([11, 12]);
});

test("an endless query ends at the limit on rows or bytes, or by an abort", async () => {
  const { query, failure } = makeDatabase();
  const [limited] = await query(`${ENDLESS} SELECT n FROM c`, { maxRows: 2 });
  expect(limited).toMatchObject({ rows: [[1], [2]], truncated: true });
  expect((await failure(`${ENDLESS} SELECT n FROM c`, { maxBytes: 1e6 })).message).toContain("larger than 1 MB");
  const signal = AbortSignal.timeout(500);
  expect(await failure(`${ENDLESS} SELECT count(*) FROM c`, { signal })).toBe(signal.reason);
});

test("it sees what a server has committed to the WAL, and not what it is still writing", async () => {
  const { path, query } = makeDatabase();
  using server = new Database(path);
  server.run("PRAGMA journal_mode = WAL; INSERT INTO t VALUES (3); BEGIN; INSERT INTO t VALUES (4)");
  expect((await query("SELECT max(n) FROM t"))[0].rows).toEqual([[3]]);
});

test("a change that starts with WITH is counted, whether or not it returns rows", async () => {
  const statements = [
    "WITH x AS (SELECT 1) UPDATE t SET n = n + 10",
    "WITH x AS (SELECT 'returning') SELECT * FROM x",
    "WITH x AS (SELECT 11) DELETE FROM t WHERE n IN x returning n",
  ];
  const results = await makeDatabase().query(statements.join(";"), { access: "write" });
  expect(results.map(({ changes }) => changes)).toEqual([2, 0, 1]);
});
