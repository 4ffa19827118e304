// A remote run of a project with several databases, a data folder, or variables of its own.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { RunRequest } from "../../../runtime/protocol/request.ts";
import { fieldErrors } from "../../../runtime/protocol/validate.ts";
import { makeNotesDatabase, sqlOn } from "../../support/runs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { column, makeApp } from "../../support/statebox.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

function remotely(app, script, { url = server.url, flags = [] } = {}) {
  app.env.TASUKU_RUNTIME_TOKEN = server.token;
  return app.run("agent", "run", "--name", "far", "--url", url, ...flags, "--", "sh", "-c", script);
}

function withQueue(more = "") {
  const app = makeApp({ config: `databases:\n  queue: {path: queue.db}\n${more}` });
  makeNotesDatabase(join(app.root, "queue.db"));
  return app;
}

test("all databases go there, by variable or by their usual path, and come back", async () => {
  const outside = makeNotesDatabase();
  const idle = makeNotesDatabase(join(scratch(), "idle.db"), "DELETE FROM notes WHERE id = 1");
  const app = withQueue(
    `  cache: {path: ${outside}, sandbox_path_env: CACHE, url_format: file-url}\n  idle: {path: ${idle}}\n`,
  );
  const script = [
    sqlOn("dev.db", "DELETE FROM posts WHERE id = 3"),
    sqlOn("queue.db", "DELETE FROM notes WHERE id = 2"),
    sqlOn("${CACHE#file:}", "DELETE FROM notes"),
  ];
  const result = await remotely(app, script.join(" && "));
  expect([result.code, /warning/i.test(result.stderr)], result.stderr).toEqual([0, false]);
  expect(await app.json("diff", "far")).toMatchObject({
    files: [],
    tables: [{ name: "posts", deleted: 1 }],
    databases: { queue: { tables: [{ deleted: 1 }] }, cache: { tables: [{ deleted: 2 }] }, idle: { tables: [] } },
  });
  const { databases } = await app.json("show", "far");
  const ids = (path) => column(path, "SELECT id FROM notes");
  expect([databases.queue, databases.cache, databases.idle].map(({ db_path }) => ids(db_path))).toEqual([[1], [], [2]]);
  expect([ids(join(app.root, "queue.db")), ids(outside)]).toEqual([
    [1, 2],
    [1, 2],
  ]);
  await app.json("promote", "far", "--data", "--yes");
  expect([ids(join(app.root, "queue.db")), ids(outside), ids(idle)]).toEqual([[1], [], [2]]);
});

test("variables get the host's values, a flag overrides one, and an app may have none for its database", async () => {
  const variables = 'variables:\n  SITE: "${SANDBOX_ID}:${PORT}:${DB_PATH}"\n  MODE: local\n';
  const app = makeApp({ config: `  sandbox_path_env: []\n${variables}` });
  const script =
    '[ "$SITE" = "$SANDBOX_ID:$PORT:$SANDBOX_DB_PATH" ] && [ dev.db -ef "$SANDBOX_DB_PATH" ] && echo "$MODE ${DATABASE_URL-unset}"';
  const result = await remotely(app, script, { flags: ["--env", "MODE=flag"] });
  expect([result.code, result.stdout], result.stderr).toEqual([0, "flag unset\n"]);
});

test("a data folder has its databases under their own names, and what stays behind is named", async () => {
  const app = makeApp();
  const config = "database: {path: data/data.db, sandbox_path_env: DATA, url_format: directory}\n";
  writeFiles(app.root, {
    "statebox.yml": `${config}databases: {logs: {path: data/logs.db}}\n`,
    "data/uploads/a.png": "",
  });
  for (const name of ["data.db", "logs.db"]) makeNotesDatabase(join(app.root, "data", name));
  const result = await remotely(app, `ls "$DATA"; ${sqlOn("$DATA/data.db", "DELETE FROM notes")}`);
  expect([result.code, result.stdout], result.stderr).toEqual([0, "data.db\nlogs.db\n"]);
  expect(result.stderr).toContain("Of the folder data, only databases are sent. The run lacks uploads,");
  expect(await app.json("diff", "far")).toMatchObject({ files: [], tables: [{ deleted: 2 }] });
});

test("a database that the run makes anew at its usual path comes back, with what is still in its log", async () => {
  const app = withQueue();
  const anew = "PRAGMA journal_mode = WAL; CREATE TABLE fresh (id); INSERT INTO fresh VALUES (7)";
  const killed = `bun -e 'new (require("bun:sqlite").Database)("dev.db").run("${anew}"); process.kill(process.pid, 9)'`;
  const queue = `${sqlOn("queue.db", "DELETE FROM notes")}; rm queue.db; ${sqlOn("queue.db", anew)}`;
  const result = await remotely(app, `rm dev.db; ${killed}; ${queue}`);
  const { db_path, databases } = await app.json("show", "far");
  expect([db_path, databases.queue.db_path].map((path) => column(path, "SELECT id FROM fresh"))).toEqual([[7], [7]]);
  const [, other] = /changed its database queue.* the other is (.*)\.$/m.exec(result.stderr);
  expect(column(other, "SELECT count(*) FROM notes")).toEqual([0]);
});

test("D1's files are reached through a link to their folder, and URL formats hold the host's paths", async () => {
  const folder = ".wrangler/state/v3/d1/miniflare-D1DatabaseObject";
  const app = makeApp();
  const main = `database: {path: ${folder}/a.sqlite, sandbox_path_env: ALCHEMY, url_format: sqlite-url}`;
  const other = `databases: {b: {path: ${folder}/b.sqlite, sandbox_path_env: RAILS, url_format: sqlite3-url}}`;
  writeFiles(app.root, {
    "statebox.yml": `${main}\n${other}\n`,
    [`${folder}/a.sqlite`]: "",
    [`${folder}/b.sqlite`]: "",
  });
  for (const name of ["a", "b"]) makeNotesDatabase(join(app.root, folder, `${name}.sqlite`));
  const checks = `[ ! -L ${folder}/b.sqlite ] && [ "\${RAILS#sqlite3:}" -ef ${folder}/b.sqlite ] && [ "$ALCHEMY" = "sqlite:///$SANDBOX_DB_PATH" ]`;
  const result = await remotely(app, `${checks} && ${sqlOn(`${folder}/a.sqlite`, "DELETE FROM notes")}`);
  expect([result.code, /warning/i.test(result.stderr)], result.stderr).toEqual([0, false]);
  expect(await app.json("diff", "far")).toMatchObject({ files: [], tables: [{ deleted: 2 }] });
});

test("a query in the user's own value is not sent, and a warning says so", async () => {
  const app = makeApp({
    config: "  url_format: file-url\n",
    ignored: { ".env": "DATABASE_URL=file:./dev.db?key=hidden\n" },
  });
  const result = await remotely(app, 'echo "$DATABASE_URL"');
  expect(result.stderr).toContain("DATABASE_URL names the database by url_format file-url alone");
  expect(result.stdout + result.stderr).not.toContain("hidden");
});

test("a server that knows only one database runs nothing, and still takes a project with one", async () => {
  // Refuses a request as the first release does, by the fields that it had.
  const { databases, variables, database, ...released } = RunRequest.properties;
  const strict = (fields) => Type.Object(fields, { additionalProperties: false });
  const { file, ...ofDatabase } = database.properties;
  const schema = strict({ ...released, database: strict(ofDatabase) });
  using older = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const errors = pathname === "/v1/runs" ? fieldErrors(schema, await request.clone().json()) : [];
      const problem = { status: 422, code: "invalid_request", title: "", detail: "Not valid.", errors };
      return errors.length > 0
        ? Response.json(problem, { status: 422 })
        : fetch(server.url + pathname + search, request);
    },
  });
  const app = withQueue();
  const refused = await remotely(app, "echo ran", { url: older.url.origin });
  expect(refused).toMatchObject({ code: 125, stdout: "", stderr: expect.stringMatching(/too old .*databases/) });
  expect(await app.json("list")).toEqual([]);
  expect(await remotely(makeApp(), "echo ran", { url: older.url.origin })).toMatchObject({ code: 0, stdout: "ran\n" });
});
