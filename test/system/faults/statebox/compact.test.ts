// `prune --compact` that is killed, or that fills the disk. TASUKU_FAULTS=full makes many more of each.
import { expect, test } from "bun:test";
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { contentOf } from "../../../statebox/timeline/support.ts";
import { exec, statebox } from "../../../support/programs.ts";
import { lacks } from "../../../support/scratch.ts";
import { makeApp } from "../../../support/statebox.ts";
import { canMount, smallDisk } from "../server/machine.ts";
import { randomFrom } from "./killer.ts";

const SEED = process.env.TASUKU_FAULTS_SEED ?? "1";
const isFull = process.env.TASUKU_FAULTS === "full";
const ROWS = `CREATE TABLE t (id INTEGER PRIMARY KEY, v);
  WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 8000) INSERT INTO t SELECT i, randomblob(100) FROM n`;
const REWRITE = "UPDATE t SET v = randomblob(100)";

/** A promote that rewrote every row, its discarded sandbox, and a newer baseline. `local` makes a path one of ours. */
async function prepare(json, root, local = (path) => path) {
  const database = join(root, "dev.db");
  const original = contentOf(database);
  const foo = await json("create", "--name", "foo");
  await Bun.write(join(local(foo.worktree_path), "migrations/002.sql"), REWRITE);
  await json("migrate", "foo");
  const fork = contentOf(local(foo.db_path));
  await json("promote", "foo", "--yes");
  const saved = local(Object.values((await json("discard", "foo")).artifacts).find((path) => path.endsWith(".db")));
  await json("create", "--name", "bar");
  const snapshot = local((await json("snapshot", "list")).find(({ name }) => name).path);
  const files = [snapshot, saved].map((path) => [path, readFileSync(path)]);
  return {
    /** Both read back whole. They are then files again, for the next round. */
    async expectNothingLost() {
      expect((await json("status")).problems).toEqual([]);
      const exported = local((await json("export", "foo", "exported.db")).path);
      expect(contentOf(exported)).toEqual(fork);
      rmSync(exported);
      await json("create", "--name", "probe", "--snapshot", "before-promote-foo");
      await json("discard", "probe", "--purge");
      expect(readFileSync(snapshot).equals(files[0][1])).toBe(true);
      await Bun.write(...files[1]);
    },
    async expectUndoAfterCompaction() {
      expect((await json("prune", "--compact")).compacted).toHaveLength(2);
      await json("undo", "foo", "--yes");
      expect(contentOf(database)).toEqual(original);
    },
  };
}

test("a kill during prune --compact loses no snapshot and no fork", async () => {
  const app = makeApp({ rows: ROWS });
  const site = await prepare(app.json, app.root);
  const random = randomFrom(`${SEED} compact`);
  const signs = ["checkpoints/chunks.db-journal", "locks/chunks", "ledger.db-journal"];
  let kills = 0;
  for (let round = 0; round < (isFull ? 45 : 2); round++) {
    const sign = join(app.root, ".statebox", signs[round % signs.length]);
    const child = app.start(["prune", "--compact"], { stdio: ["ignore", "ignore", "ignore"] });
    while (child.exitCode === null && !existsSync(sign)) await Bun.sleep(0);
    if (round >= signs.length) await Bun.sleep(random() * 60);
    child.kill("SIGKILL");
    await child.exited;
    if (child.signalCode === "SIGKILL") kills++;
    await site.expectNothingLost();
  }
  expect(kills).toBeGreaterThan(0);
  await site.expectUndoAfterCompaction();
});

test.skipIf(lacks(canMount(), "root and mount namespaces"))(
  "a full disk during prune --compact loses nothing",
  async () => {
    using disk = await smallDisk(64e6);
    const app = makeApp({ rows: ROWS });
    cpSync(app.root, join(disk.outside, "app"), { recursive: true });
    const inside = ["sh", "-c", 'cd "$0" && exec "$@"', join(disk.path, "app")];
    const run = (...args) => exec([...disk.prefix, ...inside, statebox, "--json", ...args], { env: app.env });
    const json = async (...args) => {
      const { code, stdout, stderr } = await run(...args);
      expect(code, stderr).toBe(0);
      return JSON.parse(stdout);
    };
    const site = await prepare(json, join(disk.outside, "app"), (path) => path.replace(disk.path, disk.outside));
    const random = randomFrom(`${SEED} compact disk`);
    const many = Array.from({ length: isFull ? 20 : 0 }, () => Math.floor(random() ** 2 * 2e6));
    const outcomes = new Set();
    for (const spare of [300e3, ...many]) {
      disk.leave(spare);
      const { code, stdout, stderr } = await run("prune", "--compact");
      disk.leave(Infinity);
      const outcome = code === 0 ? "done" : JSON.parse(stdout).error.code;
      expect(["done", "disk_full"], `With ${spare} bytes: ${stderr}`).toContain(outcome);
      outcomes.add(outcome);
      await site.expectNothingLost();
    }
    expect([...outcomes]).toContain("disk_full");
    await site.expectUndoAfterCompaction();
  },
);
