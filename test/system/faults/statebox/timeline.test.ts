// Checkpoints and rewinds that are killed, or that fill the disk. TASUKU_FAULTS=full makes many more of each.
import { expect, test } from "bun:test";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { contentOf, filesOf } from "../../../statebox/timeline/support.ts";
import { exec, statebox } from "../../../support/programs.ts";
import { lacks, writeFiles } from "../../../support/scratch.ts";
import { makeApp } from "../../../support/statebox.ts";
import { canMount, smallDisk } from "../server/machine.ts";
import { randomFrom } from "./killer.ts";

const SEED = process.env.TASUKU_FAULTS_SEED ?? "1";
const isFull = process.env.TASUKU_FAULTS === "full";
const ROWS = `CREATE TABLE t (id INTEGER PRIMARY KEY, v);
  WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4000) INSERT INTO t SELECT i, randomblob(100) FROM n`;
const COMMANDS = [
  ["checkpoint", "foo"],
  ["rewind", "foo", "first"],
  ["sync", "foo", "--refork"],
  ["create", "--name", "bar", "--from", "foo:first"],
];

/** `json` runs statebox, and `local` turns one of its paths into one that this process can open. */
async function prepare(json, local = (path) => path) {
  const sandbox = await json("create", "--name", "foo");
  const [tree, fork] = [local(sandbox.worktree_path), local(sandbox.db_path)];
  const state = () => ({ files: filesOf(tree), data: contentOf(fork) });
  const edit = (label) => {
    writeFiles(tree, Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`src/${n}.txt`, `${label} ${n}\n`])));
    return json("sql", "foo", "--write", "UPDATE t SET v = randomblob(100) WHERE id % 9 = 0");
  };
  await edit("first");
  await json("checkpoint", "foo", "--name", "first");
  const first = state();
  return {
    state,
    edit,
    /** After `args` was cut short: the work is there or in a checkpoint, and the first checkpoint is whole. */
    async expectNothingLost(args, work, succeeded) {
      const { problems } = await json("status");
      const codes = problems.map(({ code }) => code);
      expect(codes.filter((code) => !["rewind_unfinished", "create_interrupted"].includes(code))).toEqual([]);
      if (args[0] === "create") await json("discard", "bar", "--purge").catch(() => {});
      const rewound = succeeded || !Bun.deepEquals(state(), work);
      if (args[0] === "rewind" && rewound && !codes.includes("rewind_unfinished")) expect(state()).toEqual(first);
      if (!Bun.deepEquals(state(), work)) {
        const saved = (await json("log", "foo")).findLast(({ message }) => message?.startsWith("Before"));
        await json("rewind", "foo", String(saved.number));
        expect(state()).toEqual(work);
      }
      await json("rewind", "foo", "first");
      expect([state(), (await json("status")).problems]).toEqual([first, []]);
      return codes;
    },
  };
}

test.each(["WAL", "DELETE"])(
  "in %s mode, a kill loses no checkpoint and no work, and status tells the truth",
  async (mode) => {
    const app = makeApp({ rows: `PRAGMA journal_mode = ${mode}; ${ROWS}` });
    const real = app.state();
    const site = await prepare(app.json);
    const random = randomFrom(`${SEED} ${mode}`);
    const path = (name) => join(app.root, ".statebox", name);
    const anyOf =
      (...names) =>
      () =>
        names.some((name) => existsSync(path(name)));
    const atWork = anyOf("locks/timeline-foo", "locks/sandbox-bar");
    // The moments that matter most are short, so those kills wait for a sign of them.
    const aimed = [
      [COMMANDS[0], anyOf("checkpoints/chunks.db-journal"), 0],
      [COMMANDS[1], anyOf("sandboxes/foo/rewinding"), 0],
      [COMMANDS[2], anyOf("sandboxes/foo/rewinding"), 30],
    ];
    const scattered = COMMANDS.map((args) => [args, atWork, args[0] === "checkpoint" ? 80 : 400]);
    const quick = mode === "WAL" ? aimed.slice(0, 2) : [aimed[2], scattered[3]];
    const plan = isFull ? Array.from({ length: 8 }, () => [...aimed, ...scattered]).flat() : quick;
    let kills = 0;
    for (const [round, [args, hasBegun, spanMs]] of plan.entries()) {
      await site.edit(`round ${round}`);
      const work = site.state();
      const child = app.start(args, { detached: true, stdio: ["ignore", "ignore", "ignore"] });
      while (child.exitCode === null && !hasBegun()) await Bun.sleep(0);
      await Bun.sleep(random() * spanMs);
      child.kill("SIGKILL");
      await child.exited;
      if (child.signalCode === "SIGKILL") kills++;
      // Git and the restore's helper finish their step when statebox dies.
      await Bun.sleep(300);
      if (existsSync(path("sandboxes/foo/rewinding")))
        await app.refused("rewind_unfinished", "promote", "foo", "--yes");
      await site.expectNothingLost(args, work, child.exitCode === 0);
    }
    expect([kills > 0, app.state()]).toEqual([true, real]);
  },
);

test.skipIf(lacks(canMount(), "root and mount namespaces"))("a full disk loses no checkpoint and no work", async () => {
  using disk = await smallDisk(64e6);
  const app = makeApp({ rows: ROWS });
  cpSync(app.root, join(disk.outside, "app"), { recursive: true });
  const inside = ["sh", "-c", 'cd "$0" && exec "$@"', join(disk.path, "app")];
  const run = (...args) => exec([...disk.prefix, ...inside, statebox, "--json", ...args], { env: app.env });
  const json = async (...args) => {
    const { code, stdout, stderr } = await run(...args);
    if (code !== 0) throw new Error(`statebox ${args.join(" ")}: ${stderr}`);
    return JSON.parse(stdout);
  };
  const site = await prepare(json, (path) => path.replace(disk.path, disk.outside));
  const random = randomFrom(`${SEED} disk`);
  const quick = [
    [COMMANDS[0], 200e3],
    [COMMANDS[1], 0],
    [COMMANDS[1], 2.2e6],
  ];
  const many = () => Array.from({ length: 60 }, (_, n) => [COMMANDS[n % 4], Math.floor(random() ** 2 * 4e6)]);
  const outcomes = new Set();
  for (const [round, [args, spare]] of (isFull ? [...quick, ...many()] : quick).entries()) {
    await site.edit(`round ${round}`);
    const work = site.state();
    disk.leave(spare);
    const { code, stdout, stderr } = await run(...args);
    disk.leave(Infinity);
    const outcome = code === 0 ? "done" : JSON.parse(stdout).error.code;
    expect(["done", "disk_full"], `${args.join(" ")} with ${spare} bytes: ${stderr}`).toContain(outcome);
    outcomes.add(outcome);
    await site.expectNothingLost(args, work, code === 0);
  }
  expect([...outcomes]).toContain("disk_full");

  disk.leave(0);
  const ran = await run("exec", "foo", "--", "true");
  expect([ran.code, ran.stderr]).toEqual([0, ""]);
  await json("discard", "foo", "--purge");
  expect(existsSync(join(disk.outside, "app/.statebox/checkpoints/chunks.db"))).toBe(false);
});
