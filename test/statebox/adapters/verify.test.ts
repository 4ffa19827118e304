// Reading the history of migration tools. Their tables are made here by hand; adapters.test.ts
// and recipes/ run the real tools.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { readImmutable } from "../../../runtime/database/read.ts";
import { hasOpenBookkeeping, verifyMigrations } from "../../../runtime/statebox/adapters/verify.ts";
import { writeFiles } from "../../support/scratch.ts";
import { databaseWith, projectWith } from "./support.ts";

/** What is said of the file `added`, if the command turns the state `before` into `after`. */
function verdict([older, added], before, after, settings = {}) {
  const project = projectWith([older, added], { apply: "migrate", ...settings });
  const plan = { command: "migrate", files: [`m/${added}`], warnings: [] };
  const files = { worktree: project.root, before: databaseWith(before), after: databaseWith(after) };
  const { skipped, warnings } = verifyMigrations(project, plan, files);
  return [...skipped.map(() => "skipped"), ...warnings.map(({ code }) => code)].join() || "ran";
}

const table = (definition, ...rows) =>
  `CREATE TABLE ${definition}; ${rows.map((row) => `INSERT INTO ${definition.split(" ")[0]} VALUES (${row});`).join("")}`;
const SQL = ["001_a.sql", "002_b.sql"];

test.each([
  ["goose_db_version (id, version_id, is_applied)", SQL, "1, 1, 1", "2, 2, 1"],
  ["schema_migrations (version)", SQL, "'001'", "'002'"],
  ["gorp_migrations (id)", SQL, "'001_a.sql'", "'002_b.sql'"],
  ["_sqlx_migrations (version, success)", ["1_a.up.sql", "2_b.up.sql"], "1, 1", "2, 1"],
  ["__diesel_schema_migrations (version)", ["2025-01-01_a/up.sql", "2025-01-02_b/up.sql"], "20250101", "20250102"],
  ["flyway_schema_history (script, success)", ["V1__a.sql", "V2__b.sql"], "'V1__a.sql', 1", "'V2__b.sql', 1"],
  ["django_migrations (app, name)", ["0001_a.py", "0002_b.py"], "'x', '0001_a'", "'x', '0002_b'"],
  ["kysely_migration (name)", ["1_a.ts", "2_b.ts"], "'1_a'", "'2_b'"],
  ["applied (id, file, at)", SQL, "1, 'm/001_a.sql', 'noon'", "2, 'm/002_b.sql', 'night'"],
])("%s tells a run from a skip and from an earlier run", (definition, files, first, second) => {
  const [none, one, both] = [table(definition), table(definition, first), table(definition, first, second)];
  const judge = (before, after) => verdict(files, before, after, { bookkeeping_tables: "applied" });
  expect([judge(one, both), judge("", both)]).toEqual(["ran", "ran"]);
  expect([judge(one, one), judge(none, one)]).toEqual(["skipped", "skipped"]);
  expect(judge(both, both)).toBe("migration_already_run");
});

test("the record of an older migration with the same number is not the new one's", () => {
  const state = table("schema_migrations (version)", "'002'");
  expect(verdict(["002_a.sql", "002_b.sql"], state, state)).toBe("skipped");
});

test("golang-migrate keeps only its latest number, and skips what is below it", () => {
  const at = (version) => table("schema_migrations (version, dirty)", `${version}, 0`);
  expect(verdict(["9_a.up.sql", "10_b.up.sql"], at(9), at(10))).toBe("ran");
  expect(verdict(["9_a.up.sql", "10_b.up.sql"], at(9), at(9))).toBe("skipped");
  expect(verdict(["9_a.up.sql", "10_b.up.sql"], at(10), at(10))).toBe("migration_already_run");
  expect(verdict(["9_a.up.sql", "8_b.up.sql"], at(9), at(9))).toBe("skipped");
});

test("without a table that names these migrations, the run is unverified and not refused", () => {
  expect(verdict(SQL, "", "")).toBe("migration_unverified");
  const leftOver = table("knex_migrations (name)", "'old.js'");
  expect(verdict(SQL, leftOver, leftOver)).toBe("migration_unverified");
  expect(verdict(SQL, leftOver, table("knex_migrations (name)", "'old.js'", "'other'"))).toBe("migration_unverified");
  const otherShape = table("goose_db_version (version_id)", "1");
  expect(verdict(SQL, otherShape, otherShape)).toBe("migration_unverified");
});

test.each([
  ["_prisma_migrations (finished_at, rolled_back_at)", "NULL, NULL", "1, NULL"],
  ["knex_migrations_lock (is_locked)", "1", "0"],
  ["schema_migrations (version, dirty)", "1, 1", "1, 0"],
])("%s shows an interrupted run", (definition, open, closed) => {
  const isOpen = (row) => readImmutable(databaseWith(table(definition, row)), ({ db }) => hasOpenBookkeeping(db));
  expect([isOpen(open), isOpen(closed)]).toEqual([true, false]);
});

/** As `verdict`, for a project whose `files` have the given text. The `added` ones are new. */
function verdictOn(adapter, files, added, before, after, settings = {}) {
  const project = projectWith([], { adapter, ...settings });
  writeFiles(join(project.root, "m"), files);
  const plan = { command: "migrate", files: added.map((name) => `m/${name}`), warnings: [] };
  const states = { worktree: project.root, before: databaseWith(before), after: databaseWith(after) };
  const { skipped, warnings } = verifyMigrations(project, plan, states);
  return [...skipped.map((line) => `skipped ${/m\/(\S+):/.exec(line)[1]}`), ...warnings.map(({ code }) => code)];
}

test("Alembic's one row stands for a revision and its ancestors", () => {
  const revision = (id, parents) =>
    `"""Revises: z"""\nrevision: str = '${id}'\ndown_revision: Union[str, None] = ${parents}\n`;
  const at = (...ids) => table("alembic_version (version_num)", ...ids.map((id) => `'${id}'`));
  const chain = { "a.py": revision("001", "None"), "b.py": revision("b", '"001"'), "c.py": revision("c", "'b'") };
  const judge = (added, before, after, more = {}) => verdictOn("alembic", { ...chain, ...more }, added, before, after);
  expect(judge(["b.py", "c.py"], at("001"), at("c"))).toEqual([]);
  expect(judge(["a.py", "b.py", "c.py"], "", at("c"))).toEqual([]);
  expect(judge(["b.py", "c.py"], at("001"), at("b"))).toEqual(["skipped c.py"]);
  expect(judge(["c.py"], at("c"), at("c"))).toEqual(["migration_already_run"]);
  // b is put between two revisions that the database has had.
  expect(judge(["b.py"], at("c"), at("c"))).toEqual(["skipped b.py"]);
  const branch = { "d.py": revision("d", "'001'") };
  expect(judge(["c.py", "d.py"], at("b"), at("c"), branch)).toEqual(["skipped d.py"]);
  const merge = { ...branch, "e.py": revision("e", "(\n  'c',\n  'd',\n)") };
  expect(judge(["d.py", "e.py"], at("c"), at("e"), merge)).toEqual([]);
  expect(judge(["f.py"], at("c"), at("f"), { "f.py": "revision = make_id()" })).toEqual(["migration_unverified"]);
});

test.each([
  ["0001", "0002", "0003"],
  ["ae10", "1f3c", "c07b"],
])("Alembic's table is read the same under another name, with revisions such as %s", (...ids) => {
  const files = Object.fromEntries(
    ids.map((id, at) => [`${id}_x.py`, `revision = "${id}"\ndown_revision = ${at ? `"${ids[at - 1]}"` : "None"}\n`]),
  );
  const [, ...added] = Object.keys(files);
  const [first, second, third] = ids.map((id) => table("versions (version_num)", `'${id}'`));
  const judge = (after) => verdictOn("alembic", files, added, first, after, { bookkeeping_tables: "versions" });
  expect([judge(third), judge(second)]).toEqual([[], [`skipped ${added[1]}`]]);
});

test("Django's records are matched by the app's label", () => {
  const files = {
    "a/migrations/0001_x.py": "",
    "b/migrations/0001_x.py": "",
    "b/apps.py": 'class B:\n  label = "bee"',
  };
  const had = (...apps) => table("django_migrations (app, name)", ...apps.map((app) => `'${app}', '0001_x'`));
  const judge = (before, after) => verdictOn("django", files, ["b/migrations/0001_x.py"], before, after);
  expect(judge(had("a"), had("a", "bee"))).toEqual([]);
  expect(judge(had("a", "auth"), had("a", "auth"))).toEqual(["skipped b/migrations/0001_x.py"]);
});
