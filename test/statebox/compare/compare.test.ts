import { beforeAll, describe, expect, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Value } from "@sinclair/typebox/value";
import { summarize } from "../../../runtime/protocol/diff.ts";
import { Comparison } from "../../../runtime/statebox/compare/comparison.ts";
import { makeRepository } from "../../support/programs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, appAt, makeApp, read, sql } from "../../support/statebox.ts";

const byId = ({ sandboxes }, read) => Object.fromEntries(sandboxes.map((one) => [one.id, read(one)]));

describe("attempts at one task", () => {
  let app;
  const made = {};
  beforeAll(async () => {
    app = makeApp({ config: "checks:\n  test: grep two app.txt\n" });
    const attempts = {
      "try-1": [ADD_AGE, "two\n"],
      "try-2": [`${ADD_AGE} ALTER TABLE users DROP COLUMN email;`, "two\n"],
      "try-3": [ADD_AGE, "three\n"],
      "try-10": [ADD_AGE, "two\n"],
    };
    for (const [id, [migration, text]] of Object.entries(attempts)) {
      made[id] = await app.sandbox(id, undefined, { "app.txt": text, "migrations/002_age.sql": migration });
      sql(made[id].db_path, migration);
    }
  });

  test("without a rehearsal, nothing runs and nothing is claimed", async () => {
    const { sandboxes, same } = await app.json("compare", "try", "--no-rehearse");
    expect(sandboxes.map(({ id }) => id)).toEqual(["try-1", "try-2", "try-3", "try-10"]);
    for (const one of sandboxes) {
      expect(one).toMatchObject({ promotable: null, refusal: null, checks: [{ status: "not_run", passed: null }] });
    }
    expect(same).toEqual([["try-1", "try-10"]]);
    const [unchecked] = (await app.json("compare", "try-3", "--no-checks")).sandboxes;
    expect(unchecked).toMatchObject({ promotable: null, undecided: "checks_not_run", checks: [{ passed: null }] });
  });

  test("one that loses data and one that fails its check are told apart", async () => {
    const before = app.state();
    const comparison = await app.json("compare", "try-1", "try-2", "try-3");
    expect([...Value.Errors(Comparison, comparison)]).toEqual([]);
    expect(byId(comparison, (one) => [one.promotable, one.refusal?.code, one.checks[0].passed])).toEqual({
      "try-1": [true, undefined, true],
      "try-2": [false, "data_loss", true],
      "try-3": [false, "check_failed", false],
    });
    expect(byId(comparison, ({ diff }) => diff.losses.map(({ column }) => column))).toEqual({
      "try-1": [],
      "try-2": ["email"],
      "try-3": [],
    });
    expect(comparison.differences).toEqual([
      { kind: "file", database: null, name: "app.txt", groups: [["try-1", "try-2"], ["try-3"]] },
      { kind: "file", database: null, name: "migrations/002_age.sql", groups: [["try-1", "try-3"], ["try-2"]] },
      { kind: "schema", database: "main", name: "table users", groups: [["try-1", "try-3"], ["try-2"]] },
    ]);
    expect(app.state()).toEqual(before);

    const { stdout } = await app.run("compare", "try", "--no-rehearse");
    expect(stdout).toMatch(/check test +passed +passed +failed +not run\n/);
    expect(stdout).toMatch(/losses +none +1 +none +none\n/);
    expect(stdout).toMatch(/app\.txt +try-1 = try-2 = try-10 +\| +try-3\n/);
    expect(stdout).toContain("Same result: try-1, try-10");
  });

  test("equal counts are not the same result, and --against shows why", async () => {
    sql(made["try-1"].db_path, "UPDATE users SET age = 30 WHERE id = 1");
    await app.json("checkpoint", "try-1", "--name", "aged");
    sql(made["try-10"].db_path, "UPDATE users SET age = 31 WHERE id = 1; DELETE FROM posts WHERE id = 3");
    sql(made["try-1"].db_path, "DELETE FROM posts WHERE id = 2");
    const comparison = await app.json("compare", "try-1", "try-10", "--no-rehearse");
    expect(comparison.sandboxes[0].summary).toEqual(comparison.sandboxes[1].summary);
    expect(comparison.differences.map(({ name }) => name)).toEqual(["posts", "users"]);
    expect(comparison.same).toEqual([]);
    expect((await app.run("compare", "try-10")).stdout).toMatch(/promote +yes, without 2 rows\n/);

    writeFiles(made["try-10"].project_path, { "app.txt": "ten\n" });
    const update = { op: "update", key: { id: 1 }, before: { age: 30 }, after: { age: 31 } };
    const diff = await app.json("diff", "try-10", "--against", "try-1:aged");
    expect(diff).toMatchObject({ id: "try-10", against: "try-1:1", schema: [], files: [{ path: "app.txt" }] });
    expect(diff.tables).toMatchObject([{ name: "posts", inserted: 0, deleted: 1 }, { samples: [update] }]);
    expect((await app.json("diff", "try-10", "--against", "try-1", "--rows", "users")).rows).toEqual([update]);
    const { stdout } = await app.run("diff", "try-10", "--against", "try-1");
    expect(stdout).toContain("try-10 against try-1");
    expect(stdout).toContain("-two\n+ten");
    expect(stdout).not.toContain("warning");
    const page = join(scratch(), "against.html");
    await app.run("diff", "try-10", "--against", "try-1", "--html", page);
    expect(read(page).replace(/<[^>]*>/g, " ")).toMatch(/try-10 against try-1.*app\.txt.*\b30\b.*\b31\b/s);
    expect((await app.run("diff", "try-10", "--against", "try-1", "--from", "0")).code).toBe(2);
  });

  test("list has the diff's counts, also after a later write, and of what is gone", async () => {
    const listed = async () => Object.fromEntries((await app.json("list")).map(({ id, summary }) => [id, summary]));
    const first = await listed();
    sql(made["try-1"].db_path, "DELETE FROM posts");
    await app.json("discard", "try-2");
    rmSync(made["try-3"].db_path);
    const second = await listed();
    expect([first["try-1"].rows.deleted, second["try-1"].rows.deleted]).toEqual([1, 3]);
    expect(second).toEqual({ ...first, "try-1": summarize(await app.json("diff", "try-1")), "try-3": null });
    expect((await app.run("list")).stdout).toMatch(/try-1 .* 2 files, 1 schema change, 4 rows +outdated/);
    expect((await app.json("list", "--no-changes"))[0]).not.toHaveProperty("summary");

    const comparison = await app.json("compare", "try-2", "try-3");
    expect(comparison.sandboxes.map(({ promotable }) => promotable)).toEqual([false, false]);
    expect(comparison.warnings.map(({ code }) => code)).toEqual(["sandbox_not_compared", "sandbox_not_compared"]);
    expect(comparison.same).toEqual([]);
  });
});

test("other databases and data folders count, and what the app wrote between two creates does not", async () => {
  const config = "databases:\n  store: {path: store/store.db, sandbox_path_env: STORE, url_format: directory}\n";
  const app = makeApp({ config, ignored: { "store/logo.txt": "old" } });
  sql(join(app.root, "store/store.db"), "CREATE TABLE jobs (id INTEGER PRIMARY KEY)");
  const one = await app.sandbox("one");
  sql(app.db, "INSERT INTO posts VALUES (9, 1, 'late')");
  const two = await app.sandbox("two");
  const compare = () => app.json("compare", "one", "two", "--no-rehearse");
  for (const { env } of [one, two]) writeFiles(env.STORE, { "logo.txt": "new" });
  expect(await compare()).toMatchObject({ same: [["one", "two"]], warnings: [{ code: "different_start" }] });

  writeFiles(two.env.STORE, { "logo.txt": "now" });
  sql(two.databases.store.db_path, "INSERT INTO jobs VALUES (1)");
  expect((await compare()).differences).toMatchObject([
    { kind: "rows", database: "store", name: "jobs" },
    { kind: "data_file", database: "store", name: "logo.txt" },
  ]);
  const diff = await app.json("diff", "two", "--against", "one");
  expect(diff.databases.store.tables).toMatchObject([{ name: "jobs", inserted: 1 }]);
});

test("a remote run's code is not run without consent, here in a package of a monorepo", async () => {
  const ran = join(scratch(), "ran");
  const config = `database: {path: dev.db}\nchecks: {test: cat own.txt > ${ran}}\n`;
  const top = makeRepository({ "apps/web/statebox.yml": config, "apps/web/own.txt": "web" });
  const app = appAt(join(top, "apps/web"));
  await app.sandbox("far");
  sql(join(app.root, ".statebox/ledger.db"), "UPDATE sandboxes SET origin = 'remote'");
  await app.refused("confirmation_required", "check", "far");
  expect((await app.json("compare", "far")).sandboxes).toMatchObject([
    { promotable: null, undecided: "needs_consent" },
  ]);
  expect(existsSync(ran)).toBe(false);
  expect((await app.json("compare", "far", "--yes")).sandboxes).toMatchObject([{ promotable: true }]);
  expect(read(ran)).toBe("web");
});
