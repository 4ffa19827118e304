import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { read } from "../../../support/statebox.ts";
import { installTools } from "../../../support/tools.ts";
import { lacksNode22, offlinePrisma } from "../support.ts";
import { followRecipe, startApp, undoRecipe } from "./support.ts";

const nodeApp = ({ files, tools = "newer-tools", ...settings }) =>
  startApp({
    files: { ".gitignore": "node_modules\n.env\ndev.db*\n/generated\n", "package.json": '{"type":"module"}', ...files },
    modules: join(installTools(`test/statebox/adapters/${tools}`), "node_modules"),
    database: "dev.db",
    ...settings,
  });

describe.skipIf(lacksNode22)("recipes", () => {
  test("Drizzle 1.0", async () => {
    const schema = (extra = "") => ({
      "src/schema.ts": `import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
export const users = sqliteTable("users", { id: integer().primaryKey(), name: text(), ${extra} });`,
    });
    const config = `process.loadEnvFile();
export default { dialect: "sqlite", schema: "./src/schema.ts", dbCredentials: { url: process.env.DB_FILE_NAME! } };`;
    const app = await nodeApp({
      files: { "drizzle.config.ts": config, ...schema() },
      ignored: { ".env": "DB_FILE_NAME=file:dev.db\n" },
      start: "npx drizzle-kit generate; npx drizzle-kit migrate",
    });
    await followRecipe(app, "Drizzle", {
      edits: schema("age: integer()"),
      before: {
        exec: async () => expect(await app.shell("statebox diff age")).toContain("src/schema.ts changed, but"),
      },
    });
    expect(app.config().migrations.apply).toBe("npx drizzle-kit migrate");
    await undoRecipe(app, "SELECT count(*) FROM __drizzle_migrations", [1]);
  });

  const prismaSchema = (url, extra = "") => ({
    "prisma/schema.prisma": `generator client {\n provider = "prisma-client"\n output = "../generated/prisma"\n}
datasource db {\n provider = "sqlite"\n ${url}\n}
model users {\n id Int @id\n name String\n ${extra}\n}\n`,
  });
  const USERS = 'CREATE TABLE "users" ("id" INTEGER NOT NULL PRIMARY KEY, "name" TEXT NOT NULL);';

  test("Prisma 6", async () => {
    const url = 'url = "file:../dev.db"';
    const config = `import { PrismaLibSQL } from "@prisma/adapter-libsql";
export default { experimental: { adapter: true }, engine: "js", adapter: async () => new PrismaLibSQL({ url: "file:dev.db" }) };`;
    const app = await nodeApp({
      files: { "prisma.config.ts": config, ...prismaSchema(url), "prisma/migrations/1_start/migration.sql": USERS },
      tools: "tools",
      env: offlinePrisma(),
      start: "npx prisma migrate deploy",
    });
    const migration = { "prisma/migrations/2_age/migration.sql": 'ALTER TABLE "users" ADD COLUMN "age" INTEGER;' };
    await followRecipe(app, "Prisma", { edits: { ...prismaSchema(url, "age Int?"), ...migration } });
    await undoRecipe(app, "SELECT migration_name FROM _prisma_migrations", ["1_start"]);
  });

  // Prisma 7 migrates only with a native engine, which its npm package does not hold.
  test("Prisma 7's configuration is found, and a sandbox gets a generated client of its own", async () => {
    const config = 'export default { schema: "prisma/schema.prisma", datasource: { url: process.env["DB_URL"] } };';
    const app = await nodeApp({
      files: { "prisma7.config.ts": config, ...prismaSchema("") },
      ignored: { ".env": 'DB_URL="file:./dev.db"\n' },
      env: offlinePrisma(),
      start: `npx prisma generate; bun -e 'new (require("bun:sqlite").Database)("dev.db").run(${JSON.stringify(USERS)})'`,
    });
    const found = await app.json("init", "--non-interactive");
    expect(found).toMatchObject({ adapter: "prisma", db_path: app.db, sandbox_path_env: ["DB_URL"] });
    const { project_path } = await app.sandbox("age", undefined, prismaSchema("", "age Int?"));
    const knowsAge = (folder) => /\bage: number/.test(read(folder, "generated/prisma/models/users.ts"));
    expect(knowsAge(project_path)).toBe(false);
    await app.shell("statebox exec age -- npx prisma generate");
    expect([knowsAge(project_path), knowsAge(app.root)]).toEqual([true, false]);
    expect(await app.shell("statebox diff age")).toContain(
      "prisma/schema.prisma changed, but there is no new migration",
    );
  });

  test("knex", async () => {
    const migration = (call) => `export const up = (knex) => knex.schema.${call};\nexport const down = () => {};`;
    // libsql has the interface of better-sqlite3, and brings its binary along.
    const knexfile = `import Base from "knex/lib/dialects/better-sqlite3/index.js"; import Driver from "libsql";
class Client extends Base { _driver() { return Driver; } }
export default { client: Client, useNullAsDefault: true, connection: { filename: "./dev.db" } };`;
    const start = migration('createTable("users", (t) => { t.increments(); t.text("name"); })');
    const app = await nodeApp({
      files: { "knexfile.js": knexfile, "migrations/1_start.js": start },
      tools: "tools",
      start: "npx knex migrate:latest",
    });
    const edits = { "migrations/2_age.js": migration('alterTable("users", (t) => t.integer("age"))') };
    await followRecipe(app, "knex", { edits });
    await undoRecipe(app, "SELECT name FROM knex_migrations", ["1_start.js"]);
  });

  test("dbmate", async () => {
    const migration = (up) => `-- migrate:up\n${up};\n\n-- migrate:down\nDROP TABLE users;\n`;
    const app = await nodeApp({
      files: {
        "package.json": '{"devDependencies": {"dbmate": "^2.36.0"}}',
        "db/migrations/1_start.sql": migration("CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT)"),
      },
      ignored: { ".env": "DATABASE_URL=sqlite:dev.db\n" },
      start: "npx dbmate --no-dump-schema up",
    });
    const edits = { "db/migrations/2_age.sql": migration("ALTER TABLE users ADD COLUMN age INTEGER") };
    await followRecipe(app, "dbmate and goose", { edits });
    await undoRecipe(app, "SELECT version FROM schema_migrations", ["1"]);
  });
});
