// A run with several databases, and with variables that are filled in on the server.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { probeKernel } from "../../../runtime/process/confinement/kernel-probe.ts";
import { makeRepository } from "../../support/programs.ts";
import { artifactNames, filesHolding, makeNotesDatabase, printed, sql, sqlOn } from "../../support/runs.ts";
import { isLinux, lacks, scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { column } from "../../support/statebox.ts";

let server;
let blob;
beforeAll(async () => {
  server = await startServer();
  blob = await server.upload(makeNotesDatabase());
});
afterAll(() => server.stop());

const placeholder = (name) => `\${${name}}`;
const databasesOf = (run) => artifactNames(run).filter((name) => name.endsWith(".db"));
const withQueue = (sha256 = blob) => ({
  database: { blob: sha256 },
  databases: { queue: { blob: sha256, env: "QUEUE" } },
});

test("each database has a fork of its own, and those that changed come back", async () => {
  const folder = scratch();
  makeNotesDatabase(join(folder, "tracked.db"));
  const repository = await server.bundle(makeRepository({}, { folder }));
  const databases = { queue: { blob, env: "QUEUE" }, cache: { blob }, tracked: { path: "tracked.db" } };
  const script = `${sqlOn("$QUEUE", "DELETE FROM notes WHERE id = 1")}; ${sqlOn("tracked.db", "DELETE FROM notes")}`;
  const started = await server.start(`${script}; echo ready; sleep 100`, { repository, database: { blob }, databases });
  await printed(server, started, "ready");
  const expected = {
    files: [],
    tables: [],
    databases: { queue: { tables: [{ deleted: 1 }] }, cache: { tables: [] }, tracked: { tables: [{ deleted: 2 }] } },
  };
  expect(await server.client.diff(started.id)).toMatchObject({ ...expected, live: true });

  const run = await server.client.cancelRun(started.id);
  expect(await server.client.diff(run.id)).toMatchObject({ ...expected, live: false });
  expect([databasesOf(run), run.summary.rows.deleted]).toEqual([["sandbox.queue.db", "sandbox.tracked.db"], 3]);
  writeFileSync(join(folder, "back.db"), await server.artifact(run, "sandbox.queue.db"));
  expect(column(join(folder, "back.db"), "SELECT id FROM notes")).toEqual([2]);
  expect(JSON.parse(await server.artifact(run, "metadata.json")).databases.cache).toEqual({ baseline_sha256: blob });
});

test("variables name each fork in its format, and templates are filled in", async () => {
  const run = await server.run('cd "$DATA"; ls *.db; echo "$QUEUE $SITE"; echo "$PORT $DATA"', {
    id: "filled",
    database: { blob, file: "pb/data.db", env: "DATA", format: "directory" },
    databases: { logs: { blob, file: "pb/logs.db" }, queue: { blob, env: "QUEUE", format: "file-url" } },
    variables: { SITE: ["PORT", "SANDBOX_ID", "DB_PATH"].map(placeholder).join("|") },
  });
  const [first, second, values, facts] = run.stdout.tail.split("\n");
  const [port, data] = facts.split(" ");
  expect([first, second]).toEqual(["data.db", "logs.db"]);
  expect(values).toBe(`file:${join(data, "../queue/sandbox.db")} ${port}|filled|${data}/data.db`);
});

test("a secret in one database withholds that one, even if it is split over pages", async () => {
  const secret = `key-${crypto.randomUUID().repeat(200)}`;
  const script = `${sql("DELETE FROM notes")}; ${sqlOn("$QUEUE", "UPDATE notes SET body = ?", "$KEY")}`;
  const run = await server.run(script, { ...withQueue(), secrets: { KEY: secret } });
  expect(run.withheld_artifacts).toEqual(["db.diff.json", "report.html", "sandbox.queue.db"]);
  expect(databasesOf(run)).toEqual(["sandbox.db"]);
  const { databases } = await server.client.diff(run.id);
  expect(databases.queue.tables[0].samples[0].after.body.text).toBe("***");
  expect(await filesHolding(server.workspace, secret.slice(0, 40))).toEqual([]);
});

test("a database whose folder became a link is not read, and the others are", async () => {
  const script = `${sql("DELETE FROM notes")}; d=$(dirname "$QUEUE"); mv "$d" "$d-moved"; ln -s "$d-moved" "$d"`;
  const run = await server.run(script, withQueue());
  expect(run.warnings).toEqual([{ code: "database_not_a_file", message: expect.stringMatching(/^Database queue: /) }]);
  expect(databasesOf(run)).toEqual(["sandbox.db"]);
});

test("a killed server's successor saves every database, within the limit for an artifact", async () => {
  const settings = { WORKSPACE: scratch("ws"), MAX_ARTIFACT_BYTES: "64KiB" };
  const first = await startServer(settings);
  const script = `${sql("UPDATE notes SET body = zeroblob(99999)")}; ${sqlOn("$QUEUE", "DELETE FROM notes")}`;
  const started = await first.start(
    `${script}; echo ready; sleep 100`,
    withQueue(await first.upload(makeNotesDatabase())),
  );
  await printed(first, started, "ready");
  await first.stop("SIGKILL");
  await using second = await startServer(settings);
  const run = await second.client.getRun(started.id);
  expect([run.error.code, databasesOf(run)]).toEqual(["interrupted", ["sandbox.queue.db"]]);
  expect(run.warnings.map(({ message }) => message.split(" ")[0])).toEqual(["sandbox.db"]);
});

test.skipIf(lacks(isLinux && probeKernel().lacking.length === 0, "a kernel that can confine runs"))(
  "a confined run can write to other databases, even with no main one",
  async () => {
    await using confined = await startServer({ ISOLATION: "enforce" });
    const { databases } = withQueue(await confined.upload(makeNotesDatabase()));
    const run = await confined.run(sqlOn("$QUEUE", "DELETE FROM notes"), { databases });
    expect([run.state, run.warnings, databasesOf(run)]).toEqual(["completed", [], ["sandbox.queue.db"]]);
  },
);

test("a request that can't be honoured is refused by its field", async () => {
  const cases = [
    [{ databases: { Main: { blob } } }, "/databases/Main"],
    [{ databases: { "a/b": { blob } } }, "/databases/a~1b"],
    [{ databases: { q: { blob }, Q: { blob, file: "other.db" } } }, "/databases/q"],
    [{ databases: { q: {} } }, "/databases/q"],
    [{ databases: { q: { blob: "0".repeat(64) } } }, "/databases/q/blob"],
    [{ databases: { q: { blob, file: "../up.db" } } }, "/databases/q/file"],
    [{ databases: { q: { blob, file: "sandbox.db-wal" } } }, "/databases/q"],
    [{ databases: { q: { blob, env: "DATABASE_URL" } } }, "/databases/q"],
    [{ databases: { q: { blob, env: "SANDBOX_DB_PATH" } } }, "/databases/q/env"],
    [{ variables: { A: placeholder("HOME") } }, "/variables/A"],
    [{ variables: { A: "" }, env: { A: "" } }, "/variables/A"],
    [{ variables: { DATABASE_URL: "" } }, "/variables/DATABASE_URL"],
    [{ variables: { A: placeholder("DB_PATH") }, database: undefined }, "/variables/A"],
  ];
  for (const [fields, path] of cases) {
    const reply = await server.post("/v1/runs", { command: ["true"], database: { blob }, ...fields });
    expect([reply.status, (await reply.json()).errors?.[0].path]).toEqual([422, path]);
  }
});
