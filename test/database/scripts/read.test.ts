import { expect, test } from "bun:test";
import { readStatements } from "../../../runtime/database/scripts/read.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";

const statementsOf = (script) =>
  readStatements(writeFiles(scratch(), { "1.sql": script }), "1.sql").map(
    ({ line, sql }) => `${line}: ${sql.replace(/\s*;$/, "")}`,
  );

test.each([
  ["-- +goose Up", "-- +goose Down"],
  ["--+goose up", "  -- +goose DOWN  "],
  ["-- migrate:up transaction:false", "-- migrate:down transaction:false"],
  ["-- +migrate Up notransaction", "-- +migrate Down"],
  ["-- Up", "-- Down"],
  ["-- Up Migration", "-- Down Migration"],
  ["# --- !Ups", "# --- !Downs"],
  ["-- // create a", "-- //@UNDO"],
  ["", "---- create above / drop below ----"],
])("between %j and %j is the migration, however the file was saved", (up, down) => {
  const script = `${up}\nCREATE TABLE a (b);\n\n${down}\nDROP TABLE a; it's\n.read junk\n`;
  const windows = `\ufeff${script.replaceAll("\n", "\r\n")}`;
  for (const saved of [script, windows, Buffer.from(windows, "utf16le"), script.replaceAll("\n", "\r")]) {
    expect(statementsOf(saved)).toEqual(["2: CREATE TABLE a (b)"]);
  }
});

test("the rollback may come first, and lines are still the file's", () => {
  const script = "-- migrate:down\nDROP TABLE a;\n-- migrate:up\nSELECT 1\n-- migrate:down\nX\n-- migrate:up\nSELECT 2";
  expect(statementsOf(script)).toEqual(["4: SELECT 1", "8: SELECT 2"]);
});

test("goose's statement markers keep a trigger whole", () => {
  const trigger = "CREATE TRIGGER t AFTER INSERT ON a BEGIN\nSELECT 1;\nEND";
  const script = `-- +goose Up\n-- +goose StatementBegin\n${trigger};\n-- +goose StatementEnd\n-- +goose Down\nDROP TRIGGER t;`;
  expect(statementsOf(script)).toEqual([`3: ${trigger}`]);
});

test.each([
  "SELECT '\n-- +goose Down\n';",
  "/*\n-- migrate:down\n*/ SELECT 1;",
  "CREATE TABLE votes (\n-- up\nup,\n-- down\ndown);",
  "SELECT 1; -- down",
  "-- down votes are counted too\nSELECT 1;",
  "-- migrate:download\nSELECT 1;",
])("%j holds no marker", (script) => {
  expect(statementsOf(`${script}\nSELECT 2;`)).toHaveLength(2);
});

test("goose's substitution of variables is refused, not ignored", () => {
  expect(() => statementsOf("-- +goose Up\n-- +goose ENVSUB ON\nSELECT '${A}';")).toThrow("environment variables");
});
