// The real prisma, drizzle-kit and knex, each on a small app, from init to promote.
import { beforeAll, describe, expect, test } from "bun:test";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { exec, makeRepository } from "../../support/programs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { appAt, column, columnsOf, makeApp, onTerminal, read, sql } from "../../support/statebox.ts";
import { installTools } from "../../support/tools.ts";
import { lacksNode22, offlinePrisma } from "./support.ts";

let modules;

/** Its node_modules holds links to the installed tools, which spares each sandbox a copy of them all. */
async function toolApp(files, dotenv, firstMigration) {
  const root = join(scratch("tool"), "app");
  makeRepository({ ".gitignore": "node_modules\n.env\ndev.db*\n", "package.json": "{}", ...files }, { folder: root });
  mkdirSync(join(root, "node_modules"));
  for (const name of [".bin", "prisma", "drizzle-kit", "drizzle-orm", "knex", "libsql", "@libsql", "@prisma"]) {
    symlinkSync(join(modules, name), join(root, "node_modules", name));
  }
  writeFiles(root, { ".env": dotenv.replace("ROOT", root) });
  const app = appAt(root, offlinePrisma());
  const first = await exec(["sh", "-c", firstMigration], { cwd: root, env: app.env });
  expect(first.code, first.stdout + first.stderr).toBe(0);
  sql(app.db, "INSERT INTO users (id, name, email) VALUES (1, 'Ada', 'ada@example.com')");
  return { ...app, detected: await app.json("init", "--non-interactive") };
}

async function addAge(app, files, migrate) {
  await app.sandbox("foo", undefined, files);
  const ran = await app.run("exec", "foo", "--", "sh", "-c", migrate);
  expect(ran.code, ran.stdout + ran.stderr).toBe(0);
  expect(columnsOf(app.db, "users")).not.toContain("age");
  expect((await app.json("diff", "foo")).schema).toMatchObject([{ name: "users", change: "altered" }]);
  expect(await app.json("promote", "foo", "--yes")).toMatchObject({
    state: "promoted",
    rows_not_promoted: 0,
    warnings: [],
  });
  expect(column(app.db, "SELECT name FROM users WHERE age IS NULL")).toEqual(["Ada"]);
}

// Each app reads .env over its environment, the harder case.
const URL = 'parseEnv(readFileSync(".env", "utf8")).DATABASE_URL';
const IMPORTS = 'import { readFileSync } from "node:fs"; import { parseEnv } from "node:util";\n';
const drizzleSchema = (columns) => ({
  "schema.ts": `import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
export const users = sqliteTable("users", { id: integer().primaryKey(), name: text().notNull(), ${columns} });`,
});
const drizzleApp = (first = "npx drizzle-kit push") => {
  const config = `${IMPORTS}export default { dialect: "sqlite", schema: "./schema.ts", dbCredentials: { url: ${URL} } };`;
  return toolApp(
    { "drizzle.config.ts": config, ...drizzleSchema("email: text()") },
    "DATABASE_URL=file:ROOT/dev.db\n",
    first,
  );
};

describe.skipIf(lacksNode22)("adapters", () => {
  beforeAll(() => {
    modules = join(installTools("test/statebox/adapters/tools"), "node_modules");
  });

  test("prisma", async () => {
    const schema = (extra) =>
      `datasource db {\n provider = "sqlite"\n url = "file:../dev.db"\n}\nmodel users {\n id Int @id\n name String\n email String?\n ${extra}\n}\n`;
    const files = {
      "prisma.config.ts": `${IMPORTS}import { PrismaLibSQL } from "@prisma/adapter-libsql";
export default { experimental: { adapter: true }, engine: "js", adapter: async () => new PrismaLibSQL({ url: ${URL} }) };`,
      "prisma/schema.prisma": schema(""),
      "prisma/migrations/1_start/migration.sql":
        'CREATE TABLE "users" ("id" INTEGER NOT NULL PRIMARY KEY, "name" TEXT NOT NULL, "email" TEXT);',
    };
    const app = await toolApp(files, 'DATABASE_URL="file:ROOT/dev.db"\n', "npx prisma migrate deploy");
    expect(app.detected).toMatchObject({ adapter: "prisma", db_path: app.db });
    const change = {
      "prisma/schema.prisma": schema("age Int?"),
      "prisma/migrations/2_age/migration.sql": 'ALTER TABLE "users" ADD COLUMN "age" INTEGER;',
    };
    await addAge(app, change, "npx prisma migrate deploy");
    expect(column(app.db, "SELECT migration_name FROM _prisma_migrations ORDER BY 1")).toEqual(["1_start", "2_age"]);

    const upper = { "prisma/migrations/3_upper/migration.sql": "UPDATE users SET name = upper(name);" };
    await app.sandbox("upper", undefined, upper);
    // The same migration reaches the real database by another way first.
    writeFiles(app.root, upper);
    await exec(["npx", "prisma", "migrate", "deploy"], { cwd: app.root, env: app.env });
    rmSync(join(app.root, "prisma/migrations/3_upper"), { recursive: true });
    expect((await app.json("promote", "upper", "--yes")).warnings).toEqual([
      { code: "migration_already_run", message: expect.stringContaining("3_upper/migration.sql") },
    ]);

    const config = files["prisma.config.ts"].replace("engine:", 'migrations: { path: "elsewhere" }, engine:');
    await app.sandbox("moved", undefined, {
      "prisma.config.ts": config,
      "prisma/migrations/4_lower/migration.sql": "UPDATE users SET name = lower(name);",
    });
    expect(await app.refused("migration_not_run", "promote", "moved", "--yes")).toContain("4_lower/migration.sql");
  });

  test("knex", async () => {
    const migration = (call) => `export const up = (knex) => knex.schema.${call};\nexport const down = () => {};`;
    // libsql has the interface of better-sqlite3, and brings its binary along.
    const knexfile = `${IMPORTS}import Base from "knex/lib/dialects/better-sqlite3/index.js"; import Driver from "libsql";
class Client extends Base { _driver() { return Driver; } }
export default { client: Client, useNullAsDefault: true, connection: { filename: ${URL} } };`;
    const start = migration('createTable("users", (t) => { t.increments(); t.text("name"); t.text("email"); })');
    const files = { "package.json": '{"type":"module"}', "knexfile.js": knexfile, "migrations/1_start.js": start };
    const app = await toolApp(files, "DATABASE_URL=ROOT/dev.db\n", "npx knex migrate:latest");
    expect(app.detected).toMatchObject({ adapter: "knex", db_path: app.db });
    await addAge(
      app,
      { "migrations/2_age.js": migration('alterTable("users", (t) => t.integer("age"))') },
      "npx knex migrate:latest",
    );
    expect(column(app.db, "SELECT name FROM knex_migrations")).toEqual(["1_start.js", "2_age.js"]);

    // knex passes over a file whose ending is not among its loadExtensions, and exits 0.
    await app.sandbox("ending", undefined, {
      "knexfile.js": knexfile.replace("client:", 'migrations: { loadExtensions: [".js"] }, client:'),
      "migrations/3_upper.mjs": migration('raw("UPDATE users SET name = upper(name)")'),
    });
    expect(await app.refused("migration_not_run", "promote", "ending", "--yes")).toContain(
      "did not run migrations/3_upper.mjs: knex_migrations has no record of it",
    );
  });

  test("drizzle push", async () => {
    const app = await drizzleApp();
    expect(app.detected).toMatchObject({ adapter: "drizzle", db_path: app.db });
    await addAge(app, drizzleSchema("email: text(), age: integer()"), "npx drizzle-kit push");
  });

  test("drizzle with a journal", async () => {
    const migrate = "npx drizzle-kit generate && npx drizzle-kit migrate";
    const app = await drizzleApp(migrate);
    app.git("add", "drizzle");
    app.git("commit", "-qm", "Journal");
    expect(read(app.root, "statebox.yml")).toContain("apply: npx drizzle-kit migrate");
    await addAge(app, drizzleSchema("email: text(), age: integer()"), migrate);

    // Drizzle skips a migration whose time is before that of the last one it ran, and exits 0.
    const journal = JSON.parse(read(app.root, "drizzle/meta/_journal.json"));
    const last = journal.entries.at(-1);
    const withUpper = (when) => ({
      "drizzle/0002_upper.sql": "UPDATE users SET name = upper(name);",
      "drizzle/meta/_journal.json": JSON.stringify({
        ...journal,
        entries: [...journal.entries, { ...last, idx: 2, tag: "0002_upper", when }],
      }),
    });
    const { project_path } = await app.sandbox("older", undefined, withUpper(last.when - 1));
    expect(await app.refused("migration_not_run", "promote", "older", "--yes")).toContain("drizzle/0002_upper.sql");
    writeFiles(project_path, withUpper(last.when + 1));
    expect(await app.json("promote", "older", "--yes")).toMatchObject({ migrations: ["drizzle/0002_upper.sql"] });
    expect(column(app.db, "SELECT name FROM users")).toEqual(["ADA"]);
  });

  test("a drizzle push that exits 0 having applied nothing is refused; on a terminal the rename lands", async () => {
    const app = await drizzleApp();
    await app.sandbox("drop", undefined, drizzleSchema(""));
    expect(await app.refused("migration_incomplete", "promote", "drop", "--yes", "--allow-data-loss")).toContain(
      "column users.email",
    );
    const { db_path } = await app.sandbox("rename", undefined, drizzleSchema("mail: text()"));
    sql(db_path, "ALTER TABLE users RENAME COLUMN email TO mail");
    expect(await app.refused("migration_incomplete", "promote", "rename", "--yes")).toContain("in a terminal");

    const session = onTerminal(app, "promote", "rename", "--yes");
    await session.answer("rename column", "\x1b[B", "\r");
    await session.answer("Migrating the real database");
    await session.answer("rename column", "\x1b[B", "\r");
    expect(await session.exited, session.output()).toBe(0);
    expect(column(app.db, "SELECT mail FROM users")).toEqual(["ada@example.com"]);
  });

  test("answering no to the dropping of a table is refused, though the sandbox never dropped it", async () => {
    const app = await drizzleApp();
    sql(app.db, "CREATE TABLE old (id integer); INSERT INTO old VALUES (1)");
    await app.sandbox("foo", undefined, { "a.txt": "a" });
    const session = onTerminal(app, "promote", "foo", "--yes");
    await session.answer("No, abort", "\r");
    expect(await session.exited, session.output()).toBe(3);
    expect(session.output()).toContain("did not remove table old");

    const config = read(app.root, "drizzle.config.ts").replace("dialect", 'tablesFilter: ["users"], dialect');
    await app.sandbox("hidden", undefined, { "drizzle.config.ts": config });
    await app.json("promote", "hidden", "--yes");
    expect(column(app.db, "SELECT id FROM old")).toEqual([1]);
  });

  test("--data leaves a tool's notes to it, and catches up a sandbox that never ran it", async () => {
    const migrate = "npx drizzle-kit generate";
    const app = await drizzleApp(`${migrate} && npx drizzle-kit migrate`);
    app.git("add", "drizzle");
    app.git("commit", "-qm", "Journal");
    const { db_path } = await app.sandbox("foo", undefined, drizzleSchema("email: text(), age: integer().default(7)"));
    await app.run("exec", "foo", "--", "sh", "-c", migrate);
    sql(db_path, "INSERT INTO users (id, name) VALUES (5, 'Eve')");
    sql(app.db, "INSERT INTO users (name) VALUES ('Bo')");
    expect(await app.json("promote", "foo", "--yes", "--data")).toMatchObject({ rows_promoted: 1 });
    expect(column(app.db, "SELECT name || age FROM users")).toEqual(["Ada7", "Bo7", "Eve7"]);
    expect(column(app.db, "SELECT count(*) FROM __drizzle_migrations")).toEqual([2]);
  });

  test("npx never downloads", async () => {
    const app = makeApp({ config: "adapter: knex\n" });
    await app.sandbox("foo", undefined, { "a.txt": "a" });
    expect(await app.refused("migration_failed", "promote", "foo", "--yes")).toContain("npx may not download");
  });
});
