// Plays one case through the real statebox command, and holds each outcome against the model.
import { basename } from "node:path";
import { git } from "../../../../support/programs.ts";
import { writeFiles } from "../../../../support/scratch.ts";
import { expectationsOf, withSettledValues } from "./expectations.ts";
import { differences } from "./model.ts";
import { runTool } from "./tool.ts";
import { runOn } from "./workbench.ts";

function check(what, problems) {
  if (problems.length > 0) throw new Error(`${what}:\n  ${problems.join("\n  ")}`);
}

const unless = (holds, problem) => (holds ? [] : [problem]);

function expectSuccess(command, { status, error }) {
  check(`${command} did not succeed`, unless(status === 0, `exit ${status}, ${error}`));
}

/** `forfeited` is a table whose later writes the user agreed to lose. */
function expectState(bench, what, expected, { journalMode }, forfeited = undefined) {
  const state = bench.state();
  const writes = bench.acknowledged();
  const lost = writes.filter(([table, ref]) => table !== forfeited && !state.tables[table]?.[ref]);
  check(what, [
    ...differences(expected, state),
    ...state.problems,
    ...lost.map(([table, ref]) => (table === "failed" ? `the app's write failed: ${ref}` : `${table} lost ${ref}`)),
    ...unless(state.journalMode === journalMode, `the journal mode is ${state.journalMode}`),
    ...unless(Bun.deepEquals(state.files, expected.files), `the checkout has ${state.files}`),
    ...unless(!expected.head || state.head === expected.head, "the branch moved"),
  ]);
  return state;
}

/** The true answers, for the files that a refusal asks about. */
function answersTo({ message }, example, hasRun) {
  const asked = example.migrations.filter(({ file }) => message.includes(file));
  return asked.flatMap((migration) => [hasRun(migration) ? "--ran" : "--not-ran", migration.file]);
}

async function prepare(bench, example, expected, count) {
  const { journalMode, byTool, schema, synced, real, sandbox, pending } = example;
  bench.reset(example);
  const history = byTool ? "CREATE TABLE knex_migrations (name TEXT PRIMARY KEY);" : "";
  // Without statebox, a user runs a migration with the project's tool, or else with any SQLite client.
  const runByHand = (database, folder, step) =>
    byTool && step.file ? runTool(database, folder) : runOn(database, step);
  runOn(
    bench.database,
    { sql: `PRAGMA journal_mode = ${journalMode}` },
    { sql: `BEGIN; ${schema} ${history} COMMIT;` },
  );
  const created = await bench.run(["create", "--name", "s"]);
  expectSuccess("create", created);
  const { db_path, worktree_path } = created.json;
  if (synced) writeFiles(bench.root, { [synced.file]: synced.sql });
  for (const step of real) runByHand(bench.database, bench.root, step);
  if (synced) {
    git(bench.root, "add", synced.file);
    git(bench.root, "commit", "-qm", "A migration from elsewhere");
    expectSuccess("sync", await bench.run(["sync", "s"]));
  }
  const ran = [];
  for (const [at, step] of sandbox.entries()) {
    if (step.file) writeFiles(worktree_path, { [step.file]: step.sql });
    if (step.by !== "migrate") runByHand(db_path, worktree_path, step);
    if (step.by === "hand" && !byTool) ran.push(step.file);
    if (step.by !== "migrate" || sandbox[at + 1]?.by === "migrate") continue;
    let migrated = await bench.run(["migrate", "s"]);
    for (let round = 0; migrated.error === "migration_unclear" && expected.mayAsk && round < 4; round++) {
      count("migrate: asked");
      const answers = answersTo(migrated.json.error, example, ({ file }) => ran.includes(file));
      migrated = await bench.run(["migrate", "s", ...answers]);
    }
    expectSuccess("migrate", migrated);
    const due = sandbox.slice(0, at + 1).flatMap(({ file }) => (file && !ran.includes(file) ? file : []));
    check(
      "migrate",
      unless(Bun.deepEquals(migrated.json.applied, due), `it ran [${migrated.json.applied}], not [${due}]`),
    );
    ran.push(...due);
    count("migrate: done");
  }
  for (const { file, sql } of pending) writeFiles(worktree_path, { [file]: sql });
}

/** Promotes, and answers each fair refusal as a user would. Undefined if one can't be answered. */
async function promote(bench, example, expected, before, count) {
  const { data, writerTables, allowsLoss, winner, pending } = example;
  const { conflicts, loses, drifts, mayAsk, mayConflict } = expected;
  const name = data ? "promote --data" : "promote";
  const flags = [...(data ? ["--data"] : []), ...(loses && allowsLoss ? ["--allow-data-loss"] : [])];
  for (;;) {
    const outcome = await bench.run(["promote", "s", "--yes", ...flags], writerTables);
    const { status, error, json } = outcome;
    const isLossRefused = loses && !flags.includes("--allow-data-loss");
    const hasConflict = conflicts.length > 0 && !flags.includes("--on-conflict");
    if (status === 0) {
      check(name, unless(!isLossRefused, "it lost data unasked"));
      check(name, unless(!hasConflict, `it passed over conflicts: ${conflicts}`));
      return { name, report: json };
    }
    const isFair = {
      data_loss: isLossRefused,
      schema_drift: drifts && !flags.includes("--allow-drift"),
      migration_unclear: data && mayAsk && flags.length < 16,
      row_conflict: data && (hasConflict || mayConflict),
    }[error];
    check(name, unless(status === 3 && isFair, `a safe case ended with exit ${status}, ${error}`));
    expectState(bench, `${name} was refused, but changed something`, before, example);
    const isCautious = error === "row_conflict" && !hasConflict;
    count(`${name}: refused${isCautious ? " out of caution" : ""}, ${error}`);
    if (error === "data_loss") flags.push("--allow-data-loss");
    else if (error === "schema_drift") flags.push("--allow-drift");
    else if (error === "migration_unclear")
      flags.push(...answersTo(json.error, example, (one) => !pending.includes(one)));
    else if (hasConflict && !mayConflict && conflicts.every((kind) => kind === "cell"))
      flags.push("--on-conflict", winner);
    else return undefined;
  }
}

async function undo(bench, example, expected, { before, after }, count) {
  const { writerGoesOn, laterWrite } = example.undo;
  const undone = { ...structuredClone(before), head: undefined };
  const promoted = structuredClone(after);
  if (laterWrite) {
    runOn(bench.database, { sql: "INSERT INTO tags VALUES ('later', 'later', 'Later')" });
    for (const { tables } of [undone, promoted]) tables.tags.later = { code: "later", ref: "later", label: "Later" };
  }
  const touched = (table) =>
    expected.own.some((migration) => migration.table === table) ||
    (table === "tags" && !Bun.deepEquals(before.tables.tags, after.tables.tags));
  const eventsAtRisk = touched("events") && example.writerTables.includes("events");
  const tagsAtRisk = touched("tags") && laterWrite;
  const writerTables = writerGoesOn ? example.writerTables : undefined;
  const outcome = await bench.run(["undo", "s", "--yes"], writerTables);
  if (outcome.error !== "data_loss" || !(eventsAtRisk || tagsAtRisk)) {
    expectSuccess("undo", outcome);
    expectState(bench, "undo gave a wrong result", undone, example);
    return count("undo: done");
  }
  check("undo", unless(outcome.status === 3, `a refusal has exit ${outcome.status}`));
  expectState(bench, "undo was refused, but changed something", promoted, example);
  count("undo: refused, data_loss");
  expectSuccess("undo --allow-data-loss", await bench.run(["undo", "s", "--yes", "--allow-data-loss"], writerTables));
  if (tagsAtRisk && !bench.state().tables.tags.later) delete undone.tables.tags.later;
  expectState(
    bench,
    "undo --allow-data-loss gave a wrong result",
    undone,
    example,
    eventsAtRisk ? "events" : undefined,
  );
  count("undo --allow-data-loss: done");
}

/** Throws at the first outcome that the model does not allow. `count` is told of each that it does. */
export async function play(bench, example, count) {
  const expected = expectationsOf(example);
  await prepare(bench, example, expected, count);
  const before = bench.state();
  const promoted = await promote(bench, example, expected, before, count);
  if (promoted) {
    const { name, report } = promoted;
    const files = ["001_start.sql", ...example.migrations.map(({ file }) => basename(file))];
    const result = { ...withSettledValues(expected.result, before), files };
    const after = expectState(bench, `${name} gave a wrong result`, result, example);
    const { rows_not_promoted: left, rows_not_promoted_exact: isExact } = report;
    const rowsLeft = example.data ? 0 : expected.rowsLeft;
    check(name, unless(isExact || expected.mayAsk || expected.mayBeUnsure, "its count of rows is not exact"));
    check(
      name,
      unless(!isExact || rowsLeft === undefined || left === rowsLeft, `it left ${rowsLeft} rows, and said ${left}`),
    );
    count(`${name}: done`);
    if (example.undo) await undo(bench, example, expected, { before, after }, count);
  }
  count("writes of the app, all kept", bench.acknowledged().length);
}
