import { expect, test } from "bun:test";
import { chmodSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import picocolors from "picocolors";
import { renderDiff } from "../../../runtime/cli/terminal/diff.ts";
import { paintPatch } from "../../../runtime/cli/terminal/patch-lines.ts";
import { realDiff, shopDiff } from "../../changes/report/example.ts";
import { writeFiles } from "../../support/scratch.ts";

function render(input, { stat = false, columns = 80 } = {}) {
  // The developer's FORCE_COLOR must not reach these tests, and stripping colours would hide an escape that leaked.
  delete process.env.FORCE_COLOR;
  return renderDiff(input, { stat, stream: { isTTY: false, columns } });
}

test("files, schema and rows, whole and as a summary", async () => {
  const input = await shopDiff();
  expect(render(input, { columns: 100 })).toMatchSnapshot();
  expect(render(input, { stat: true })).toMatchSnapshot();
});

test("says whether it is live or frozen", async () => {
  const heading = async (head) => render(await realDiff({ head }));
  expect(await heading({})).toBe("Sandbox example · completed · frozen\n\nNo changes.\n");
  expect(await heading({ state: "active", live: true })).toStartWith("Sandbox example · active · live\n");
  expect(await heading({ live: true })).toContain("live, edited since finalize");
});

test("control characters in names, lines and values are shown, not obeyed", async () => {
  const odd = "a\x1b[2J\r\x9b\u202eb";
  const shown = "a\\x1b[2J\\r\\x9b\\u202eb";
  const input = await realDiff({
    edit: { [`${odd}\n"`]: `${odd}\n` },
    sql: `CREATE TABLE "${odd}" ("${odd}"); INSERT INTO "${odd}" VALUES ('${odd}');`,
    change: `DROP TABLE "${odd}";`,
  });
  expect(render(input)).toContain(`A ${shown}\\n"  +1\n@@ -0,0 +1 @@\n+${shown}\n`);
  for (const stat of [false, true]) expect(render(input, { stat }).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
});

test("renames, modes, links and binary files each get their own lines", async () => {
  const edit = (folder) => {
    renameSync(join(folder, "old é.txt"), join(folder, "new é.txt"));
    chmodSync(join(folder, "run.sh"), 0o755);
    rmSync(join(folder, "link"));
    symlinkSync("target", join(folder, "link"));
    writeFiles(folder, { "image.bin": "\0\x01", "z.txt": "diff --git a/run.sh b/run.sh\n", żółć: "x\r\n" });
  };
  const text = render(await realDiff({ files: { "old é.txt": "same\n", "run.sh": "true\n", link: "file\n" }, edit }));
  expect(text).toContain("R old é.txt → new é.txt\n\n");
  expect(text).toContain("M run.sh  mode 100644 → 100755\n\n");
  expect(text).toContain("M link  +1 -1  symbolic link\n@@ -1 +0,0 @@\n-file\n@@ -0,0 +1 @@\n+target\n");
  expect(text).toContain("A image.bin  binary\n\n");
  expect(text).toContain("A żółć  +1\n@@ -0,0 +1 @@\n+x\n");
});

test("a change of line endings can be seen", async () => {
  expect(render(await realDiff({ files: { a: "x\n" }, edit: { a: "x\r\n" } }))).toContain("-x\n+x\\r\n");
});

test("a table too wide for the terminal is listed downwards, with no value cut", async () => {
  const long = "v".repeat(30);
  const input = await realDiff({
    sql: "CREATE TABLE t (id INTEGER PRIMARY KEY, constructor, b); INSERT INTO t VALUES (1, 0, 0);",
    change: `UPDATE t SET b = NULL; INSERT INTO t VALUES (2, '${long}', '${long}');`,
  });
  expect(render(input, { columns: 100 })).toContain(`  +  2   ${long}  ${long}\n`);
  const narrow = render(input, { columns: 50 });
  expect(narrow).toContain(`  +  id           2\n     constructor  ${long}\n     b            ${long}\n`);
  expect(narrow).toContain("  ~  id           1\n     constructor  0\n     b            0 → NULL\n");
});

test("the words that changed stand out", () => {
  const { red, green, inverse } = picocolors.createColors(true);
  expect(paintPatch(["-let total = 1;", "+let totals = 1;", " x"], picocolors.createColors(true))).toEqual([
    red(`-let ${inverse("total")} = 1;`),
    green(`+let ${inverse("totals")} = 1;`),
    " x",
  ]);
});
