import { expect, test } from "bun:test";
import { hasMigration, listMigrations, planMigrations } from "../../../runtime/statebox/adapters/plan.ts";
import { writeFiles } from "../../support/scratch.ts";
import { column, makeApp, read, sql } from "../../support/statebox.ts";
import { databaseWith, projectWith } from "./support.ts";

const adding = (names) => names.map((name) => ({ path: `m/${name}`, status: "added" }));

function plan(added, { onBranch = [], tables = "", ...settings } = {}) {
  const project = projectWith([...added, ...onBranch], settings);
  const sources = { worktree: project.root, database: databaseWith(tables) };
  const { files, warnings } = planMigrations(project, adding(added), "main", sources);
  return { files: files.map((path) => path.slice(2)), warnings: warnings.map((w) => `${w.code}: ${w.message}`) };
}

test.each([
  ["1_a.up.sql", "1_a.down.sql"],
  ["1_a.sql", "1_a.DOWN.SQL"],
  ["1_a/up.sql", "1_a/down.sql"],
  ["1_a/migration.sql", "1_a/rollback.sql"],
  ["V1__a.sql", "U1__a.sql"],
  ["V1.2__a.sql", "U1.2__a.sql"],
  ["1.do.a.sql", "1.undo.a.sql"],
  ["1_a.sql", "1_a.rollback.sql"],
  ["1_a.sql", "1_a_rollback.sql"],
  ["1_add.sql", "1_down_add.sql"],
  ["1-a-up.sql", "1-a-down.sql"],
  ["1_a.sql", "rollback_1_a.sql"],
  ["1_a.sql", "rollback/1_a.sql"],
  ["1_a/migration.sql", "down/migration.sql"],
  ["tags.sql", "tags_revert.sql"],
  ["1_thumbs_down.sql", "1_thumbs_down_rollback.sql"],
  ["1_thumbs_down.up.sql", "1_thumbs_down.down.sql"],
])("%s runs, and %s is named as its rollback", (up, down) => {
  expect(plan([up, down])).toEqual({
    files: [up],
    warnings: [`migration_skipped: m/${down} undoes a migration, so it is not run.`],
  });
});

test("a rollback that is added later doesn't run, and a migration with such a word in its name does", () => {
  expect(plan(["1_a_down.sql"], { onBranch: ["1_a.sql"] }).files).toEqual([]);
  const names = ["2_thumbs_down.sql", "3_revert_prices.sql", "4_downloads.sql", "5_undo_log/up.sql", "Users.sql"];
  expect(plan(names, { onBranch: ["1_a.sql"] })).toEqual({ files: names, warnings: [] });
});

test.each(["seeds/users.sql", "1_a/extra.sql", "a/b/up.sql", ".hidden.sql"])("%s is named as not run", (name) => {
  expect(plan([name, "README.md"])).toEqual({ files: [], warnings: [expect.stringContaining(`m/${name} is not run`)] });
});

test.each([
  [["9_a.sql", "10_b.sql"]],
  [["9_a/up.sql", "10_b/up.sql"]],
  [["V1.9__a.sql", "V1.10__b.sql"]],
  [["V1__a.sql", "V1.1__b.sql"]],
  [["V1__a.sql", "R__views.sql"]],
  [["step9.sql", "step10.sql"]],
])("%j are refused until the order is set", (names) => {
  expect(() => plan(names)).toThrow(`by number m/${names[0]} runs first, and by name m/${names[1]} does`);
  expect(plan(names, { order: "number" }).files).toEqual(names);
  expect(plan(names, { order: "name" }).files).toEqual(names.toReversed());
  expect(listMigrations(projectWith(names), adding(names)).files).toEqual(names.map((name) => `m/${name}`));
});

test("a file whose statements are all in its down half is named", () => {
  const project = projectWith([]);
  writeFiles(project.root, { "m/1.sql": "-- migrate:up\n-- migrate:down\nDELETE FROM users;" });
  const sources = { worktree: project.root, database: databaseWith("") };
  expect(planMigrations(project, adding(["1.sql"]), "main", sources).warnings).toEqual([
    { code: "migration_skipped", message: "Nothing in m/1.sql is run: all its statements are in its down half." },
  ]);
});

test("names on which both orders agree need no setting", () => {
  const names = ["001_2fa.sql", "002_a.sql", "002_b.sql", "20250101120000000001_a.sql", "a.sql", "a1.sql"];
  expect(plan(names.toReversed())).toEqual({ files: names, warnings: [] });
  expect(plan(["10_b.sql"], { onBranch: ["9_a.sql"] })).toEqual({ files: ["10_b.sql"], warnings: [] });
});

test.each([
  ["002_z.sql", "2_b.sql", {}, "has the same number as"],
  ["001_a.sql", "002_b.sql", {}, "sorts before"],
  ["10_a.sql", "9_b.sql", { order: "name" }, "sorts before"],
  ["1_a/migration.sql", "2_b/migration.sql", { adapter: "prisma" }, "sorts before"],
  ["1_z.js", "1_b.js", { adapter: "knex" }, "has the same number as"],
])("%s after %s on the branch runs with a warning", (added, old, settings, relation) => {
  expect(plan([added], { onBranch: [old], ...settings })).toEqual({
    files: [added],
    warnings: [expect.stringContaining(`migration_out_of_order: m/${added} ${relation} m/${old}, which is`)],
  });
});

test("plain SQL warns of another tool's table, and of no table of the app's", () => {
  const tables = "CREATE TABLE schema_migrations (version, dirty); CREATE TABLE migrations (bird)";
  expect(plan(["1.sql"], { tables }).warnings).toEqual([
    expect.stringContaining("migration_tool_bypassed: The database has schema_migrations, in which golang-migrate"),
  ]);
  expect(plan([], { tables }).warnings).toEqual([]);
  expect(plan(["1.sql"], { tables, apply: "migrate up" }).warnings).toEqual([]);
});

test.each([
  [{ adapter: "prisma" }, "1_a/migration.sql", ["migration_lock.toml", "1_a/down.sql"]],
  [{ adapter: "drizzle", apply: "drizzle-kit migrate" }, "0001_a.sql", ["meta/0001_snapshot.json"]],
  [{ adapter: "drizzle", apply: "drizzle-kit migrate" }, "1_a/migration.sql", ["1_a/snapshot.json"]],
  [{ adapter: "knex" }, "1_a.ts", ["types.d.ts", "helpers/a.js", "README.md"]],
  [{ apply: "goose up" }, "1_a.go", [".gitkeep", "README.md", "atlas.sum", "1_a.down.sql"]],
  [{}, "1_a.sql", ["1_a.down.sql", "notes.txt"]],
])("with %j, %s is a migration for the plan and the diff alike", (settings, migration, others) => {
  expect(plan([migration, ...others], settings).files).toEqual([migration]);
  const project = projectWith([], settings);
  expect(hasMigration(project, adding([migration]))).toBe(true);
  expect(hasMigration(project, adding(others))).not.toBe(true);
});

test("files that drizzle-kit push ignores are not listed as run", () => {
  expect(plan(["1_a/migration.sql"], { adapter: "drizzle" })).toEqual({
    files: [],
    warnings: [expect.stringContaining("m/1_a/migration.sql is not run: npx drizzle-kit push")],
  });
});

test("the tables of known tools and the configured ones are bookkeeping, and an app's are not", () => {
  const { isBookkeeping } = projectWith([], { bookkeeping_tables: ["Applied"] });
  const tools = `_prisma_migrations __drizzle_migrations knex_migrations_lock django_migrations alembic_version
    schema_migrations ar_internal_metadata d1_migrations goose_db_version gorp_migrations __diesel_schema_migrations
    _sqlx_migrations flyway_schema_history sequelizemeta kysely_migration APPLIED`.split(/\s+/);
  expect(tools.filter((table) => !isBookkeeping(table))).toEqual([]);
  expect(["migrations", "schema_version", "changelog", "django_session"].filter(isBookkeeping)).toEqual([]);
});

test("a promote refuses 9 and 10 until the order is set, then runs only the up halves", async () => {
  const app = makeApp();
  const seed = "INSERT INTO users (name) VALUES ('Cy');";
  const upper = "UPDATE users SET name = upper(name);";
  const { db_path } = await app.sandbox("foo", undefined, {
    "migrations/9_seed.sql": `-- +goose Up\n${seed}\n-- +goose Down\nDELETE FROM users;`,
    "migrations/10_upper/up.sql": upper,
    "migrations/10_upper/down.sql": "UPDATE users SET name = lower(name);",
  });
  sql(db_path, seed + upper);
  expect((await app.run("diff", "foo")).code).toBe(0);
  expect(await app.refused("migration_order_unclear", "promote", "foo", "--yes")).toContain("migrations.order");
  writeFiles(app.root, { "statebox.yml": `${read(app.root, "statebox.yml")}migrations: {order: number}\n` });
  expect(await app.json("promote", "foo", "--yes")).toMatchObject({
    migrations: ["migrations/9_seed.sql", "migrations/10_upper/up.sql"],
    warnings: [{ code: "migration_skipped" }],
  });
  expect(column(app.db, "SELECT name FROM users")).toEqual(["ADA", "BO", "CY"]);
});

test.each([
  [
    "django",
    "shop/migrations/0002_a.py",
    ["shop/migrations/__init__.py", "shop/migrations/__pycache__/0002_a.pyc", "a.sql"],
  ],
  ["alembic", "9f_a.py", ["__init__.py", "__pycache__/9f_a.cpython-311.pyc", "README"]],
  ["rails", "queue_migrate/20250101000000_a.rb", ["seeds.rb", "seeds/01_users.rb", "structure.sql"]],
  ["d1", "0002_a.sql", ["meta/_journal.json"]],
])("%s runs %s, and says nothing of the files around it", (adapter, migration, others) => {
  expect(plan([migration, ...others], { adapter })).toEqual({ files: [migration], warnings: [] });
});

test("an Alembic revision's name says nothing of its order", () => {
  expect(plan(["1a_new.py"], { adapter: "alembic", onBranch: ["1f_old.py", "9f_old.py"] }).warnings).toEqual([]);
});

test.each([
  [{ adapter: "prisma" }, "prisma/schema.prisma", "1_a/migration.sql"],
  [{ adapter: "django" }, "shop/models/order.py", "shop/migrations/0002_a.py"],
  [{ adapter: "alembic" }, "models.py", "9f_a.py"],
  [{ adapter: "rails" }, "db/schema.rb", "migrate/1_a.rb"],
  [{ adapter: "drizzle", apply: "drizzle-kit migrate" }, "src/tables/users.ts", "0001_a.sql"],
  [{ adapter: "d1" }, "src/tables/users.ts", "0001_a.sql"],
])("with %j, a change to %s needs a migration", (settings, model, migration) => {
  const project = projectWith([], settings);
  writeFiles(project.root, { "drizzle.config.ts": 'export default { schema: ["./src/tables"] };' });
  const codes = (...changes) => listMigrations(project, changes).warnings.map(({ code }) => code);
  const changed = { path: model, status: "modified" };
  expect(codes(changed)).toEqual(["model_without_migration"]);
  expect(codes(changed, ...adding([migration]))).toEqual([]);
  expect(codes({ path: "src/app.ts", status: "modified" })).toEqual([]);
});

test("a push needs no migration for a changed schema", () => {
  const project = projectWith([], { adapter: "prisma", apply: "npx prisma db push" });
  expect(listMigrations(project, [{ path: "schema.prisma", status: "modified" }]).warnings).toEqual([]);
});
