import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { series } from "../../database/loss/support.ts";
import { git } from "../../support/programs.ts";
import { writeFiles } from "../../support/scratch.ts";
import { makeApp, read, sql } from "../../support/statebox.ts";

test("a loss, a rename and a missing migration read alike in a live diff, a step, the artifacts and a discarded sandbox", async () => {
  const app = makeApp();
  sql(app.db, "CREATE TABLE artists (id INTEGER PRIMARY KEY, name, fax); CREATE INDEX by_name ON artists (name)");
  sql(app.db, `INSERT INTO artists SELECT n, 'Artist ' || n, 'Fax ' || n FROM ${series(500)}`);
  const migration = "ALTER TABLE artists RENAME TO bands; ALTER TABLE bands DROP fax;";
  const { db_path, worktree_path } = await app.sandbox("foo", migration);
  sql(db_path, "UPDATE bands SET name = name || '!' WHERE id <= 7; CREATE INDEX by_hand ON bands (id, name)");
  const out = async (...args) => (await app.run(...args)).stdout;

  const loss = "Column artists.fax is dropped, with its 500 values.";
  const unmade = "merging won't repeat them: index by_hand (created).";
  const live = await out("diff", "foo");
  for (const part of ["R table artists → bands  renamed: also in index by_name  500 values lost", loss, unmade]) {
    expect(live).toContain(part);
  }
  expect(live).toContain("bands  7 updated  500 rows");
  const [, command] = /2 more changed rows not shown. To see them all: statebox (.*)/.exec(live);
  expect((await out(...command.split(" "), "--jsonl")).trim().split("\n")).toHaveLength(7);
  const { tables, renames, losses } = await app.json("diff", "foo");
  expect(tables).toMatchObject([{ deleted: 500 }, { inserted: 500 }]);
  expect(renames).toEqual([{ kind: "table", table: "artists", from: "artists", to: "bands" }]);
  expect(losses).toMatchObject([
    // Its only other column was edited, so no values prove the rename.
    { kind: "table_dropped", message: expect.stringContaining("seems renamed to bands"), certain: true },
    { kind: "column_dropped", column: "fax", count: 500, certain: true },
  ]);

  await app.json("checkpoint", "foo");
  expect(await out("log", "foo", "--table", "artists")).toContain(
    "bands: renamed from artists, 500 values lost, 7 updated",
  );
  expect(await app.json("diff", "foo", "--from", "0", "--to", "1")).toMatchObject({ renames, losses });

  expect(await out("finalize", "foo")).toContain("2 schema changes, 7 rows");
  const page = read(join(app.root, ".statebox/runs/foo/report.html"));
  for (const part of [loss, "index by_hand (created)", "statebox diff foo --rows bands"]) expect(page).toContain(part);
  writeFiles(app.root, { "foo.patch": await out("diff", "foo", "--patch") });
  git(app.root, "apply", "foo.patch");
  expect(read(join(app.root, "migrations/002_foo.sql"))).toBe(read(join(worktree_path, "migrations/002_foo.sql")));

  await app.json("discard", "foo");
  expect(await out("diff", "foo", "--stat")).toContain(loss);
  expect((await out(...command.split(" "), "--jsonl")).trim().split("\n")).toHaveLength(7);
});

test("a deleted database reads as not compared, never as no change", async () => {
  const app = makeApp();
  rmSync((await app.sandbox("foo")).db_path);
  expect(await app.json("diff", "foo")).toMatchObject({ compared: false });
  expect((await app.run("diff", "foo")).stdout).toEndWith("database not compared\n");
  expect((await app.run("finalize", "foo")).stdout).toContain(": database not compared");
});
