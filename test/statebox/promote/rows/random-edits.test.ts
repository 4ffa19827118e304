import { expect, test } from "bun:test";
import { column, makeApp, sql } from "../../../support/statebox.ts";

const BACKFILL = "ALTER TABLE users ADD uid; UPDATE users SET uid = hex(randomblob(8));";
const LOOKALIKE = "0123456789ABCDEF";
const DATA = ["promote", "foo", "--yes", "--data"];
const uids = (path) => column(path, "SELECT uid FROM users ORDER BY id");

async function synced(by, uid = undefined) {
  const app = makeApp();
  const { db_path } = await app.sandbox("foo");
  app.commit({ "migrations/002.sql": BACKFILL });
  sql(app.db, BACKFILL);
  await app.json("sync", "foo");
  if (by === "migrate") await app.json("migrate", "foo");
  if (by === "hand") sql(db_path, BACKFILL);
  if (uid) sql(db_path, `UPDATE users SET uid = '${uid}' WHERE id = 1`);
  sql(db_path, "UPDATE posts SET title = 'edited' WHERE id = 1");
  return { app, before: uids(app.db) };
}

test.each([
  ["migrate", LOOKALIKE, true],
  ["hand", "mine", false],
])("an edit to a random value is counted and asked about (run by %s)", async (by, uid, exact) => {
  const { app, before } = await synced(by, uid);
  const counted = await app.json("promote", "foo", "--dry-run");
  expect(counted).toMatchObject({ rows_not_promoted: 2, rows_not_promoted_exact: exact });
  await app.refused("row_conflict", ...DATA);
  await app.json(...DATA, "--on-conflict", "theirs");
  expect(uids(app.db)).toEqual([uid, ...before.slice(1)]);
});

test.each([
  ["migrate", undefined, []],
  ["nobody", undefined, []],
  ["hand", LOOKALIKE, [expect.stringContaining("users.uid")]],
])("the real values stay, with a warning only if an edit could hide (run by %s)", async (by, uid, expected) => {
  const { app, before } = await synced(by, uid);
  const { warnings } = await app.json(...DATA);
  expect(warnings.filter(({ code }) => code === "rows_not_merged").map(({ message }) => message)).toEqual(expected);
  expect(uids(app.db)).toEqual(before);
});
