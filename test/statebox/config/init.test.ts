import { expect, test } from "bun:test";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { makeRepository } from "../../support/programs.ts";
import { projectRoot, scratch, writeFiles } from "../../support/scratch.ts";
import { appAt, listing, makeApp, onTerminal, read } from "../../support/statebox.ts";

const fresh = (files) => appAt(makeRepository(files, { folder: join(scratch(), "app") }));

test("init detects the database and its variable, and is safe to repeat", async () => {
  const app = fresh({
    ".gitignore": "dist\r\n.env",
    ".env": "\ufeffexport STORE = 'file:data/my app.sqlite?x=1' # here\r\n",
  });
  expect(await app.json("init", "--non-interactive")).toMatchObject({ created: true, adapter: "raw-sqlite" });
  expect(parse(read(app.root, "statebox.yml")).database).toEqual({
    path: "./data/my app.sqlite",
    sandbox_path_env: "STORE",
    url_format: "file-url",
  });
  expect(read(app.root, ".gitignore")).toStartWith("dist\r\n.env\r\n.statebox/\r\n/data/my app.sqlite\r\n");
  const before = listing(app.root);
  expect(await appAt(writeFiles(join(app.root, ".statebox"), {})).json("init", "--non-interactive")).toMatchObject({
    created: false,
  });
  await app.refused("config_exists", "init", "--non-interactive", "--adapter", "knex");
  expect(listing(app.root)).toEqual(before);
});

test("init does not guess between databases, and takes a Prisma 6 path from the schema's folder", async () => {
  const several = await fresh({ "a.db": "", "b.db": "" }).run("init", "--non-interactive");
  expect(several).toMatchObject({ code: 2, stderr: expect.stringContaining("./a.db, ./b.db") });
  const app = fresh({ "prisma/schema.prisma": 'datasource db {\n url = env("DB")\n}', ".env": "DB=file:./dev.db" });
  const expected = { adapter: "prisma", db_path: join(app.root, "prisma/dev.db"), sandbox_path_env: ["DB"] };
  expect(await app.json("init", "--non-interactive")).toMatchObject(expected);
});

test("on a terminal, init asks", async () => {
  const app = fresh({ "notes.db": "" });
  const session = onTerminal(app, "init");
  for (const question of ["What applies", "Where is", "which variable"]) await session.answer(question, "\r");
  expect(await session.exited).toBe(0);
  expect(parse(read(app.root, "statebox.yml")).database.path).toBe("./notes.db");
});

test.each([
  ["migrations:\n  dri: x\n", "line 5: migrations.dri: unknown key; did you mean dir?"],
  ["Adapter: knex\n", "line 4: Adapter: unknown key; did you mean adapter?"],
  ["samples: 1\n", "it belongs at diff.samples"],
  ["diff: {samples: -1}\n", "line 4: diff.samples: must be a whole number"],
  ["adapter: ecto\n", "must be one of raw-sqlite, d1, prisma, drizzle, knex, django, alembic, rails"],
])("statebox.yml with %j is an error that names line and cause", async (config, message) => {
  expect(await makeApp({ config }).run("list")).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test("the manual's statebox.yml is read, in UTF-16 with CRLF too, and a newer version is refused", async () => {
  const text = /```yaml\n(.*?)```/s.exec(read(projectRoot, "docs/configuration.md"))[1];
  const app = makeApp({
    ignored: { "statebox.yml": Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le") },
  });
  expect((await app.json("status")).config).toMatchObject({ db_path: app.db, sandbox_path_env: ["DATABASE_URL"] });
  writeFiles(app.root, { "statebox.yml": "version: 2\nnovelty: 1\n" });
  expect((await app.run("list")).stderr).toContain("format version 2");
});

test.each([
  "sqlite:///./dev.db",
  "sqlite+aiosqlite:///dev.db",
  "sqlite://dev.db?mode=rwc",
  "jdbc:sqlite:dev.db",
  "sqlite://ROOT/dev.db",
  "sqlite:///ROOT/dev.db",
])("init finds the database in %s, and a sandbox's variable keeps that form", async (url) => {
  const app = makeApp();
  writeFiles(app.root, { ".env": `DATABASE_URL=${url.replace("ROOT", app.root)}` });
  expect((await app.json("init", "--force")).db_path).toBe(app.db);
  const { env, db_path } = await app.sandbox("foo");
  expect(env.DATABASE_URL).toBe(url.replace(/(\.\/|ROOT\/)?dev\.db/, db_path));
});

test("a statebox.yaml is named as the likely slip", async () => {
  const app = makeApp();
  renameSync(join(app.root, "statebox.yml"), join(app.root, "statebox.yaml"));
  expect((await app.run("list")).stderr).toContain("Rename statebox.yaml");
});
