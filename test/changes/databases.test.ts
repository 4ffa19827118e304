// A sandbox with several databases, from the comparison to each way of showing it.
import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readFrozenChanges, toDiff } from "../../runtime/changes/artifacts.ts";
import { finalizeSandbox } from "../../runtime/changes/finalize.ts";
import { isEmpty } from "../../runtime/changes/report/text.ts";
import { renderDiff } from "../../runtime/cli/terminal/diff.ts";
import { databaseNameProblem } from "../../runtime/protocol/databases.ts";
import { scratch } from "../support/scratch.ts";

function forked(sql = "") {
  const folder = scratch();
  const [baseline, fork] = [join(folder, "baseline.db"), join(folder, "fork.db")];
  const run = (path, text) => {
    using database = new Database(path);
    database.run(text);
  };
  run(baseline, "CREATE TABLE jobs (id INTEGER PRIMARY KEY); INSERT INTO jobs VALUES (1), (2)");
  copyFileSync(baseline, fork);
  if (sql) run(fork, sql);
  return { baseline, fork };
}

async function finalized(database, databases) {
  const [worktree, folder] = [scratch(), scratch()];
  execFileSync("git", ["init", "-q", worktree]);
  const checkout = { worktree, gitDir: join(worktree, ".git") };
  const outcome = { id: "one", state: "completed", command: null, exit_code: 0, base_commit: null };
  const site = { checkout, baseCommit: null, exclude: [], samples: 0, database, databases };
  const { changes } = await finalizeSandbox(site, { head: null, folder, outcome });
  const diff = toDiff(readFrozenChanges(folder), { id: "one", state: "completed", live: false });
  return { changes, diff, artifact: (name) => readFileSync(join(folder, name), "utf8") };
}

test("a change to another database alone is in every artifact, under its name", async () => {
  const queue = forked("DELETE FROM jobs WHERE id = 1; CREATE TABLE locks (name)");
  const { changes, diff, artifact } = await finalized(forked(), { queue, constructor: forked() });
  const jobs = { name: "jobs", rows_before: 2, rows_after: 1, inserted: 0, updated: 0, deleted: 1, samples: [] };
  const lost = {
    kind: "rows_deleted",
    table: "jobs",
    count: 1,
    message: "table jobs loses 1 row: 2 → 1",
    certain: true,
  };
  expect([diff.schema, diff.tables, diff.databases.constructor]).toEqual([
    [],
    [],
    { schema: [], tables: [], renames: [], losses: [] },
  ]);
  expect(diff.databases.queue).toMatchObject({ schema: [{ name: "locks", change: "created" }], tables: [jobs] });
  expect([isEmpty(diff), changes.databaseUnchanged, changes.databaseCompared]).toEqual([false, false, true]);
  expect(JSON.parse(artifact("db.diff.json")).databases.queue).toEqual({ tables: [jobs], renames: [], losses: [lost] });
  expect(JSON.parse(artifact("summary.json"))).toMatchObject({ schema: { created: 1 }, rows: { deleted: 1 } });
  expect(artifact("schema.diff")).toStartWith("--- a/schema.queue.sql\n+++ b/schema.queue.sql\n");
  expect(artifact("report.html")).toContain('<section id="rows"><h2>Rows of queue</h2>');
  for (const stat of [true, false]) {
    const text = renderDiff({ diff, patch: "" }, { stat, stream: { isTTY: false } });
    expect(text.match(/^(Schema|Rows) of \w+/gm)).toEqual(["Schema of queue", "Rows of queue"]);
    expect(text).toContain("warning: Database queue: Table jobs lost 1 of its 2 rows.");
  }
});

test("one database that can't be compared is named, and the sandbox does not count as unchanged", async () => {
  const cache = forked();
  expect((await finalized(forked(), { cache })).changes.databaseUnchanged).toBe(true);
  rmSync(cache.fork);
  const { changes, diff } = await finalized(forked(), { cache });
  expect([changes.databaseUnchanged, changes.databaseCompared]).toEqual([false, false]);
  const message = "Database cache: The database was deleted, so it could not be compared.";
  expect(diff.warnings).toEqual([{ code: "database_missing", message }]);
});

test("with one database, no artifact mentions others", async () => {
  const { diff, artifact } = await finalized(forked("DELETE FROM jobs"), {});
  expect(Object.keys(diff)).toEqual(["id", "state", "live", "files", "schema", "tables", "renames", "losses"]);
  expect(Object.keys(JSON.parse(artifact("db.diff.json")))).toEqual(["version", "tables", "renames", "losses"]);
  expect(artifact("report.html")).toContain("<h2>Rows</h2>");
});

test("a database's name is safe as a file name on any file system", () => {
  const names = ["queue", "Main", "a.b", "1st", "cache", "Cache", "x".repeat(33)];
  expect(names.filter((name) => !databaseNameProblem(name, names))).toEqual(["queue"]);
});
