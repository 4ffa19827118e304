import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { TasukuError } from "../../../runtime/protocol/errors.ts";
import { decodeConfig } from "../../../runtime/statebox/config/decode.ts";
import { parseDotenv, rewriteDotenv } from "../../../runtime/statebox/config/dotenv.ts";

const seeded = { seed: 7, numRuns: 500 };
const encodings = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\ufeff${text}`),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
];

test("a dotenv variable is found and rewritten however it is written, and nothing else changes", () => {
  const style = fc.record({
    start: fc.constantFrom("DB=", "export DB=", "  DB = ", "DB: "),
    mark: fc.constantFrom("", '"', "'", "`"),
    end: fc.constantFrom("", "  ", " # note"),
    eol: fc.constantFrom("\n", "\r\n", "\r"),
    first: fc.boolean(),
    encode: fc.constantFrom(...encodings),
    value: fc.constantFrom("/plain.db", "/with space/é.db", "/a#b.db", "/it's.db", "/$HOME.db"),
  });
  const holds = ({ start, mark, end, eol, first, encode, value }) => {
    const others = ["# DB=comment", 'KEY="a', 'DB=inside"', "DB_2=à"];
    const line = `${start}${mark}./old.db${mark}${end}`;
    const bytes = encode((first ? [line, ...others] : [...others, line]).join(eol));
    const expected = { DB: "./old.db", KEY: `a${eol}DB=inside`, DB_2: "à" };
    expect(Object.fromEntries(parseDotenv(bytes))).toEqual(expected);
    const rewritten = rewriteDotenv(bytes, (name, old) => (name === "DB" ? value : old));
    expect(Object.fromEntries(parseDotenv(rewritten))).toEqual({ ...expected, DB: value });
  };
  fc.assert(fc.property(style, holds), seeded);
});

test("any bytes survive a rewrite that changes nothing", () => {
  const bytes = fc.uint8Array().map((tail) => Buffer.concat([Buffer.from("A="), tail]));
  fc.assert(
    fc.property(bytes, (file) => rewriteDotenv(file, (_, value) => value).equals(file)),
    seeded,
  );
});

test("any value under any key gives a configuration, or errors that name their keys", () => {
  const keys = fc.constantFrom(
    "version",
    "adapter",
    "database",
    "path",
    "sandbox_path_env",
    "worktree",
    "include",
    "provider",
    "kinds",
    "diff",
    "samples",
  );
  const holds = (document) => {
    try {
      expect(decodeConfig(document).database.path).not.toBe("");
    } catch (error) {
      expect(error).toBeInstanceOf(TasukuError);
      expect(error.errors.length).toBeGreaterThan(0);
    }
  };
  fc.assert(fc.property(fc.anything({ key: keys }), holds), seeded);
});
