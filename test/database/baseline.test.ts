import { expect, test } from "bun:test";
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { baselinePath, captureBaseline } from "../../runtime/database/baseline.ts";
import { checkDatabase } from "../../runtime/database/check.ts";
import { takeFingerprint } from "../../runtime/database/fingerprint.ts";
import { forkDatabase } from "../../runtime/database/fork.ts";
import { projectRoot, scratch } from "../support/scratch.ts";
import { codeOf, copyOf, create, editSchema, folderState, otherProcess, rows, run, series } from "./support.ts";

const TABLE = "CREATE TABLE t (v); INSERT INTO t VALUES (1);";
const WAL = `PRAGMA journal_mode = WAL; ${TABLE}`;
const visible = (store) => readdirSync(store).filter((name) => name !== ".sources");

async function forkOf({ path }) {
  const fork = join(scratch(), "new", "fork.sqlite");
  await forkDatabase(path, fork);
  return fork;
}

test("stores a database once, by its digest, and leaves the source alone", async () => {
  const [source, store] = [create(`${WAL} PRAGMA user_version = 3`), join(scratch(), "store")];
  chmodSync(source, 0o600);
  const was = folderState(dirname(source));
  const progress = [];
  const first = await captureBaseline(source, store, { onProgress: (...bytes) => progress.push(bytes) });
  expect(first.path).toBe(baselinePath(store, Bun.CryptoHasher.hash("sha256", readFileSync(first.path), "hex")));
  expect([first.reused, statSync(first.path).mode & 0o777, progress.at(-1)]).toEqual([false, 0o400, [8192, 8192]]);
  expect(await captureBaseline(source, store)).toEqual({ ...first, reused: true });
  expect(await captureBaseline(copyOf(source), store)).toEqual(first);
  rmSync(first.path);
  expect(await captureBaseline(source, store)).toEqual(first);
  expect([folderState(dirname(source)), visible(store)]).toEqual([was, [`${first.sha256}.sqlite`]]);
  const fork = run(await forkOf(first), "INSERT INTO t VALUES (2)");
  expect(
    rows(fork, "SELECT count(*), journal_mode, user_version FROM t, pragma_journal_mode, pragma_user_version"),
  ).toEqual([[2, "wal", 3]]);
});

test("holds the rows of a live WAL, reached through a link, and notices each commit", async () => {
  const [real, store, source] = [create(WAL), scratch(), join(scratch(), "link.sqlite")];
  symlinkSync(real, source);
  await using app = await otherProcess(real, "");
  for (const value of [2, 3]) {
    await app.ask(`UPDATE t SET v = ${value}`);
    const baseline = await captureBaseline(source, store);
    expect([baseline.reused, rows(await forkOf(baseline), "SELECT v FROM t")]).toEqual([false, [[value]]]);
    expect((await captureBaseline(source, store)).reused).toBe(true);
  }
});

test.each([TABLE, WAL])("a fingerprint changes with a write made at once: %s", async (setup) => {
  const path = create(setup);
  const seen = new Set();
  for (let value = 2; value < 22; value++) seen.add(await takeFingerprint(run(path, `UPDATE t SET v = ${value}`)));
  expect([seen.size, seen.has(await takeFingerprint(path))]).toEqual([20, true]);
});

test("eight processes can capture at once, and clear away a killed capture", async () => {
  const [source, store] = [create(`${WAL} INSERT INTO t SELECT zeroblob(1000) FROM ${series(2000)}`), scratch()];
  mkdirSync(join(store, `.capture-${Bun.spawnSync(["true"]).pid}-dead`));
  const code = `const { captureBaseline } = await import(process.argv[1]); console.log((await captureBaseline(...process.argv.slice(2))).sha256)`;
  const command = [process.execPath, "-e", code, join(projectRoot, "runtime/database/baseline.ts"), source, store];
  const digests = await Promise.all(Array.from({ length: 8 }, () => Bun.spawn(command).stdout.text()));
  expect(visible(store)).toEqual([...new Set(digests)].map((digest) => `${digest.trim()}.sqlite`));
  expect(readdirSync(dirname(source))).toEqual(["db.sqlite"]);
});

test("a missing source is empty; a locked, bad or abandoned capture leaves nothing", async () => {
  const [source, store] = [create(TABLE), scratch()];
  expect(await captureBaseline(join(scratch(), "missing"), scratch())).toMatchObject({ bytes: 0 });
  await using _writer = await otherProcess(source, `db.run("BEGIN EXCLUSIVE")`);
  await expect(captureBaseline(source, store, { busyTimeoutMs: 50 })).rejects.toMatchObject({
    code: "database_locked",
  });
  await expect(captureBaseline(source, store, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({
    name: "TimeoutError",
  });
  await expect(captureBaseline(import.meta.path, store)).rejects.toMatchObject({ code: "not_a_database" });
  expect(visible(store)).toEqual([]);
});

test("a schema with the application's own collation is copied page for page", async () => {
  const source = editSchema(
    create("CREATE TABLE t (v COLLATE NOCASE); INSERT INTO t VALUES (1)"),
    "UPDATE sqlite_master SET sql = replace(sql, 'NOCASE', 'LOCALIZED')",
  );
  expect(readFileSync((await captureBaseline(source, scratch())).path)).toEqual(readFileSync(source));
});

test("a fork that fails leaves nothing", async () => {
  const folder = scratch();
  await expect(forkDatabase(join(folder, "gone"), join(folder, "fork"))).rejects.toMatchObject({
    code: "baseline_missing",
  });
  mkdirSync(join(folder, "taken"));
  await expect(forkDatabase(create(TABLE), join(folder, "taken"))).rejects.toMatchObject({ code: "fork_failed" });
  expect(readdirSync(folder)).toEqual(["taken"]);
});

test("the check takes whole databases and empty files, and nothing else", () => {
  const verdict = (damage) => {
    const path = create(WAL);
    damage(path);
    const code = codeOf(() => checkDatabase(path));
    expect(readdirSync(dirname(path)).length).toBeLessThan(2);
    return code;
  };
  expect([verdict(() => {}), verdict(truncateSync)]).toEqual([undefined, undefined]);
  const cuts = [1, 99, 100, 4096, 8000].map((length) => (path) => truncateSync(path, length));
  const scrambled = (path) => writeFileSync(path, readFileSync(path).fill(7, 100, 4096));
  for (const damage of [...cuts, scrambled, rmSync]) expect(verdict(damage)).toBe("not_a_database");
  expect(codeOf(() => checkDatabase(scratch()))).toBe("not_a_database");
});
