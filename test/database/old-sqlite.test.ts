// On macOS Bun uses the system's SQLite: 3.39 on macOS 13, and 3.43 on 14 and 15. Here the product's
// own code runs on conda-forge's builds of those, and must give what it gives on Bun's.
import { beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { queryDatabase } from "../../runtime/database/query/query.ts";
import { openUnguarded } from "../../runtime/database/unguarded.ts";
import { cleanEnv, exec } from "../support/programs.ts";
import { isLinux, lacks, projectRoot, scratch } from "../support/scratch.ts";
import { copyOf, create } from "./support.ts";

const ORDINARY = `
  CREATE TABLE post (id integer PRIMARY KEY AUTOINCREMENT, title text NOT NULL,
    tags text CHECK ((JSON_VALID(tags) OR tags IS NULL)), first_tag AS (tags ->> 0));
  CREATE TABLE keyless (n CHECK (n > 0));
  INSERT INTO keyless (rowid, n) VALUES (5, 1), (9, 2);
  CREATE INDEX post_tags ON post (json_array_length(tags));
  CREATE VIRTUAL TABLE search USING fts5(title, content=post, content_rowid=id);
  CREATE VIRTUAL TABLE area USING rtree(id, low, high);
  CREATE TRIGGER post_added AFTER INSERT ON post BEGIN
    INSERT INTO search (rowid, title) VALUES (new.id, new.title);
    INSERT INTO area VALUES (new.id, 0, 1);
  END;
  CREATE VIEW hits AS SELECT highlight(search, 0, '[', ']') AS title FROM search WHERE search MATCH 'old';
  CREATE VIEW tagged AS SELECT post.id, value FROM post, json_each(tags);
  INSERT INTO post (title, tags) VALUES ('old', '["a"]'), ('other', NULL)`;
const EDIT = `INSERT INTO post (title, tags) VALUES ('new', '["b"]'); UPDATE post SET tags = '["c"]' WHERE id = 2`;
const HOSTILE = `
  CREATE VIEW loads AS SELECT load_extension('missing');
  CREATE VIEW points AS SELECT fts3_tokenizer('simple');
  CREATE TABLE bait (n);
  CREATE TRIGGER bite AFTER INSERT ON bait BEGIN SELECT load_extension('missing'); END`;
const REFUSALS = ["load_extension", "fts3_tokenizer", "load_extension"].map((name) =>
  expect.stringContaining(`unsafe use of ${name}`),
);

let files;
let reference;

async function workOn(library = undefined) {
  const preload = library ? ["--preload", join(import.meta.dir, "old-sqlite-driver.ts")] : [];
  const script = [join(import.meta.dir, "old-sqlite-work.ts"), JSON.stringify({ ...files, folder: scratch() })];
  const env = cleanEnv(library && { TASUKU_TEST_SQLITE: library });
  const { code, stdout, stderr } = await exec([process.execPath, ...preload, ...script], { env });
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

beforeAll(async () => {
  const base = create(ORDINARY);
  files = { base, theirs: copyOf(base, EDIT), hostile: create(HOSTILE) };
  reference = await workOn();
});

test("Bun's own SQLite takes an ordinary database, and refuses a hostile one", () => {
  const diff = { tables: expect.arrayContaining([expect.objectContaining({ name: "post", inserted: 1, updated: 1 })]) };
  const copied = ["a", null, 5, 9];
  expect(reference.results).toMatchObject({
    ...{ check: ["ok"], snapshots: [copied, copied], structure: expect.any(Array), diffs: [diff, diff], write: [7] },
    merge: { applied: true, conflicts: [], found: [3] },
  });
  expect(reference.refusals).toEqual(REFUSALS);
  if (isLinux) expect(reference.trusts).toEqual([0, 0]);
});

for (const [version, trusts] of Object.entries({ "3.39": [1, 1], "3.43": [0, 1] })) {
  const library = `/opt/tasuku-sqlite-${version}/lib/libsqlite3.so`;
  test.skipIf(lacks(existsSync(library), `SQLite ${version}, as .ci/run installs it`))(
    `SQLite ${version} gives the same results, and trusts a schema only where it must`,
    async () => {
      const { results } = reference;
      const expected = { version: expect.stringContaining(`${version}.`), trusts, results, refusals: REFUSALS };
      expect(await workOn(library)).toEqual(expected);
    },
  );
}

test("the connections that run an app's views and triggers refuse a hostile schema too", async () => {
  const options = { access: "read", scratchFolder: scratch(), signal: new AbortController().signal };
  using result = await queryDatabase({ path: files.base, sql: "SELECT * FROM hits", ...options });
  expect([...result.statements[0].batches()].flat()).toEqual([["[old]"]]);
  const query = queryDatabase({ path: files.hostile, sql: "SELECT * FROM points", ...options });
  await expect(query).rejects.toThrow("unsafe use of fts3_tokenizer");
  using db = openUnguarded(copyOf(files.hostile));
  expect(() => db.exec("INSERT INTO bait VALUES (1)")).toThrow("unsafe use of load_extension");
});

test("no connection gains a function that a schema could call, and one place decides about trust", () => {
  const sources = [...new Bun.Glob("runtime/**/*.ts").scanSync(projectRoot)];
  const matching = (pattern) => sources.filter((path) => pattern.test(readFileSync(join(projectRoot, path), "utf8")));
  expect(matching(/loadExtension|allowExtension|\.(function|aggregate)\(/)).toEqual([]);
  expect(matching(/PRAGMA trusted_schema = (?!ON)/)).toEqual(["runtime/database/schema-trust.ts"]);
});
