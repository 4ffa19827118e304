import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { indexPatch } from "../../../runtime/changes/report/patch.ts";
import { schemaLines } from "../../../runtime/changes/report/schema-lines.ts";
import { literal, quote, tokenize, unquote } from "../../../runtime/database/sql.ts";
import { listFileChanges, readPatch } from "../../../runtime/git/changes.ts";
import { git, makeRepository } from "../../support/programs.ts";

const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((all) => all.join(""));

test("each file gets its own lines of git's patch, whatever its name and content", async () => {
  const name = textOf(" ", '"', "\\", "\t", "\n", "\x1b", "\x7f", "ß", "字", " b", "\\303", "a").map(
    (rest) => `f${rest}`,
  );
  const line = textOf("diff --git a/f b/f", "@@ -1 +1 @@", "+++ ", "\r", " ", "x");
  const files = fc.uniqueArray(fc.tuple(name, line), { selector: ([path]) => path, minLength: 1, size: "medium" });
  const holds = async (written) => {
    const cwd = makeRepository();
    for (const [path, text] of written) writeFileSync(join(cwd, path), `${text}\n`);
    git(cwd, "add", "--all");
    const tree = git(cwd, "write-tree");
    const patchOf = indexPatch((await readPatch("HEAD", tree, 1e6, { cwd })).text);
    const found = (await listFileChanges("HEAD", tree, { cwd })).map((file) => [file.path, patchOf(file)?.hunks]);
    expect(new Map(found)).toEqual(new Map(written.map(([path, text]) => [path, `@@ -0,0 +1 @@\n+${text}`])));
  };
  await fc.assert(fc.asyncProperty(files, holds), { seed: 7, numRuns: 15 });
});

const nasty = textOf("'", '"', "`", "--", "/*", "*/", ",", "(", ")", " ", "é", "\\", "a");

test("the tokenizer gives back the names and strings that were quoted, and no comment", () => {
  const item = fc.tuple(nasty, fc.constantFrom(quote, literal), fc.constantFrom(" ", "\n", "-- ' \n", '/* " */'));
  const holds = (items) => {
    const sql = items.map(([text, wrap, gap]) => wrap(text) + gap).join("");
    expect(tokenize(sql).map(unquote)).toEqual(items.map(([text]) => text));
  };
  fc.assert(fc.property(fc.array(item), holds), { seed: 7, numRuns: 500 });
});

test("an added column is the only changed line, whatever stood before the closing bracket", () => {
  const holds = (name, text, gap) => {
    const start = `CREATE TABLE t (${quote(name)} CHECK (1 IN (1, 2)), b DEFAULT ${literal(text)}${gap}`;
    const lines = schemaLines({ type: "table", before: `${start})`, after: `${start}, c INT)` });
    expect(lines.filter((line) => !line.startsWith(" "))).toEqual(["+  c INT"]);
    expect(lines.filter((line) => /\s,$/.test(line))).toEqual([]);
  };
  const gap = fc.constantFrom("", " ", "\n", "\r\n  ", " -- note\n", " /* note */\n");
  fc.assert(fc.property(nasty, nasty, gap, holds), { seed: 7, numRuns: 300 });
});
