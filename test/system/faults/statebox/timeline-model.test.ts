// Seeded sequences of edits, checkpoints, rewinds, forks and discards, beside a plain record of every point.
// TASUKU_FAULTS=full runs many more; TASUKU_FAULTS_SEED picks others.
import { expect, test } from "bun:test";
import { chmodSync, existsSync, lstatSync, mkdirSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { reviewedSummary } from "../../../../runtime/changes/review.ts";
import { checkpointOperation } from "../../../../runtime/statebox/operations/checkpoint.ts";
import { createOperation } from "../../../../runtime/statebox/operations/create.ts";
import { diffOperation } from "../../../../runtime/statebox/operations/diff.ts";
import { discardOperation } from "../../../../runtime/statebox/operations/discard.ts";
import { pruneOperation } from "../../../../runtime/statebox/operations/prune.ts";
import { rewindOperation } from "../../../../runtime/statebox/operations/rewind.ts";
import { database, edit, editSql, setupSql } from "../../../database/random.ts";
import { codeOf, run } from "../../../database/support.ts";
import { contentOf, filesOf } from "../../../statebox/timeline/support.ts";
import { git } from "../../../support/programs.ts";
import { makeApp } from "../../../support/statebox.ts";
import { randomFrom } from "./killer.ts";

const SEED = Number(process.env.TASUKU_FAULTS_SEED ?? 1);
const [RUNS, STEPS] = process.env.TASUKU_FAULTS === "full" ? [40, 30] : [2, 14];
const PATHS = ["app.txt", "a", "a/b", "a/b/c", "é 😀.txt", ":odd", "-n", "line\nbreak"];
const reporter = { interactive: false, note() {}, warn() {}, progress: () => ({ update() {}, finish() {} }) };

function editFile(tree, pick) {
  const path = join(tree, pick(PATHS));
  const kind = pick(["text", "text", "binary", "executable", "link", "remove"]);
  for (let folder = dirname(path); folder !== tree; folder = dirname(folder)) {
    if (!codeOf(() => lstatSync(folder)) && !lstatSync(folder).isDirectory()) rmSync(folder);
  }
  rmSync(path, { recursive: true, force: true });
  if (kind === "remove") return;
  mkdirSync(dirname(path), { recursive: true });
  if (kind === "link") return symlinkSync("nowhere", path);
  writeFileSync(path, kind === "binary" ? Uint8Array.of(0, 255, pick([1, 2])) : pick(["", "one\n", "two\r\n"]));
  if (kind === "executable") chmodSync(path, 0o755);
}

function ruin(path, pick) {
  const kind = pick(["missing", "garbage", "cut"]);
  if (kind === "cut" && existsSync(path)) return truncateSync(path, 300);
  for (const suffix of ["", "-wal", "-shm"]) rmSync(path + suffix, { force: true });
  if (kind === "garbage") writeFileSync(path, "no database ".repeat(pick([1, 900])));
}

test.each(Array.from({ length: RUNS }, (_, index) => index))(
  "sequence %d: every point reads back with exactly its files, modes, schema and rows",
  async (index) => {
    const seed = SEED * 1000 + index;
    const random = randomFrom(seed);
    const pick = (choices) => choices[Math.floor(random() * choices.length)];
    const spec = { ...(await fc.sample(database, { seed, numRuns: 1 }))[0], wal: index % 2 === 0 };
    const edits = await fc.sample(edit, { seed, numRuns: 200 });
    const app = makeApp({ rows: setupSql(spec) });
    const real = app.state();
    const call = (operation, input) =>
      operation.run(input, { cwd: app.root, signal: new AbortController().signal, reporter });
    const stateOf = ({ worktree_path: tree, db_path }) => ({
      files: filesOf(tree),
      head: git(tree, "rev-parse", "HEAD"),
      data: contentOf(db_path),
    });

    let sandboxes = [];
    const create = async (name, from) => {
      const sandbox = await call(createOperation, { name, from });
      sandboxes.push({ ...sandbox, points: [stateOf(sandbox)] });
      return sandboxes.at(-1);
    };
    /** A checkpoint that is given back again must be of the same state. */
    const remember = ({ points }, { number }, state) => {
      expect(number).toBeLessThanOrEqual(points.length);
      points[number] ??= state;
      expect(points[number]).toEqual(state);
    };
    const rewind = async (sandbox, number, only) => {
      const [before, target] = [stateOf(sandbox), sandbox.points[number]];
      remember(sandbox, (await call(rewindOperation, { id: sandbox.id, point: String(number), only })).saved, before);
      const { files, head } = only === "data" ? before : target;
      expect(stateOf(sandbox)).toEqual({ files, head, data: (only === "files" ? before : target).data });
    };
    const anyPoint = ({ points }) => pick([...points.keys()]);
    const changes = [
      ...Array(4).fill(({ db_path }) => codeOf(() => run(db_path, editSql(spec, pick(edits))))),
      ...Array(4).fill(({ worktree_path }) => editFile(worktree_path, pick)),
      ({ db_path }) => codeOf(() => run(db_path, "VACUUM")),
      ({ worktree_path: tree }) => [git(tree, "add", "-A"), git(tree, "commit", "-qm", "Work", "--allow-empty")],
    ];
    const checkpoint = async (sandbox) => {
      const { id, points } = sandbox;
      const { diff } = await call(diffOperation, { id, from: String(points.length - 1) });
      const earlier = points.at(-1).data;
      const { checkpoint: made, added } = await call(checkpointOperation, { id });
      const state = stateOf(sandbox);
      remember(sandbox, made, state);
      const expected = reviewedSummary(diff);
      // A diff compares no ruined file, while a checkpoint can tell that its bytes are as they were.
      if (Bun.deepEquals(state.data, earlier)) delete expected.not_compared;
      if (added) expect(made.summary).toEqual(expected);
    };
    const actions = [
      checkpoint,
      checkpoint,
      checkpoint,
      (sandbox) => rewind(sandbox, anyPoint(sandbox), pick([undefined, undefined, "files", "data"])),
      (sandbox) => rewind(sandbox, anyPoint(sandbox)),
      async (sandbox) => {
        ruin(sandbox.db_path, pick);
        await rewind(sandbox, anyPoint(sandbox));
      },
      async (sandbox, step) => {
        const number = anyPoint(sandbox);
        expect((await create(`s${step}`, `${sandbox.id}:${number}`)).points[0]).toEqual(sandbox.points[number]);
        if (sandboxes.length < 3) return;
        await call(discardOperation, { id: sandbox.id, purge: true });
        sandboxes = sandboxes.filter((other) => other !== sandbox);
        await call(pruneOperation, { older_than_ms: 86_400_000 });
        app.git("gc", "-q", "--prune=now");
      },
    ];

    await create("first");
    for (let step = 0; step < STEPS; step++) {
      const sandbox = pick(sandboxes);
      for (let count = pick([0, 2, 4]); count > 0; count--) pick(changes)(sandbox);
      await pick(actions)(sandbox, step);
    }
    for (const sandbox of sandboxes) for (const number of [...sandbox.points.keys()]) await rewind(sandbox, number);
    expect(app.state()).toEqual(real);
  },
);
