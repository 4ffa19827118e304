import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { findBrokenKeys } from "../../../runtime/database/loss/foreign-keys.ts";
import { findLosses } from "../../../runtime/database/loss/losses.ts";
import { readVersions } from "../../../runtime/database/loss/versions.ts";
import { attachImmutable } from "../../../runtime/database/open.ts";
import { asConnection, openUnguarded } from "../../../runtime/database/unguarded.ts";
import { scratch } from "../../support/scratch.ts";

/** Calls `look` inside the migration's open transaction, with the earlier state attached as `before`. */
export function duringMigration(start, migration, look) {
  const [before, after] = ["before.db", "after.db"].map((name) => join(scratch("loss"), name));
  {
    using first = openUnguarded(before);
    first.exec(`PRAGMA synchronous = OFF; BEGIN; ${start}; COMMIT`);
  }
  copyFileSync(before, after);
  using raw = openUnguarded(after);
  raw.exec(`PRAGMA synchronous = OFF; BEGIN; ${migration}`);
  const db = asConnection(raw);
  attachImmutable(db, before, "before");
  return look(db, after);
}

export const describeLoss = ({ kind, table, column, count }) =>
  `${kind} ${table}${column ? `.${column}` : ""} ${count}`;

export function verdictOn(db, mayHaveChanged = (_) => true) {
  const versions = readVersions(db, { isBookkeeping: (table) => table === "history", mayHaveChanged });
  const { losses, renames } = findLosses(versions);
  return {
    losses: losses.map(describeLoss),
    renames: renames.map(({ kind, table, from, to }) => `${kind === "table" ? "" : `${table}.`}${from} → ${to}`),
    broken: findBrokenKeys(versions, renames).map(({ message }) => message),
  };
}

export const verdictOf = (start, migration) => duringMigration(start, migration, (db) => verdictOn(db));

export const rebuild = (table, definition, select, into = "") =>
  `CREATE TABLE fresh ${definition}; INSERT INTO fresh ${into} SELECT ${select} FROM ${table};
   DROP TABLE ${table}; ALTER TABLE fresh RENAME TO ${table};`;

export const series = (count) =>
  `(WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT ${count}) SELECT n FROM s)`;
