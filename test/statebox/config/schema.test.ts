import { expect, test } from "bun:test";
import { parse } from "yaml";
import { decodeConfig } from "../../../runtime/statebox/config/decode.ts";
import { ConfigFile } from "../../../runtime/statebox/config/schema.ts";
import { configSchemaText } from "../../../scripts/config-schema.ts";
import { projectRoot } from "../../support/scratch.ts";
import { read } from "../../support/statebox.ts";

const decode = (yaml) => decodeConfig(parse(yaml.startsWith("database") ? yaml : `database: {path: a.db}\n${yaml}`));

function problems(yaml) {
  try {
    decode(yaml);
  } catch (error) {
    return error.errors.map(({ path, message }) => `${path}: ${message}`);
  }
}

test("the JSON Schema for editors is fresh (npm run build:schema), and is in the package", () => {
  expect(read(projectRoot, "docs/statebox.schema.json")).toBe(configSchemaText());
  expect(JSON.parse(read(projectRoot, "package.json")).files).toContain("docs/statebox.schema.json");
});

test("the manual describes every key", () => {
  const keys = Object.entries(ConfigFile.properties).flatMap(([name, { properties }]) =>
    properties ? Object.keys(properties).map((key) => `${name}.${key}`) : name,
  );
  const manual = read(projectRoot, "docs/configuration.md");
  expect(keys.filter((key) => !manual.includes(`\`${key}\``))).toEqual([]);
});

test("nulls, one value for a list, quoted numbers, capitals and backslashes are understood", () => {
  const yaml = `database: {path: ' data\\a.db', sandbox_path_env: DB, url_format: null}
version: "1"
adapter: " Prisma"
migrations: {order: Number, bookkeeping_tables: migrations, apply: null}
worktree: {include: [.env, null]}
diff: {samples: "0"}
provider:`;
  expect(decode(yaml)).toEqual({
    adapter: "prisma",
    database: { path: "data/a.db", variables: ["DB"], format: "file-url" },
    databases: {},
    variables: {},
    migrations: { dir: "prisma/migrations", apply: null, order: "number", bookkeepingTables: ["migrations"] },
    worktree: { include: [".env"], setup: null, spares: 0 },
    diff: { samples: 0 },
    checkpoints: { auto: true },
    confine: false,
    checks: {},
    checkTimeout: 1800,
    storage: { compact: false },
    provider: { default: null, kinds: {} },
  });
});

test.each([
  ["database:", "/database/path: is required"],
  ["database:\npath: a.db", "/path: unknown key; check the indentation: it belongs at database.path"],
  ["database: a.db", "/database: must hold keys and values"],
  ["database: {path: 5}", "/database/path: must be text; put it in quotes"],
  ["database: {path: ' '}", "/database/path: must not be empty"],
  ["database: {path: 'file:a.db'}", expect.stringContaining("/database/path: must be the plain path")],
  ["database: {path: a, sandbox_path_env: [A, PORT]}", expect.stringContaining("env/1: must be the name of a")],
  ["worktree: {include: 5}", "/worktree/include: must be text; put it in quotes"],
  ["migrations: {dir: /sql}", "/migrations/dir: must be relative to statebox.yml"],
  ["migrations: {order: date}", "/migrations/order: must be one of name, number"],
  ["migrations: {apply: true}", "/migrations/apply: must be text; put it in quotes"],
  ["migrations: {bookkeeping: a}", "/migrations/bookkeeping: unknown key; did you mean bookkeeping_tables?"],
  ["diff: {samples: 2.5}", "/diff/samples: must be a whole number up to 1000"],
  ["provider: {kinds: {review: [a]}}", "/provider/kinds/review: must be text; put it in quotes"],
])("%j has one problem, which is named", (yaml, problem) => {
  expect(problems(yaml)).toEqual([problem]);
});

test("all problems are reported at once", () => {
  expect(problems("adapter: x\ndiff: {samples: -1}\nwork: 1")).toHaveLength(3);
});

test.each([
  ["databases: {Main: {path: b}}", "/databases/Main: the name is reserved"],
  ["databases: {1st: {path: b}}", "/databases/1st: the name must be up to 32"],
  ["databases: {q: {path: b}, Q: {path: c}}", "/databases/Q: the name differs from q only in case"],
  ["databases: {q: {path: ./x/../a.db}}", "/databases/q/path: is the file of the database main"],
  ["databases: {q: }", "/databases/q/path: is required"],
  ["databases: {q: {path: b, sandbox_path_env: DATABASE_URL}}", "/databases/q/sandbox_path_env: DATABASE_URL leads"],
  ["variables: {PORT: a}", "/variables/PORT: must be the name of a variable"],
  ["variables: {DATABASE_URL: a}", "/variables/DATABASE_URL: leads to a database already"],
  [`variables: {A: '\${HOST}'}`, "/variables/A: has an unknown placeholder"],
  [`variables: {A: 'x:\${PORT'}`, "/variables/A: has an unknown placeholder"],
  ["variables: {A: 'x:$PORT'}", "/variables/A: has $PORT without braces"],
])("%j is refused", (yaml, problem) => {
  expect(problems(`database: {path: a.db}\n${yaml}`)).toEqual([expect.stringContaining(problem)]);
});
