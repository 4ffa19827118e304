// SQL files land in one transaction, whatever the app does meanwhile.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { otherProcess, series } from "../../../database/support.ts";
import { ADD_AGE, column, columnsOf, makeApp, onTerminal, sql } from "../../../support/statebox.ts";
import { copyDatabase } from "../../../system/faults/statebox/project.ts";
import { busyApp, snapshotFile } from "../support.ts";

const REBUILD = `CREATE TABLE new_t (id INTEGER PRIMARY KEY, v, n INTEGER NOT NULL DEFAULT 0);
  INSERT INTO new_t (id, v) SELECT id, v FROM t; DROP TABLE t; ALTER TABLE new_t RENAME TO t;`;
const NOTE = "CREATE TABLE seen (rows); INSERT INTO seen SELECT count(*) FROM t;";
const SCRIPTS = {
  "a pragma first": `PRAGMA foreign_keys=OFF; ${REBUILD} ${NOTE} PRAGMA foreign_keys=ON;`,
  "several transactions": `BEGIN; ${NOTE} COMMIT; PRAGMA foreign_keys=ON; ${REBUILD} VACUUM;`,
};

test.each(["wal", "delete"].flatMap((mode) => Object.keys(SCRIPTS).map((kind) => [kind, mode])))(
  "a rebuild with %s loses no insert of a running app, and its snapshot is exact (%s)",
  async (kind, mode) => {
    const rows = `PRAGMA journal_mode = ${mode}; CREATE TABLE t (id INTEGER PRIMARY KEY, v);
      INSERT INTO t SELECT -i, zeroblob(100) FROM ${series(20_000)}`;
    const app = makeApp({ rows });
    await app.sandbox("foo", SCRIPTS[kind]);
    await using writer = await busyApp(app.db, "t");
    const { snapshot, warnings } = await app.json("promote", "foo", "--yes");
    const acknowledged = await writer.stop();
    expect([column(app.db, "SELECT count(*) FROM t WHERE id > 0"), warnings]).toEqual([[acknowledged], []]);
    expect(columnsOf(app.db, "t")).toEqual(["id", "v", "n"]);
    const before = copyDatabase(await snapshotFile(app, snapshot));
    expect(column(before, "SELECT count(*) FROM t")).toEqual(column(app.db, "SELECT rows FROM seen"));
    expect(column(app.db, "PRAGMA journal_mode")).toEqual([mode]);
    expect(existsSync(join(app.root, ".statebox/landing/promote"))).toBe(false);
  },
);

test.each([
  ["in place", ""],
  ["on a copy", "VACUUM;"],
])("a value that comes after the rehearsal is judged before the commit (%s)", async (_, more) => {
  const app = makeApp({ rows: "CREATE TABLE t (id INTEGER PRIMARY KEY, note); INSERT INTO t VALUES (1, NULL)" });
  await app.sandbox("foo", `ALTER TABLE t DROP COLUMN note; ${more}`);
  const session = onTerminal(app, "promote", "foo");
  await session.answer("Promote foo into main?");
  sql(app.db, "UPDATE t SET note = 'precious'");
  const before = app.state();
  await session.answer("Promote foo into main?", "y");
  await session.answer("--accept-loss t.note");
  expect([await session.exited, app.state(), await app.problems()]).toEqual([3, before, []]);
  expect((await app.json("snapshot", "list")).filter(({ name }) => name)).toEqual([]);
});

test("a migration that depends on the clock is judged by what it really deletes", async () => {
  const app = makeApp({ rows: "CREATE TABLE t (id INTEGER PRIMARY KEY, expires)" });
  await app.sandbox("foo", "DELETE FROM t WHERE expires < unixepoch() + (SELECT count(*) - 1 FROM t) * 1e9;");
  sql(app.db, "INSERT INTO t VALUES (1, unixepoch() + 1e6)");
  const session = onTerminal(app, "promote", "foo");
  await session.answer("Promote foo into main?");
  sql(app.db, "INSERT INTO t VALUES (2, 1e12)");
  await session.answer("Promote foo into main?", "y");
  await session.answer("loses 1 row");
  expect([await session.exited, column(app.db, "SELECT id FROM t")]).toEqual([3, [1, 2]]);
});

test("a failure in the last of several transactions leaves nothing of the first", async () => {
  const app = makeApp();
  const files = { "migrations/002.sql": `${ADD_AGE} VACUUM;`, "migrations/003.sql": "SELECT missing FROM users;" };
  await app.sandbox("foo", undefined, files);
  expect(await app.refused("migration_failed", "promote", "foo", "--yes", "--no-rehearse")).toContain(
    "003.sql, line 1",
  );
});

test("a script that attaches the real database can't write to it in a rehearsal", async () => {
  const app = makeApp();
  await app.sandbox("foo", undefined, { "migrations/002.sql": `ATTACH '${app.db}' AS real; DELETE FROM real.posts;` });
  await app.refused("real_database_reached", "promote", "foo", "--dry-run");
});

test("a migration can turn WAL mode on and off, and says so where the app prevents that", async () => {
  const app = makeApp();
  const modeAfter = async (name, mode) => {
    await app.sandbox(name, `PRAGMA journal_mode = ${mode};`);
    const { warnings } = await app.json("promote", name, "--yes");
    return [
      ...column(app.db, "PRAGMA journal_mode"),
      ...warnings.map(({ code }) => code).filter((code) => code.startsWith("journal")),
    ];
  };
  expect(await modeAfter("a", "WAL")).toEqual(["wal"]);
  {
    await using _app = await otherProcess(app.db, `db.run("SELECT * FROM users")`);
    expect(await modeAfter("b", "DELETE")).toEqual(["wal", "journal_mode_kept"]);
  }
  expect(await modeAfter("c", "DELETE")).toEqual(["delete"]);
});

test.each([
  ["before", "commit", "FAIL"],
  ["after", "record", "ABORT"],
])(
  "stopped just %s its commit, a migration of rows alone runs once, whatever was written since",
  async (_, step, how) => {
    const app = makeApp({ rows: "CREATE TABLE t (id INTEGER PRIMARY KEY, n); INSERT INTO t VALUES (1, 1)" });
    await app.sandbox("foo", "UPDATE t SET n = n * 10 WHERE id = 1;");
    const ledger = join(app.root, ".statebox/ledger.db");
    sql(
      ledger,
      `CREATE TRIGGER stop AFTER UPDATE ON promotions WHEN NEW.step = '${step}' BEGIN SELECT RAISE(${how}, 'stop'); END`,
    );
    expect((await app.run("promote", "foo", "--yes")).code).toBe(1);
    sql(ledger, "DROP TRIGGER stop");
    sql(app.db, "INSERT INTO t VALUES (2, 2)");
    await app.json("promote", "foo", "--yes");
    expect(column(app.db, "SELECT n FROM t")).toEqual([10, 2]);
  },
);
