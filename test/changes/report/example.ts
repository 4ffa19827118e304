import { Database } from "bun:sqlite";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { compareDatabase } from "../../../runtime/changes/database-changes.ts";
import { listFileChanges, readPatch } from "../../../runtime/git/changes.ts";
import { databaseChangeOf } from "../../../runtime/protocol/diff.ts";
import { git, makeRepository } from "../../support/programs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";

/** The real diff of a real repository and database. `edit` is files to write, or a function of the folder. */
export async function realDiff({ files = {}, edit = {}, sql = "", change = "", samples = 5, head = {} }) {
  const cwd = makeRepository({ ".keep": "", ...files });
  if (typeof edit === "function") edit(cwd);
  else writeFiles(cwd, edit);
  git(cwd, "add", "--all");
  const tree = git(cwd, "write-tree");

  const database = databaseDiff({ sql, change, samples });
  const changed = await listFileChanges("HEAD", tree, { cwd });
  return {
    diff: { id: "example", state: "completed", live: false, files: changed, ...database, ...head },
    patch: (await readPatch("HEAD", tree, 2 ** 26, { cwd })).text,
  };
}

export function databaseDiff({ sql = "", change = "", samples = 5 }) {
  const [baseline, fork] = ["baseline.db", "fork.db"].map((name) => join(scratch(), name));
  runSql(baseline, sql);
  copyFileSync(baseline, fork);
  runSql(fork, change);
  return databaseChangeOf(compareDatabase({ baseline, fork, samples }));
}

function runSql(path, sql) {
  using database = new Database(path);
  database.run(`PRAGMA synchronous = OFF; VACUUM; ${sql}`.trim());
}

const MIGRATION = `ALTER TABLE customers ADD COLUMN tier TEXT NOT NULL DEFAULT 'basic';
UPDATE customers SET tier = 'gold' WHERE spent >= 500;
`;
const pricing = (rate) => `export function total(customer: Customer, cents: number): number {
  const discount = ${rate};
  return Math.round(cents * (1 - discount));
}
`;

/** The change in the README's picture. */
export function shopDiff() {
  return realDiff({
    head: { id: "loyalty-tiers" },
    files: { "src/pricing.ts": pricing("customer.spent > 1000 ? 0.05 : 0") },
    edit: { "src/pricing.ts": pricing('customer.tier === "gold" ? 0.1 : 0'), "migrations/004_tiers.sql": MIGRATION },
    sql: `CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT, spent INTEGER);
      INSERT INTO customers VALUES (1, 'Acme', 'orders@acme.example', 1250), (2, 'Globex', NULL, 640),
        (3, 'Initech', 'it@initech.example', 80), (4, 'Test account', NULL, 0);`,
    change: `${MIGRATION} UPDATE customers SET email = 'hello@globex.example' WHERE id = 2;
      DELETE FROM customers WHERE id = 4; INSERT INTO customers VALUES (5, 'Umbrella', 'buy@umbrella.example', 0, 'basic');`,
  });
}
