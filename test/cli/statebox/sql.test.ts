import { Database } from "bun:sqlite";
import { beforeAll, expect, test } from "bun:test";
import { linkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { appAt, column, makeApp, sql } from "../../support/statebox.ts";

let app;
let foo;
beforeAll(async () => {
  app = makeApp();
  foo = await app.sandbox("foo");
});

test("a table shows each value for what it is, and no cell acts on the terminal", async () => {
  const query = `SELECT 9007199254740993 AS n, NULL AS n, 'NULL' AS "t\x1b", x'00ff' AS b
    UNION ALL SELECT 1.0, '日本', char(10, 27) || '[2J', '1'`;
  expect((await app.run("sql", "foo", query)).stdout).toBe(String.raw`n                 n     t\x1b        b
9007199254740993  NULL  'NULL'       x'00ff'
1.0               日本  '\n\x1b[2J'  '1'
`);
});

test("inside a sandbox the id is optional, and the SQL may come on stdin", async () => {
  const inside = appAt(foo.project_path, app.env);
  expect((await inside.run("sql", "SELECT name FROM users WHERE id = 1")).stdout).toBe("name\nAda\n");
  const stdin = Buffer.from("\ufeffINSERT INTO users (name) VALUES ('Cy');\r\nSELECT count(*) n FROM users");
  const child = inside.start(["sql", "--write", "--json"], { stdio: [stdin, "pipe", "pipe"] });
  expect(await child.stdout.json()).toEqual({
    id: "foo",
    database: "main",
    results: [
      { columns: [], changes: 1, truncated: false, rows: [] },
      { columns: ["n"], changes: 0, truncated: false, rows: [[3]] },
    ],
  });
  expect(column(app.db, "SELECT count(*) FROM users")).toEqual([2]);
  expect(await app.run("sql", "SELECT 1")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Name a sandbox"),
  });
  expect(await app.run("sql", "foo", "--db", "no", "SELECT 1")).toMatchObject({ code: 2, stdout: "" });
  await app.refused("sql_read_only", "sql", "foo", "DELETE FROM users");
});

test("a reader that stalls keeps no dev server from writing", async () => {
  const numbers = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 100000)";
  const child = app.start(["sql", "foo", `${numbers} SELECT n, name FROM c, users WHERE id = 1`]);
  const output = child.stdout.getReader();
  let lines = 0;
  const take = async () => {
    const { value, done } = await output.read();
    if (!done) lines += value.filter((byte) => byte === 10).length;
    return !done;
  };
  await take();
  using server = new Database(foo.db_path);
  server.run("UPDATE users SET email = NULL");
  while (await take());
  expect([lines, await child.exited]).toEqual([100_001, 0]);
});

test.each([symlinkSync, linkSync])("a fork that became a link to the real database is refused", async (link) => {
  const { id, db_path } = await app.sandbox(link.name);
  rmSync(db_path);
  link(app.db, db_path);
  await app.refused("sql_not_allowed", "sql", id, "--write", "DELETE FROM users");
});

test("--db chooses among the sandbox's databases", async () => {
  const two = makeApp({ config: "databases:\n  queue: {path: queue.db}\n" });
  sql(join(two.root, "queue.db"), "CREATE TABLE jobs (n); INSERT INTO jobs VALUES (1)");
  await two.sandbox("foo");
  const query = "DELETE FROM jobs; SELECT count(*) n FROM jobs";
  expect(await two.run("sql", "foo", "--db", "queue", "--write", query)).toMatchObject({
    stdout: "n\n0\n",
    stderr: "1 row changed in foo.\n",
  });
  expect(column(join(two.root, "queue.db"), "SELECT n FROM jobs")).toEqual([1]);
});

test("a database that the app made anew is the one queried", async () => {
  const { project_path } = await app.sandbox("anew");
  rmSync(join(project_path, "dev.db"));
  sql(join(project_path, "dev.db"), "CREATE TABLE fresh (n)");
  expect((await app.run("sql", "anew", "SELECT name FROM sqlite_schema")).stdout).toBe("name\nfresh\n");
});
