import { Database } from "bun:sqlite";
import { describe, expect, test } from "bun:test";
import { readStructure } from "../../../../runtime/database/structure.ts";
import { enforce, judge } from "../../../../runtime/statebox/promote/checks/gates.ts";
import { duringMigration, rebuild } from "../../../database/loss/support.ts";
import { exec, statebox } from "../../../support/programs.ts";
import { column, columnsOf, makeApp, SCHEMA } from "../../../support/statebox.ts";

const isBookkeeping = () => false;
const findingsOf = (start, migration, sandbox = undefined) =>
  duringMigration(start, migration, (db) => judge(db, { isBookkeeping, mayHaveChanged: () => true, sandbox }));
const OCCASION = { id: "foo", opening: "Found:", closing: "Done." };

function thrownBy(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
}

test("judge leaves the transaction open, and nothing behind", () => {
  duringMigration("CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 2)", "ALTER TABLE t DROP b", (db) => {
    const state = () =>
      db
        .prepare(
          "SELECT total_changes(), name FROM (SELECT name FROM main.sqlite_master UNION ALL SELECT name FROM temp.sqlite_master)",
        )
        .values();
    const before = state();
    expect(judge(db, { isBookkeeping, mayHaveChanged: () => true, sandbox: undefined })).toEqual([
      {
        code: "data_loss",
        blocks: true,
        table: "t",
        column: "b",
        count: 1,
        message: "column t.b is dropped, with its 1 value",
      },
    ]);
    expect([state(), db.inTransaction]).toEqual([before, true]);
  });
});

describe("drift", () => {
  function structureOf(body) {
    using db = new Database(":memory:");
    db.run(`CREATE TABLE t ${body}`);
    return readStructure(db, isBookkeeping);
  }
  const drift = ({ baseline, real = baseline, fork = baseline, result }) =>
    findingsOf(`CREATE TABLE t ${real}`, rebuild("t", result, "*"), {
      baseline: structureOf(baseline),
      fork: structureOf(fork),
    }).map(({ message }) => message);

  test("a part of a constraint that only the sandbox has", () => {
    expect(drift({ baseline: "(a)", fork: "(a UNIQUE ON CONFLICT REPLACE)", result: "(a UNIQUE)" })).toEqual([
      'unique t(a) is "unique on conflict replace" in the sandbox, but "unique" after the migrations',
    ]);
  });

  test("a part that the migrations remove, unless the sandbox did too", () => {
    expect(drift({ baseline: "(a COLLATE NOCASE)", result: "(a)" })).toEqual([
      'the migrations remove "collate nocase" from column t.a, and the sandbox did not remove it',
    ]);
    expect(drift({ baseline: "(a COLLATE NOCASE)", fork: "(a)", result: "(a)" })).toEqual([]);
    expect(drift({ baseline: "(a)", result: "(a COLLATE NOCASE)" })).toEqual([]);
  });

  test("a part that came later, on a column that the sandbox changed too", () => {
    expect(
      drift({ baseline: "(a)", real: "(a COLLATE NOCASE)", fork: "(a NOT NULL)", result: "(a NOT NULL)" }),
    ).toEqual(['the migrations remove "collate nocase" from column t.a, and it came after the sandbox was created']);
  });
});

describe("enforce", () => {
  const findings = findingsOf(
    `CREATE TABLE a (id, b, c); INSERT INTO a VALUES (1, 2, 3), (4, 5, 6); CREATE TABLE "a.b" AS SELECT 7 AS x`,
    'ALTER TABLE a DROP b; DELETE FROM a WHERE id = 1; DROP TABLE "a.b"',
  );
  const refused = (...acceptLoss) => thrownBy(() => enforce(findings, { acceptLoss }, OCCASION));

  test("each accepted loss leaves the gate up for the rest", () => {
    expect(refused().hint).toContain(`--accept-loss a --accept-loss a.b --accept-loss '"a.b"' `);
    expect(refused("a", "A.B").message).toBe("Found:\n  - table a.b is dropped with its rows: 1 → 0\nDone.");
    expect(refused("a", '"a.b"').message).toBe("Found:\n  - column a.b is dropped, with its 2 values\nDone.");
    expect(refused('"a"."b"', '"a.b"').message).toBe("Found:\n  - table a loses 1 row: 2 → 1\nDone.");
    expect(refused("a", "a.b", '"a.b"')).toBeUndefined();
  });

  test("a name that matches no loss is pointed out, refused or not", () => {
    expect(refused("a.c").hint).toStartWith("--accept-loss a.c matches no loss.");
    expect(enforce([], { acceptLoss: ["a", ""] }, OCCASION).map(({ code }) => code)).toEqual([
      "loss_not_found",
      "loss_not_found",
    ]);
  });

  test("once the result has landed, it is a failure with the caller's hint", () => {
    const error = thrownBy(() => enforce(findings, {}, { ...OCCASION, hasLanded: true, hint: "Undo it." }));
    expect(error).toMatchObject({ code: "data_loss", kind: "failed" });
    expect(error.hint).toMatch(/^If the loss is meant, .*\nUndo it\.$/);
  });

  test("no flag lets another check's finding through", () => {
    const incomplete = { code: "migration_incomplete", blocks: true, message: "it stopped", hint: "Try again." };
    const error = thrownBy(() => enforce([incomplete], { allowDrift: true, allowDataLoss: true }, OCCASION));
    expect(error).toMatchObject({ code: "migration_incomplete", kind: "refused", hint: "Try again." });
  });
});

test("the flags in a refusal can be pasted into a shell", async () => {
  const table = `"it's $HOME.x"`;
  const app = makeApp({
    rows: `${SCHEMA} CREATE TABLE ${table} (id, "a ""b""", c); INSERT INTO ${table} VALUES (1, 2, 3)`,
  });
  await app.sandbox("foo", `ALTER TABLE ${table} DROP "a ""b"""; ALTER TABLE ${table} DROP c;`);
  const flags = /pass (--accept-loss .*) \(or/.exec(await app.refused("data_loss", "promote", "foo", "--yes"))[1];
  const { code, stderr } = await exec(["sh", "-c", `"$0" promote foo --yes ${flags}`, statebox], {
    cwd: app.root,
    env: app.env,
  });
  expect(code, stderr).toBe(0);
  expect(stderr).not.toContain("matches no loss");
  expect(columnsOf(app.db, "it''s $HOME.x")).toEqual(["id"]);
});

test("a misspelt column is refused, and quoted", async () => {
  const app = makeApp();
  await app.sandbox("foo", 'UPDATE users SET name = trim("nmae");');
  const stderr = await app.refused("data_loss", "promote", "foo", "--yes");
  expect(stderr).toContain("column users.name gets the same value in every row, in place of its 2 values");
  expect(stderr).toContain('"nmae" (migrations/002_foo.sql, line 1) is no column');
});

test("cleared values and a double-quoted text land, with a warning each", async () => {
  const app = makeApp();
  await app.sandbox("foo", 'UPDATE posts SET title = NULL WHERE title != "one";');
  const { warnings } = await app.json("promote", "foo", "--yes");
  expect(warnings).toEqual([
    { code: "quoted_name_is_text", message: expect.stringContaining('"one"') },
    { code: "values_cleared", message: "In the migrations, column posts.title has 2 values set to NULL, of 3 values." },
  ]);
  expect(column(app.db, "SELECT title FROM posts")).toEqual(["one", null, null]);
});

test("--accept-loss is never passed over in silence", async () => {
  const app = makeApp();
  await app.sandbox("foo", undefined, { "new.txt": "" });
  const args = ["promote", "foo", "--yes", "--accept-loss", "users"];
  expect((await app.run(...args, "--no-rehearse")).code).toBe(2);
  expect((await app.json(...args)).warnings).toEqual([
    { code: "loss_not_found", message: "--accept-loss users matches no loss." },
  ]);
});
