import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { wasCommitted } from "../../../runtime/database/live/commit-mark.ts";
import { prepareWrite } from "../../../runtime/database/live/write.ts";
import { scratch } from "../../support/scratch.ts";
import { create, otherProcess, rows, run, series } from "../support.ts";

const WAYS = ["WAL", "DELETE"].flatMap((mode) => ["in_place", "on_copy"].map((method) => [mode, method]));
const files = (folder = scratch()) => ({ before: join(folder, "before"), after: join(folder, "after") });
const value = (path, query) => rows(path, query)[0][0];

test.each(WAYS)(
  "beside a busy app, the copies are exactly the states around the write (%s, %s)",
  async (mode, method) => {
    const path = create(
      `PRAGMA journal_mode = ${mode}; CREATE TABLE app (n, filler); CREATE TABLE ours (seen, filler)`,
    );
    const insert = `db.run("INSERT INTO app VALUES (?, zeroblob(500))", [i]); Bun.sleepSync(i % 3)`;
    await using app = await otherProcess(path, `db.run("PRAGMA wal_autocheckpoint = 3")`, insert);
    for (let round = 1; round <= (method === "in_place" ? 12 : 3); round++) {
      await using write = await prepareWrite(path, files())(method);
      // Every other transaction is larger than SQLite's cache, and so reaches the file before its commit.
      const size = round % 2 === 0 ? 3_000_000 : 10;
      write.connection().exec(`DELETE FROM ours; INSERT INTO ours SELECT count(*), randomblob(${size}) FROM app`);
      write.seal();
      await write.commit();
      const seen = value(write.after, "SELECT seen FROM ours");
      for (const copy of [write.before, write.after]) {
        expect(value(copy, "SELECT count(*) FROM app")).toBe(seen);
        expect(value(copy, "PRAGMA integrity_check")).toBe("ok");
      }
      expect(value(write.after, "SELECT length(filler) FROM ours")).toBe(size);
    }
    await app.kill();
    expect(value(path, "SELECT count(*) = max(n) + 1 FROM app")).toBe(1);
    expect(rows(path, "SELECT * FROM pragma_integrity_check, pragma_journal_mode")).toEqual([
      ["ok", mode.toLowerCase()],
    ]);
  },
);

test.each(WAYS)("the mark tells whether a write committed, whatever rows came since (%s, %s)", async (mode, method) => {
  const path = create(`PRAGMA journal_mode = ${mode}; CREATE TABLE t AS SELECT * FROM ${series(3)}`);
  for (const commits of [false, true]) {
    let mark;
    {
      await using write = await prepareWrite(path, files())(method);
      write.connection().exec("UPDATE t SET i = i + 1");
      mark = write.seal();
      if (commits) await write.commit();
    }
    expect(value(path, "SELECT min(i) FROM t")).toBe(commits ? 2 : 1);
    run(path, `INSERT INTO t VALUES (9); ${method === "in_place" ? "VACUUM" : ""}`);
    expect(wasCommitted(path, mark)).toBe(commits);
    expect(wasCommitted(create("PRAGMA user_version = 1"), mark)).toBeUndefined();
  }
});

test.each(WAYS)("the app's own schema change is not taken for the commit (%s, %s)", async (mode, method) => {
  const path = create(`PRAGMA journal_mode = ${mode}; CREATE TABLE t (a)`);
  let mark;
  {
    await using write = await prepareWrite(path, files())(method);
    write.connection().exec("ALTER TABLE t ADD b");
    mark = write.seal();
  }
  run(path, "CREATE INDEX i ON t (a)");
  expect(wasCommitted(path, mark)).toBe(false);
});

test.each(["in_place", "on_copy"])("a missing database is made only by a commit (%s)", async (method) => {
  const path = join(scratch(), "new", "dev.db");
  for (const commits of [false, true]) {
    {
      await using write = await prepareWrite(path, files())(method);
      write.connection().exec("CREATE TABLE t (a)");
      write.seal();
      if (commits) await write.commit();
    }
    expect(existsSync(path)).toBe(commits);
  }
  expect(rows(path, "SELECT name FROM sqlite_master")).toEqual([["t"]]);
});
