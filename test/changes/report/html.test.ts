import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { createCodeRenderer } from "../../../runtime/changes/report/code.ts";
import { renderReport } from "../../../runtime/changes/report/html.ts";
import { formatValue } from "../../../runtime/changes/report/rows.ts";
import { schemaLines } from "../../../runtime/changes/report/schema-lines.ts";
import { reviewWarnings } from "../../../runtime/changes/report/warnings.ts";
import { exec } from "../../support/programs.ts";
import { projectRoot } from "../../support/scratch.ts";
import { realDiff } from "./example.ts";

const NOTHING = { id: "a", state: "completed", live: false, files: [], schema: [], tables: [] };
const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'", "&#x2F;": "/" };
const textOf = (markup) => markup.replace(/<[^>]*>/g, "").replace(/&[#\w]+;/g, (entity) => ENTITIES[entity]);

test("a page with no changes loads no diff library", async () => {
  const script = `const { renderReport } = await import("./runtime/changes/report/html.ts");
    console.log(await renderReport({ diff: ${JSON.stringify(NOTHING)}, patch: "" }), Object.keys(require.cache).join());`;
  const { stdout } = await exec([process.execPath, "-e", script], { cwd: projectRoot });
  expect(stdout).toContain("No changes.");
  expect(stdout).toContain("report/markup.ts");
  expect(stdout).not.toMatch(/diff2html|highlight\.js/);
});

test("it does not claim that nothing changed when something could not be compared", async () => {
  const diff = { ...NOTHING, warnings: [{ code: "database_missing", message: "The database was deleted." }] };
  const page = await renderReport({ diff, patch: "", warnings: diff.warnings });
  expect(page).not.toContain("No changes.");
  expect(page.match(/The database was deleted/g)).toHaveLength(1);
});

test("warns of lost rows, and of a schema change that no file repeats", async () => {
  const sql = "CREATE TABLE a (x); CREATE TABLE b (x); INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1), (2);";
  const { diff } = await realDiff({ sql, change: "DROP TABLE a; DELETE FROM b WHERE x = 1;" });
  expect(reviewWarnings({ diff }).map(({ message }) => message)).toEqual([
    "Table a was dropped with its 2 rows.",
    "Table b lost 1 of its 2 rows.",
    expect.stringContaining("no migration"),
  ]);
  const warns = (path, hasMigration = undefined) =>
    reviewWarnings({ diff: { ...diff, files: [{ path, status: "added" }] }, hasMigration }).length === 3;
  expect(["migrations/1.js", "prisma/schema.prisma", "src/db/schema.ts"].filter((path) => warns(path))).toEqual([]);
  expect([warns("src/app.ts"), warns("src/app.ts", true), warns("seed.sql", false)]).toEqual([true, false, true]);
});

test("an update in a table without a key is no loss, as it is none to promote", async () => {
  const { diff } = await realDiff({
    sql: "CREATE TABLE t (x); INSERT INTO t VALUES (1);",
    change: "UPDATE t SET x = 2;",
  });
  expect([diff.tables[0].deleted, reviewWarnings({ diff })]).toEqual([1, []]);
});

test("says what it cut from a file, a line, a table and the patch", async () => {
  const input = await realDiff({
    edit: { "many.txt": "line\n".repeat(2000), "wide.txt": `${"x".repeat(5000)}\n` },
    change: "CREATE TABLE t (x); INSERT INTO t VALUES (1), (2), (3);",
    samples: 1,
  });
  const page = await renderReport({ ...input, patchTruncated: true });
  for (const note of ["501 more lines", "4,001 more characters", "2 more changed rows", "too long to read"]) {
    expect(page).toContain(note);
  }
});

test("colours and word marks never change, drop or reorder a line", async () => {
  const piece = fc.constantFrom(
    ..."<>&\"'`/*\\ \t-+@é🙂a1",
    "</tr>",
    "<ins>",
    "&lt;",
    "const ",
    "-- ",
    "++ ",
    "@@ ",
    "${",
    "diff --git ",
  );
  const lines = fc.array(fc.string({ unit: piece }), { minLength: 1, maxLength: 4 });
  const property = async (before, after, path) => {
    const hunk = [...before.map((line) => `-${line}`), ...after.map((line) => `+${line}`)];
    const header = `@@ -1,${before.length} +1,${after.length} @@`;
    const { html } = await createCodeRenderer(100).render([header, ...hunk, header, " end"].join("\n"), path);
    const shown = [...html.matchAll(/<td>([-+])<td>(.*?)<\/tr>/g)].map(([, sign, code]) => sign + textOf(code));
    expect(shown).toEqual(hunk);
  };
  const path = fc.constantFrom("a.ts", "a.sql", "a.html", "a.txt");
  const examples = [[["-- a comment"], ["++ b"], "a.sql"]];
  await fc.assert(fc.asyncProperty(lines, lines, path, property), { seed: 8, numRuns: 500, examples });
});

test("a file too costly to colour is shown plain, and the next is coloured again", async () => {
  const code = createCodeRenderer(1000);
  const added = (lines) => [`@@ -0,0 +1,${lines.length} @@`, ...lines.map((line) => `+${line}`)].join("\n");
  const costly = await code.render(added(Array(100).fill(`int ${"a".repeat(900)};`)), "a.c");
  expect(costly.html.match(/<td>int a+;/g)).toHaveLength(100);
  expect((await code.render(added(["int a;"]), "b.c")).html).toContain('<span class="hl-type">int</span>');
});

test("values that differ never look alike", () => {
  const values = [
    null,
    "NULL",
    1,
    "1",
    "'1'",
    { real: "1.0" },
    "1.0",
    "",
    " ",
    "a",
    "a ",
    { blob: "00", bytes: 1 },
    "x'00'",
    "a\nb",
    "a\\nb",
  ];
  expect(new Set(values.map(formatValue)).size).toBe(values.length);
  expect(formatValue({ blob: "00ff", bytes: 2000 })).toBe("x'00ff…' (2,000 bytes)");
  expect(formatValue({ integer: "9007199254740993" })).toBe("9007199254740993");
});

test("an added column is one added line, however the table was typed", () => {
  const start = "CREATE TABLE t (a DECIMAL(10, 2), -- it's (a)\n b DEFAULT ',  )'";
  expect(schemaLines({ type: "table", before: `${start})`, after: `${start}, c TEXT)` })).toEqual([
    " CREATE TABLE t (",
    "   a DECIMAL(10, 2),",
    "   -- it's (a)",
    "   b DEFAULT ',  )',",
    "+  c TEXT",
    " )",
  ]);
  const respaced = { type: "table", before: "CREATE TABLE t (a)", after: "CREATE TABLE t ( a )" };
  expect(schemaLines(respaced)).toEqual(["-CREATE TABLE t (a)", "+CREATE TABLE t ( a )"]);
});
