import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { copyFileSync, existsSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { exec, statebox } from "../../support/programs.ts";
import { eventually, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, appAt, column, columnsOf, makeApp, SCHEMA, sql } from "../../support/statebox.ts";

const SHOUT = "UPDATE users SET name = name || '!';";
const SEED = "INSERT INTO posts (title) VALUES ('seed');";
const [SECOND, THIRD] = ["migrations/002.sql", "migrations/003.sql"];

async function withFiles(files, options = {}) {
  const app = makeApp(options);
  const { db_path: fork, worktree_path: worktree } = await app.sandbox("foo", undefined, files);
  const migrate = (...flags) => app.json("migrate", "foo", ...flags);
  const failure = async (...flags) => {
    const { code, stdout } = await app.run("migrate", "foo", "--json", ...flags);
    return { status: code, ...JSON.parse(stdout).error };
  };
  return { app, fork, worktree, migrate, failure, names: () => column(fork, "SELECT name FROM users") };
}

test.each(["wal", "delete"])("each file runs once, from inside the sandbox, beside a dev server (%s)", async (mode) => {
  const rows = `PRAGMA journal_mode = ${mode}; ${SCHEMA} INSERT INTO users (name) VALUES ('Ada');`;
  const twoWay = `-- +goose Up\n${SHOUT}\n-- +goose Down\nDROP TABLE users;`;
  const { app, fork, worktree, migrate } = await withFiles({ [SECOND]: ADD_AGE, [THIRD]: twoWay }, { rows });
  const before = app.state();
  using server = new Database(fork);
  const name = server.query("SELECT name FROM users");
  expect(name.values()).toEqual([["Ada"]]);
  const { stdout } = await exec([statebox, "migrate"], { cwd: worktree, env: app.env });
  expect(stdout).toBe(`Ran 2 migrations on the database of foo:\n  ${SECOND}\n  ${THIRD}\n`);
  server.run("UPDATE users SET age = 3");
  expect(await migrate()).toMatchObject({
    id: "foo",
    applied: [],
    recognised: [],
    migration_command: null,
    warnings: [],
  });
  expect([name.values(), app.state()]).toEqual([[["Ada!"]], before]);
  expect((await app.json("diff", "foo")).schema.map((change) => change.name)).toEqual(["users"]);
});

test("the record tells a seed that was deleted by hand from one that has not run", async () => {
  const { app, fork, migrate, failure } = await withFiles({ [SECOND]: SEED });
  await migrate();
  sql(fork, "DELETE FROM posts WHERE title = 'seed'");
  expect(await migrate()).toMatchObject({ applied: [] });
  expect(await failure("--not-ran", SECOND)).toMatchObject({ status: 3, code: "migration_claim_contradicted" });
  expect(await app.json("promote", "foo", "--dry-run")).toMatchObject({ rows_not_promoted: 1 });
  await app.json("promote", "foo", "--yes", "--data");
  expect(column(app.db, "SELECT title FROM posts")).toEqual(["one", "two", "three"]);
});

test("a file that was run by hand is recorded, and half of one is a question", async () => {
  const { fork, migrate, failure, names } = await withFiles({ [SECOND]: ADD_AGE, [THIRD]: SHOUT });
  sql(fork, `${ADD_AGE} UPDATE users SET name = 'Ada!' WHERE id = 1`);
  expect(await failure()).toMatchObject({ status: 3, code: "migration_unclear", hint: expect.stringContaining(THIRD) });
  for (const flags of [
    ["--ran", "001_start.sql"],
    ["--ran", THIRD, "--not-ran", "./003.sql"],
  ]) {
    expect(await failure(...flags)).toMatchObject({ status: 2, code: "migration_claim_invalid" });
  }
  expect(await migrate("--ran", "003.sql")).toMatchObject({ applied: [], recognised: [SECOND, THIRD] });
  expect([await migrate(), names()]).toMatchObject([{ applied: [], recognised: [] }, ["Ada!", "Bo"]]);
});

test("an edit after the run is noticed, but not a comment, a BOM, line endings or a new name", async () => {
  const { app, worktree, migrate, failure, names } = await withFiles({ [SECOND]: SHOUT });
  await migrate();
  writeFiles(worktree, { [SECOND]: `\ufeff-- Louder\r\n${SHOUT.replace(" SET", "\r\n  SET")}\r\n` });
  renameSync(join(worktree, SECOND), join(worktree, THIRD));
  expect(await migrate()).toMatchObject({ applied: [], warnings: [] });
  writeFiles(worktree, { [THIRD]: SHOUT.replace("!", "?") });
  expect(await failure()).toMatchObject({ status: 3, code: "migration_changed" });
  await app.refused("migration_changed", "promote", "foo", "--yes", "--data");
  await migrate("--not-ran", THIRD);
  rmSync(join(worktree, THIRD));
  expect([await migrate(), names()]).toMatchObject([{ warnings: [{ code: "migration_removed" }] }, ["Ada!?", "Bo!?"]]);
});

test("a fork that was replaced or restored is noticed", async () => {
  const { app, fork, migrate, failure, names } = await withFiles({ [SECOND]: SHOUT });
  await migrate();
  copyFileSync(app.db, fork);
  expect(await migrate()).toMatchObject({ applied: [SECOND], warnings: [{ code: "fork_replaced" }] });
  const { backup, DatabaseSync } = await import("node:sqlite");
  using real = new DatabaseSync(app.db);
  await backup(real, fork);
  expect(await failure()).toMatchObject({ code: "migration_unclear" });
  await migrate("--not-ran", SECOND);
  expect(names()).toEqual(["Ada!", "Bo!"]);
});

test("a failure keeps the earlier files, and nothing of its own", async () => {
  const { fork, worktree, migrate, failure } = await withFiles({
    [SECOND]: SHOUT,
    [THIRD]: `${ADD_AGE}\nSELECT nope;`,
  });
  const { status, message } = await failure();
  expect([status, columnsOf(fork, "users")]).toEqual([1, ["id", "name", "email"]]);
  expect(message).toMatch(/003.sql, line 2: no such column: nope.*\n.*recorded: migrations\/002.sql/);
  writeFiles(worktree, { [THIRD]: ADD_AGE });
  expect(await migrate()).toMatchObject({ applied: [THIRD] });
});

test.each([
  ["one transaction", ""],
  ["several", "VACUUM;"],
])("a stop between running and recording does not run a file of %s twice", async (_, rest) => {
  const { app, migrate, failure, names } = await withFiles({ [SECOND]: SHOUT + rest });
  const ledger = join(app.root, ".statebox/ledger.db");
  sql(ledger, "CREATE TRIGGER stop BEFORE UPDATE ON applied_migrations BEGIN SELECT RAISE(ABORT, 'stop'); END");
  expect(await failure("--not-ran", SECOND)).toMatchObject({ status: 1 });
  sql(ledger, "DROP TRIGGER stop");
  expect(await failure("--not-ran", SECOND)).toMatchObject({ code: "migration_claim_contradicted" });
  expect([await migrate(), names()]).toMatchObject([{ applied: [] }, ["Ada!", "Bo!"]]);
});

test("a kill in the middle of a file leaves it not run, and not recorded", async () => {
  const slow = `${SHOUT} WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e9) SELECT max(i) FROM n;`;
  const { app, fork, worktree, migrate, names } = await withFiles({ [SECOND]: slow });
  const child = app.start(["migrate", "foo"]);
  await eventually(() => existsSync(`${fork}-journal`));
  child.kill("SIGKILL");
  await child.exited;
  writeFiles(worktree, { [SECOND]: SHOUT });
  expect([await migrate(), names()]).toMatchObject([{ applied: [SECOND], warnings: [] }, ["Ada!", "Bo!"]]);
});

test("migrations that came with a sync run first, also in a sandbox that did not record its start", async () => {
  const { app, fork, migrate } = await withFiles({ [SECOND]: "UPDATE users SET age = 7;" });
  app.commit({ [THIRD]: ADD_AGE });
  expect((await app.run("sync", "foo")).stdout).toContain("statebox migrate foo");
  sql(join(app.root, ".statebox/ledger.db"), "UPDATE sandboxes SET baseline_commit = NULL");
  expect(await migrate()).toMatchObject({ applied: [THIRD, SECOND] });
  expect(column(fork, "SELECT age FROM users")).toEqual([7, 7]);
});

test("a link in the fork's place is not followed to the real database", async () => {
  const { app, fork } = await withFiles({ [SECOND]: SHOUT });
  rmSync(fork);
  symlinkSync(app.db, fork);
  await app.refused("database_missing", "migrate", "foo");
});

const TOOL = `import { Database } from "bun:sqlite"; import { readdirSync, readFileSync } from "node:fs";
const db = new Database(process.env.SANDBOX_DB_PATH);
db.run("CREATE TABLE IF NOT EXISTS knex_migrations (name TEXT PRIMARY KEY)");
for (const name of readdirSync("migrations").sort().slice(1).filter((name) => !name.includes("skipped")))
  if (db.run("INSERT OR IGNORE INTO knex_migrations VALUES (?)", [name]).changes)
    db.run(readFileSync("migrations/" + name, "utf8"));`;
const WITH_TOOL = { files: { "tool.ts": TOOL }, config: "migrations:\n  apply: bun tool.ts\n" };

test("a tool is run in the sandbox, and what it skips or can't skip is an error", async () => {
  const { worktree, migrate, failure, names } = await withFiles({ [SECOND]: SHOUT }, WITH_TOOL);
  expect(await failure("--ran", SECOND)).toMatchObject({ status: 2, code: "migration_claim_invalid" });
  expect(await migrate()).toMatchObject({ applied: [SECOND], migration_command: "bun tool.ts" });
  writeFiles(worktree, { "migrations/003_skipped.sql": SEED });
  expect(await failure()).toMatchObject({ status: 1, code: "migration_not_run" });
  writeFiles(worktree, { [SECOND]: SEED });
  expect([await failure(), names()]).toMatchObject([{ code: "migration_changed" }, ["Ada!", "Bo!"]]);
});

test("--not-ran is refused until the tool's own history lacks the file too", async () => {
  const { app, fork, worktree, migrate, names } = await withFiles({ [SECOND]: SHOUT }, WITH_TOOL);
  await migrate();
  writeFiles(worktree, { [SECOND]: SHOUT.replace("!", "?") });
  sql(fork, "UPDATE users SET name = rtrim(name, '!')");
  // The tool would pass over the file, and the merge would then take its changes back as if by hand.
  await app.refused("migration_claim_contradicted", "promote", "foo", "--yes", "--data", "--not-ran", SECOND);
  await app.refused("migration_claim_contradicted", "migrate", "foo", "--not-ran", SECOND);
  sql(fork, "DELETE FROM knex_migrations");
  expect([await migrate("--not-ran", SECOND), names()]).toMatchObject([{ applied: [SECOND] }, ["Ada?", "Bo?"]]);
});

test("random values of a file that the tool rolled back and ran again are no edits by hand", async () => {
  const { app, fork, migrate } = await withFiles(
    { [SECOND]: "UPDATE users SET name = hex(randomblob(8));" },
    WITH_TOOL,
  );
  await migrate();
  sql(fork, "DELETE FROM knex_migrations");
  await migrate("--not-ran", SECOND);
  expect(await app.json("promote", "foo", "--dry-run")).toMatchObject({ rows_not_promoted: 0 });
});

test("a script that attaches the real database is stopped", async () => {
  const { app, worktree } = await withFiles({});
  writeFiles(worktree, { [SECOND]: `ATTACH '${app.db}' AS real; DELETE FROM real.posts;` });
  for (const guarded of [app, appAt(app.root, { ...app.env, STATEBOX_GUARD: "lock" })]) {
    const stderr = await guarded.refused("real_database_reached", "migrate", "foo", "--not-ran", SECOND);
    expect(stderr).toEndWith("as in ATTACH.\nhint: Take the real database's path out of the migration.\n");
  }
});

test("a tool that goes for the real database is stopped", async () => {
  const { app, worktree } = await withFiles({ [SECOND]: SHOUT }, WITH_TOOL);
  writeFiles(worktree, { "tool.ts": TOOL.replace("process.env.SANDBOX_DB_PATH", JSON.stringify(app.db)) });
  await app.refused("real_database_reached", "migrate", "foo");
});
