// Layouts of the kinds that open-source SQLite apps have.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the files of other programs
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { gatherAnswers } from "../../../runtime/statebox/config/answers.ts";
import { makeRepository } from "../../support/programs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { appAt, read, sql } from "../../support/statebox.ts";

const sample = join(scratch(), "sample");
sql(sample, "CREATE TABLE t (n)");
const DB = readFileSync(sample);

const repository = (files, tracked = { README: "" }) => writeFiles(makeRepository(tracked), files);
const line = ({ path, variables, format }) => [path, ...variables, ...(variables.length ? [format] : [])].join(" ");

async function propose(files, given = {}, tracked = undefined) {
  const root = repository(files, tracked);
  const db_path = given.db_path && join(root, given.db_path);
  const { database, databases, guesses } = await gatherAnswers(root, root, { ...given, db_path });
  const guessed = guesses.map(({ key }) => key.replace("database.", "")).filter((key) => !/^(adapter|migr)/.test(key));
  return [[database, ...Object.values(databases)].map(line).join("; "), guessed.join(" ")];
}

const BOTH = "path sandbox_path_env";
test.each([
  ["no extension", { ".env": "DB_FILENAME=db/data", "db/data": DB }, "./db/data DB_FILENAME path", ""],
  [
    "a server beside it, and a .db file of another kind",
    { ".env": "DATABASE_URL=postgres://h/d\nGEO=geo.db\nSTORE=s.bin", "geo.db": "not sqlite", "s.bin": DB },
    "./s.bin STORE path",
    "",
  ],
  ["a value made of others", { ".env": "BASE=var\nDB=${BASE}/a", "var/a": DB }, "./var/a DB path", ""],
  [
    "a data folder",
    { ".env": "DATA_DIR=./data", "data/app.db": DB, "data/queue.db": DB },
    "./data/app.db DATA_DIR directory; ./data/queue.db DATA_DIR directory",
    "",
  ],
  [
    "a cache and a test database named first",
    { ".env": "TEST_DB=t.db\nCACHE_DB=c.db\nAPP_DB=file:a.db" },
    "./a.db APP_DB file-url; ./c.db CACHE_DB path",
    "",
  ],
  [
    "Flask's instance folder",
    { ".env": "DATABASE_URL=sqlite:///app.db", "instance/app.db": DB },
    "./instance/app.db DATABASE_URL path",
    BOTH,
  ],
  [
    "an ini file",
    { "conf/app.ini": "[database]\r\nPATH = data/store ; here\r\n", "data/store": DB },
    "./data/store DATABASE_URL path",
    BOTH,
  ],
  [
    "YAML, and a backup that a comment names",
    { "config.yml": "db:\n  # file: b.db\n  file: var/a.db\n", "var/a.db": DB, "b.db": DB },
    "./var/a.db DATABASE_URL path",
    BOTH,
  ],
  [
    "a default in JavaScript",
    {
      "src/db.js": 'const p =\n  process.env.DB_PATH ||\n  join(process.cwd(), "data", "x.sqlite");',
      "data/x.sqlite": DB,
    },
    "./data/x.sqlite DB_PATH path",
    BOTH,
  ],
  [
    "a default in a helper's call",
    { "config/database.ts": "filename: env('DATABASE_FILENAME', '.tmp/data.db'),", ".tmp/data.db": DB },
    "./.tmp/data.db DATABASE_FILENAME path",
    BOTH,
  ],
  [
    "a URL put together in Python",
    {
      "config.py": "URI = os.environ.get('DB_URI') or \\\n  'sqlite:///' + os.path.join(base, 'app.db')",
      "app.db": DB,
    },
    "./app.db DB_URI sqlite-url",
    BOTH,
  ],
  [
    "a variable for something else just before it",
    { "db.js": 'const o = { debug: process.env.DB_DEBUG || false, file: "a.db" }', "a.db": DB },
    "./a.db DATABASE_URL path",
    BOTH,
  ],
  [
    "Laravel's default",
    {
      "config/database.php": "'database' => env('DB_DATABASE', database_path('database.sqlite')),",
      "database/database.sqlite": DB,
    },
    "./database/database.sqlite DB_DATABASE path",
    BOTH,
  ],
  ["only an example dotenv file", { ".env.example": "SQLITE=file:a.db\n", "a.db": DB }, "./a.db SQLITE file-url", BOTH],
  [
    "the tool's literal, a dotenv file that it loads, and another variable",
    {
      "drizzle.config.ts":
        'config({ path: ".env.local" });\n// url: "old.db"\nexport default { dbCredentials: { url: "file:a.db" } }',
      ".env": "SESSIONS=s.db",
    },
    "./a.db DATABASE_URL file-url; ./s.db SESSIONS path",
    "sandbox_path_env",
  ],
  [
    "a knexfile with several environments",
    {
      "knexfile.js":
        'module.exports = { test: { connection: { filename: ":memory:" } }, production: { connection: { filename: "p.db" } },\n development: { connection: { filename: "d.db" } } }',
      "p.db": DB,
    },
    "./d.db DATABASE_URL path",
    BOTH,
  ],
])("init finds the database with %s", async (_, files, databases, guesses) => {
  expect(await propose(files)).toEqual([databases, guesses]);
});

test("a given file gets the variable that names it, and not another's", async () => {
  const files = { ".env": "DATABASE_URL=a.db\nB=b", "a.db": DB, b: DB, "c.db": DB };
  expect(await propose(files, { db_path: "b" })).toEqual(["./b B path; ./a.db DATABASE_URL path", ""]);
  expect((await propose(files, { db_path: "c.db" }))[0]).toStartWith("./c.db; ./a.db DATABASE_URL path");
});

test("a tracked file that the code reads is no further database", async () => {
  const files = { ".env": "DB=a.db", "app.js": 'open("words.db")' };
  expect(await propose(files, {}, { "words.db": DB })).toEqual(["./a.db DB path", ""]);
});

test("at the top of a monorepo, init sets up the package that has the migrations", async () => {
  const app = appAt(
    repository({
      "package.json": "{}",
      ".env": "DB=packages/db/dev.db",
      "apps/web/package.json": "{}",
      "packages/db/package.json": "{}",
      "packages/db/migrations/1.sql": "",
      "packages/db/dev.db": DB,
    }),
  );
  const { stdout, stderr } = await app.run("init", "--non-interactive");
  expect(stdout).toContain("raw-sqlite (a guess: no migration tool was recognised)");
  expect(stderr).toMatch(/cd packages\/db\n.*statebox doctor/);
  expect(parse(read(app.root, "packages/db/statebox.yml"))).toMatchObject({
    database: { path: "./dev.db", sandbox_path_env: "DB" },
    worktree: { include: [".env", "node_modules", "../../.env"] },
  });
  expect(existsSync(join(app.root, "statebox.yml"))).toBe(false);
  expect(await app.json("init")).toMatchObject({ created: false, guesses: [] });
  expect((await app.run("list")).stderr).toContain("Go to packages/db");
});

test("init does not guess between packages", async () => {
  const files = Object.fromEntries(
    ["a", "b"].flatMap((name) => [
      [`${name}/go.mod`, ""],
      [`${name}/x.db`, DB],
    ]),
  );
  const { code, stderr } = await appAt(repository(files)).run("init", "--non-interactive");
  expect([code, stderr]).toEqual([2, expect.stringContaining("Several packages have a database: a, b.")]);
});
