// What real loaders make of a dotenv file that we rewrote.
import { expect, test } from "bun:test";
import { createRequire } from "node:module";
import { join } from "node:path";
import { parseEnv } from "node:util";
import * as fc from "fast-check";
import { parseDotenv, rewriteDotenv } from "../../../runtime/statebox/config/dotenv.ts";
import { installTools } from "../../support/tools.ts";

const dotenv = createRequire(join(installTools("test/statebox/config/loaders"), "package.json"))("dotenv");
const pathOf = (...pieces) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 4 }).map((all) => `/new${all.join("")}.db`);
const rewrite = (text, path) =>
  rewriteDotenv(Buffer.from(text), (name, value) =>
    name === "DB" ? path : value.replace("/old.db", () => path),
  ).toString();

test("the dotenv package finds the new path wherever it found the old, and all else as it was", () => {
  const entry = fc
    .tuple(
      fc.constantFrom("DB=", "export DB=", " DB = ", "DB: ", "URL=", "URL=", "X=", "# DB="),
      fc.constantFrom("", '"', "'", "`"),
      fc.constantFrom("/old.db", "file:/old.db?a=1&b=$C", "a\\nb /old.db", "é", "x y"),
      fc.constantFrom("", "  ", " # note"),
    )
    .map(([start, mark, value, end]) => start + mark + value + mark + end);
  const other = fc.constantFrom(
    "",
    "words",
    "Y=",
    'Y="stray',
    "Y='90s",
    'Y="a\\"b"',
    'Y="one\nDB=inside\ntwo"',
    'Y="C:\\"',
  );
  const file = fc.tuple(fc.constantFrom("", "\ufeff"), fc.array(fc.oneof(entry, other)), fc.constantFrom("\n", "\r\n"));
  const holds = ([bom, lines, eol], path) => {
    const text = bom + lines.join(eol);
    const before = Object.entries(dotenv.parse(text));
    const expected = before.map(([name, value]) => [name, name === "DB" ? path : value.replace("/old.db", () => path)]);
    expect(dotenv.parse(rewrite(text, path))).toEqual(Object.fromEntries(expected));
  };
  fc.assert(fc.property(file, pathOf("/", "é", "-", "a"), holds), { seed: 7, numRuns: 3000 });
  const line = fc.constantFrom("DB=./old.db", 'DB="./old.db" # note', "DB='./old.db'", "DB=", "DB=#note");
  const isRead = (text, path) => dotenv.parse(rewrite(text, path)).DB === path;
  fc.assert(fc.property(line, pathOf(" ", "#", "'", '"', "$", "\\n", "&", "é"), isRead), { seed: 7, numRuns: 1000 });
});

test("a shell that sources the file gets the new path, and still expands the rest", () => {
  const holds = (mark, path) => {
    const script = `C=c\n${rewrite(`export DB=${mark}./old.db${mark} # note\nURL="\${C}:/old.db"`, path)}\necho "$DB|$URL"`;
    expect(Bun.spawnSync(["sh", "-c", script]).stdout.toString()).toBe(`${path}|c:${path}\n`);
  };
  fc.assert(fc.property(fc.constantFrom("", '"', "'"), pathOf(" ", "#", "'", "&", "(", ";", "é"), holds), {
    seed: 7,
    numRuns: 60,
  });
});

test("an entry after a very long value is still found", () => {
  for (const value of [`"${"a\n".repeat(2e6)}"`, "a ".repeat(2e6), `a${" ".repeat(4e6)}b`]) {
    expect(parseDotenv(Buffer.from(`KEY=${value}\nDB=x`)).get("DB")).toBe("x");
  }
});

test("node:util reads ordinary files as we do, but can lose or shorten the database's variable", () => {
  const ours = (text) => Object.fromEntries(parseDotenv(Buffer.from(text)));
  const ordinary = "# note\r\nexport A=1 # note\r\nB = 'x y'\r\nC=\"a\nD=inside\"\r\nDB=${C}/a.db";
  expect(ours(ordinary)).toEqual({ ...parseEnv(ordinary) });

  const strayQuote = "ERA='90s\nDB=a.db\nNAME='x'";
  expect([dotenv.parse(strayQuote).DB, ours(strayQuote).DB]).toEqual(["a.db", "a.db"]);
  expect(parseEnv(strayQuote).DB).toBeUndefined();
  expect([ours("DB=c#/a.db").DB, parseEnv("DB=c#/a.db").DB]).toEqual(["c#/a.db", "c"]);
});
