import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { renderReport } from "../../runtime/changes/report/html.ts";
import { shortenLines } from "../../runtime/changes/report/long-lines.ts";
import { seeMore } from "../../runtime/changes/report/see-more.ts";
import { reviewWarnings } from "../../runtime/changes/report/warnings.ts";
import { unmigratedWarnings } from "../../runtime/changes/unmigrated.ts";
import { bookkeepingTest } from "../../runtime/database/bookkeeping.ts";
import { blobExcerpt, textExcerpt } from "../../runtime/database/excerpt.ts";
import { rebuild, series } from "../database/loss/support.ts";
import { exec } from "../support/programs.ts";
import { databaseDiff, realDiff } from "./report/example.ts";

const START = `CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, fax TEXT); INSERT INTO users VALUES (1, 'a', 'b'), (2, 'c', 'd');
  CREATE TABLE posts (id INTEGER PRIMARY KEY, user_id REFERENCES users (id)); CREATE INDEX by_name ON users (name);
  CREATE VIEW names AS SELECT name FROM users; CREATE TRIGGER noted AFTER INSERT ON posts BEGIN SELECT 1; END;`;

const CHANGES = [
  ["ALTER TABLE users ADD age", "column users.age (added)"],
  ["ALTER TABLE main.users DROP COLUMN [fax]", "column users.fax (dropped)"],
  ['ALTER TABLE "Users" RENAME name TO title', "column users.name (renamed to title)"],
  ["ALTER TABLE users RENAME TO people", "table users (renamed to people)"],
  ["ALTER TABLE posts RENAME TO notes", "table notes (created), table posts (dropped), trigger noted (altered)"],
  ["CREATE UNIQUE INDEX IF NOT EXISTS by_fax ON users (fax)", "index by_fax (created)"],
  ["CREATE TABLE copies AS SELECT * FROM users", "table copies (created)"],
  ["CREATE VIRTUAL TABLE search USING fts5 (name)", "table search (created)"],
  ["DROP TABLE posts", "table posts (dropped), trigger noted (dropped)"],
  ["DROP VIEW names; CREATE VIEW names AS SELECT 1", "view names (altered)"],
  ["PRAGMA user_version = 3", "pragma user_version (altered)"],
  [
    `DROP VIEW names; ${rebuild("users", "(id INTEGER PRIMARY KEY, name TEXT, age)", "id, name, 1")}`,
    "column users.age (added), column users.fax (dropped), index by_name (dropped), view names (dropped)",
  ],
];

test.each(CHANGES)("%s is named unless a migration makes it", (change, named) => {
  const diff = databaseDiff({ sql: START, change: `${change}; CREATE TABLE knex_migrations (name)` });
  const unmade = (...scripts) => unmigratedWarnings(diff, scripts, bookkeepingTest()).map(({ message }) => message);
  expect(unmade(`-- A comment\n${change}`)).toEqual([]);
  const other = `CREATE TABLE other (x); SELECT '${change}'; -- ${change.replaceAll("\n", " ")}\n-- migrate:down\n${change}`;
  expect(unmade(other).map((message) => message.split(": ")[1])).toEqual([`${named}.`]);
});

test("a server reads new SQL files from the patch, and no README counts as a migration", async () => {
  const change = "ALTER TABLE users ADD age; ALTER TABLE users ADD town";
  const { diff, patch } = await realDiff({
    sql: START,
    change,
    edit: { "migrations/1.sql": "\ufeffALTER TABLE users ADD age;\r\n", "migrations/README.md": change },
  });
  expect(reviewWarnings({ diff, patch })[0].message).toEndWith(": column users.town (added).");
  const warned = (path) => reviewWarnings({ diff: { ...diff, files: [{ path, status: "added" }] } }).length;
  expect(["migrations/README.md", "migrations/.gitkeep", "migrations/1.py"].map(warned)).toEqual([1, 1, 0]);
});

test("an excerpt's hunks turn the earlier text into the later", () => {
  const text = fc.array(fc.constantFrom("30", "3", " ", "days", "🙂", "🙃", "é", "x ".repeat(60)), { maxLength: 6 });
  const property = (start, one, other, end) => {
    const [before, after] = [one, other].map((middle) => [...start, ...middle, ...end].join(""));
    const { hunks, more } = textExcerpt(before, after);
    fc.pre(more === 0 && hunks.every(({ next }) => next !== "changed"));
    const patched = hunks.reduceRight((result, { offset, lead, removed, added }) => {
      const at = offset + lead.length;
      expect(before.slice(at, at + removed.length)).toBe(removed);
      return result.slice(0, at) + added + result.slice(at + removed.length);
    }, before);
    expect(patched).toBe(after);
  };
  fc.assert(fc.property(text, text, text, text, property), { seed: 3, numRuns: 500 });
  const blob = (byte) => Buffer.concat([Buffer.alloc(900), Buffer.from([byte]), Buffer.alloc(2)]);
  expect(blobExcerpt(blob(1), blob(255)).hunks).toEqual([
    { offset: 896, lead: "00000000", removed: "01", added: "ff", trail: "0000", next: "end" },
  ]);
});

test("a long line shows each part that changed", () => {
  const line = (days, price) => `${"a; ".repeat(900)}${days} days; ${"b; ".repeat(900)}${price} euros`;
  const [removed, added] = shortenLines([`-${line(30, 5)}`, "\\ No newline", `+${line(3, 50)}`]).toSpliced(1, 1);
  expect(removed).toMatch(/^-….{40}30 days.{30,45} … .{40}5 euros$/);
  expect(added).toMatch(/^\+….{40}3 days.{30,45} … .{40}50 euros$/);
});

test("an update is known by its names, and never by a password", () => {
  const { row_context } = databaseDiff({
    sql: `CREATE TABLE t (id INTEGER PRIMARY KEY, n, password_hash, city, street, name, email, plan);
      INSERT INTO t VALUES (1, 7, 'x', 'Oslo', 'Main', 'Ann', NULL, 'free');`,
    change: "UPDATE t SET plan = 'pro'; INSERT INTO t (id) VALUES (2)",
  });
  const unchanged = { city: "Oslo", street: "Main", name: "Ann" };
  expect(row_context).toEqual([{ table: "t", samples: [null, { unchanged }] }]);
});

test("1,000 samples of a table with 41 columns are all on the page, and two such tables share the room", async () => {
  const columns = Array.from({ length: 41 }, (_, index) => `c${index}`);
  const change = `CREATE TABLE a (${columns}); INSERT INTO a (c0) SELECT n FROM ${series(1000)}`;
  const { tables, ...rest } = databaseDiff({ change, samples: 1000 });
  const page = (shown) =>
    renderReport({ diff: { id: "x", state: "active", files: [], ...rest, tables: shown }, patch: "" });
  expect((await page(tables)).match(/<tr class="insert">/g)).toHaveLength(1000);
  expect((await page([...tables, ...tables])).match(/391 more changed rows/g)).toHaveLength(2);
});

test("a shell reads a cut's command back as it was meant", async () => {
  const table = "it's  a\n\u202e$(name)\\";
  const words = async (head, database) => {
    const { command } = seeMore(head, "statebox", database).rows(table);
    return (await exec(["bash", "-c", `printf '%s|' ${command}`])).stdout;
  };
  expect(await words({ id: "a", range: { from: "1", to: "now" } }, "queue")).toBe(
    `statebox|diff|a|--from|1|--to|now|--rows|${table}|--db|queue|`,
  );
  expect(await words({ id: "a", against: "b", range: { from: "b", to: "a:2" } })).toBe(
    `statebox|diff|a|--against|b|--to|2|--rows|${table}|`,
  );
});
