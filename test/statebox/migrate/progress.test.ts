// The evidence for migrations that were run by hand.
import { expect, test } from "bun:test";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { runSqlFiles } from "../../../runtime/database/scripts/run.ts";
import { readMigrationFiles } from "../../../runtime/statebox/migrate/files.ts";
import { findProgress } from "../../../runtime/statebox/migrate/progress.ts";
import { replaysOf } from "../../../runtime/statebox/migrate/replays.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { sql } from "../../support/statebox.ts";

const BASELINE = `
CREATE TABLE tasks (id INTEGER PRIMARY KEY, title TEXT, status TEXT DEFAULT 'todo', cost INTEGER);
INSERT INTO tasks (title, cost) VALUES ('a', 10), ('b', 20), ('c', 30);
CREATE TABLE tags (code TEXT PRIMARY KEY, label TEXT);
CREATE TABLE lines (line TEXT); INSERT INTO lines VALUES ('x'), ('x');
CREATE TABLE empty (id INTEGER PRIMARY KEY, cost INTEGER);`;
const NO_RECORD = { applied: [], lost: [], interrupted: [], isDisturbed: true };

/** For each file: y if the fork has had it, n if not, and ? if that is in doubt. */
async function judge(migrations, done) {
  const paths = migrations.map((_, at) => `${at}.sql`);
  const folder = writeFiles(scratch(), Object.fromEntries(paths.map((path, at) => [path, migrations[at]])));
  const [baseline, fork] = [join(folder, "baseline"), join(folder, "fork")];
  sql(baseline, `BEGIN; ${BASELINE} COMMIT`);
  copyFileSync(baseline, fork);
  for (const step of done) sql(fork, typeof step === "number" ? migrations[step] : step);
  let runs = 0;
  const replay = async (source, files) => {
    const copy = join(folder, `copy-${runs++}`);
    copyFileSync(source, copy);
    await runSqlFiles(copy, folder, files);
    return copy;
  };
  const files = readMigrationFiles(folder, { synced: [], own: paths, byTool: false });
  const evidence = { fork: () => fork, replay, replays: replaysOf(baseline, replay), isBookkeeping: () => false };
  const { had, doubts } = await findProgress({ files, record: NO_RECORD, claims: {}, evidence });
  const answer = (file) => (had.includes(file) ? "y" : "n");
  return {
    answers: files.map((file) => (doubts.some((doubt) => doubt.file === file) ? "?" : answer(file))).join(""),
    runs,
  };
}

const OPEN = "UPDATE tasks SET status = 'open';";
const ADD = "ALTER TABLE tasks ADD owner TEXT;";
const FILL = "UPDATE tasks SET owner = 'ada';";
const DOUBLE = "UPDATE tasks SET cost = cost * 2;";
const PLUS_ONE = "UPDATE tasks SET cost = cost + 1;";
const SEED = "INSERT INTO tasks (title) VALUES ('seed');";
const SEEDS = "INSERT INTO tasks (title) VALUES ('first'), ('second');";
const PRUNE = "DELETE FROM tasks WHERE id < 3;";
const RANDOM = "UPDATE tasks SET title = hex(randomblob(8));";
const RANDOM_KEY = "INSERT INTO tags VALUES (hex(randomblob(8)), 'seed');";
const EDIT = "UPDATE tasks SET title = 'edited' WHERE id = 3";
const MINE = "INSERT INTO tasks (title) VALUES ('mine')";
const VIA_TEMPORARY = [
  "CREATE TABLE copy AS SELECT id, cost FROM tasks;",
  "UPDATE tasks SET cost = cost + (SELECT cost FROM copy WHERE id = tasks.id); DROP TABLE copy;",
];

test.each([
  ["an update that ran", [OPEN], [0, EDIT], "y"],
  ["an update that did not", [OPEN], [EDIT], "n"],
  ["an edit like one row of an update", [OPEN], ["UPDATE tasks SET status = 'open' WHERE id = 1"], "?"],
  ["an update with a third value typed over it", [OPEN], [0, "UPDATE tasks SET status = 'done' WHERE id = 1"], "y"],
  ["an update with one row put back", [OPEN], [0, "UPDATE tasks SET status = 'todo' WHERE id = 1"], "?"],
  ["an update with every value typed over", [OPEN], ["UPDATE tasks SET status = 'done'"], "?"],
  ["a new column without its backfill", [ADD + FILL], [ADD], "?"],
  ["one of two schema changes", [`${ADD} CREATE INDEX by_cost ON tasks (cost);`], [ADD], "?"],
  ["a backfill without which a later index was made", [ADD + FILL, "CREATE INDEX i ON tasks (owner);"], [ADD, 1], "?y"],
  ["a column, but not the file that fills it", [ADD, FILL], [0, EDIT], "yn"],
  ["neither a column nor the file that fills it", [ADD, FILL], [EDIT], "nn"],
  ["a column that a later file renamed", [ADD + FILL, "ALTER TABLE tasks RENAME owner TO boss;"], [0, 1], "yy"],
  ["neither that column nor its renaming", [ADD + FILL, "ALTER TABLE tasks RENAME owner TO boss;"], [EDIT], "nn"],
  [
    "a renamed table with a row deleted",
    ["ALTER TABLE tasks RENAME TO jobs;"],
    [0, "DELETE FROM jobs WHERE id = 1"],
    "y",
  ],
  ["an update hidden by a renamed table", [DOUBLE, "ALTER TABLE tasks RENAME TO jobs;"], [1], "ny"],
  ["both of two files on the same cells", [DOUBLE, PLUS_ONE], [0, 1], "yy"],
  ["only the first of them", [DOUBLE, PLUS_ONE], [0], "yn"],
  ["only the second", [DOUBLE, PLUS_ONE], [1], "ny"],
  ["neither", [DOUBLE, PLUS_ONE], [EDIT], "nn"],
  ["a table that one file made and the next dropped", VIA_TEMPORARY, [0, 1], "yy"],
  ["neither of those", VIA_TEMPORARY, [EDIT], "nn"],
  ["a seed under another id", [SEED], [MINE, 0], "y"],
  ["another row under the only seed's id", [SEED], [MINE], "?"],
  ["that row, beside the file's schema change", [ADD + SEED], [ADD, MINE], "?"],
  ["another row under one of two seeds' ids", [SEEDS], [MINE], "n"],
  ["one of two seeds edited", [SEEDS], [0, "UPDATE tasks SET title = 'edited' WHERE id = 5"], "y"],
  ["one of two seeds deleted", [SEEDS], [0, "DELETE FROM tasks WHERE id = 5"], "?"],
  ["two seed files in order", [SEED, SEEDS], [0, 1], "yy"],
  ["only the second seed file", [SEED, SEEDS], [1], "ny"],
  ["an edited seed with its own key", ["INSERT INTO tags VALUES ('a', 'A');"], [0, "UPDATE tags SET label = 'B'"], "y"],
  ["a delete that ran", [PRUNE], [0, EDIT], "y"],
  ["one of its rows deleted by hand", [PRUNE], ["DELETE FROM tasks WHERE id = 1"], "?"],
  ["one deleted and the other edited", [PRUNE], ["DELETE FROM tasks WHERE id = 1; UPDATE tasks SET cost = 1"], "?"],
  ["a third copy of a row without a key", ["INSERT INTO lines VALUES ('x');"], [0], "y"],
  ["no third copy", ["INSERT INTO lines VALUES ('x');"], ["INSERT INTO lines VALUES ('y')"], "n"],
  ["random values", [RANDOM], [0], "y"],
  ["no random values", [RANDOM], [DOUBLE], "n"],
  ["typed values in place of random ones", [RANDOM], ["UPDATE tasks SET title = 'typed by hand'"], "?"],
  ["random values too short to recognise", ["UPDATE tasks SET cost = 1000 + abs(random() % 9000);"], [0], "?"],
  ["a seed under a random key", [RANDOM_KEY], [0], "y"],
  ["no seed under a random key", [RANDOM_KEY], ["INSERT INTO tags VALUES ('mine', 'other')"], "n"],
  ["random values, but not the seed before them", ["INSERT INTO tags VALUES ('a', 'A');", RANDOM], [1], "ny"],
  ["the time", ["UPDATE tasks SET title = datetime('now');"], ["UPDATE tasks SET title = '2020-01-01 00:00:00'"], "y"],
  [
    "a file that touches only rows inserted by hand",
    ["UPDATE empty SET cost = cost * 2;"],
    ["INSERT INTO empty VALUES (1, 4)"],
    "?",
  ],
  ["a file that touches no row at all", ["UPDATE empty SET cost = cost * 2;", OPEN], [1], "yy"],
  [
    "an index that the next file dropped",
    ["CREATE INDEX i ON tasks (cost);", `DROP INDEX IF EXISTS i; ${OPEN}`],
    [0, 1],
    "yy",
  ],
  [
    "an edited update, in a table that has random keys",
    ["INSERT INTO tags VALUES ('a', 'A'), ('b', 'B');", "UPDATE tags SET label = label || '!';", RANDOM_KEY],
    [0, 1, 2, "UPDATE tags SET label = 'edited' WHERE code = 'a'"],
    "yyy",
  ],
  ["a file that can't run", ["UPDATE nothing SET a = 1;"], [EDIT], "n"],
])("%s", async (_, migrations, done, expected) => {
  expect((await judge(migrations, done)).answers).toBe(expected);
});

test("files are run no more often than the question needs", async () => {
  expect(await judge([DOUBLE, RANDOM], [])).toEqual({ answers: "nn", runs: 0 });
  expect(await judge([DOUBLE], [EDIT])).toEqual({ answers: "n", runs: 1 });
  expect(await judge([RANDOM], [0])).toEqual({ answers: "y", runs: 2 });
});
