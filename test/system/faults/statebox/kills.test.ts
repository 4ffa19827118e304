// kill -9 at random moments of a sandbox's life. TASUKU_FAULTS=full makes 200 kills; TASUKU_FAULTS_SEED picks others.
import { beforeAll, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { git } from "../../../support/programs.ts";
import { writeFiles } from "../../../support/scratch.ts";
import { column, read } from "../../../support/statebox.ts";
import { drawMoment, randomFrom, runAndKill } from "./killer.ts";
import { copyDatabase, KINDS, makeProject } from "./project.ts";

const SEED = process.env.TASUKU_FAULTS_SEED ?? "1";
const KILLS = process.env.TASUKU_FAULTS === "full" ? 200 : 15;
const COMMANDS = {
  create: ["sandbox", "create", "--name", "foo"],
  finalize: ["sandbox", "finalize", "foo"],
  promote: ["promote", "foo", "--yes"],
  undo: ["undo", "foo", "--yes"],
  data: ["promote", "foo", "--yes", "--data"],
  discard: ["discard", "foo"],
};
const NAMES = Object.keys(COMMANDS);
const ROUND_MS = 600_000;

/** How long each command works when left alone, by kind of project where that is known. */
const spans = new Map();
const kills = [];

/** Where the kill fell: the step of an unfinished promote or undo, or else the sandbox's state. */
function journalledStep({ root }) {
  const unfinished = "SELECT coalesce(undo_step, step) FROM promotions WHERE coalesce(undo_step, step) <> 'done'";
  // On a copy, so that a hot journal stays for statebox to meet.
  const copy = copyDatabase(join(root, ".statebox/ledger.db"));
  return column(copy, `SELECT coalesce((${unfinished}), (SELECT state FROM sandboxes), 'start')`)[0];
}

async function outcomeOf(project, args) {
  const { code, stdout, stderr } = await project.run("--json", ...args);
  const value = JSON.parse(stdout);
  return { code, stderr, value, refusal: code === 3 ? value.error.code : undefined };
}

/** Undoes. Only rows that the application wrote may stand in the way, and they are then kept in a snapshot. */
async function undo(project) {
  const { code, stderr, refusal } = await outcomeOf(project, COMMANDS.undo);
  if (refusal !== "data_loss" || project.written.size === 0) return expect(code, stderr).toBe(0);
  const { snapshot } = await project.json(...COMMANDS.undo, "--allow-data-loss");
  project.expectRescued((await project.json("snapshot", "list")).find(({ name }) => name === snapshot).path);
}

async function repeat(project, name, state) {
  if (name === "undo") return undo(project);
  const { code, stderr, refusal } = await outcomeOf(project, COMMANDS[name]);
  const wasCreated = state === "active" || (state === "unknown" && code !== 0);
  if (name === "create" && wasCreated) return expect(refusal, stderr).toBe("sandbox_exists");
  if (refusal !== "promote_half_done" || !["tool", "stepwise"].includes(project.kind))
    return expect(code, stderr).toBe(0);
  expect(stderr).toContain("statebox undo foo");
  await undo(project);
  await project.json(...COMMANDS[name]);
}

/** Whatever `status` does not call interrupted must be wholly as its state says. Returns that state. */
async function expectTrueStatus(project, name) {
  const { problems, sandboxes } = await project.json("status");
  const state = Object.keys(sandboxes).find((key) => sandboxes[key].length > 0);
  const codes = problems.map(({ code }) => code);
  const isPromote = ["promote", "data", "undo"].includes(name);
  const own = `${name === "data" ? "promote" : name}_interrupted`;
  expect(codes.filter((code) => code !== own && !(isPromote && code === "scratch_left"))).toEqual([]);
  if (codes.includes(own)) {
    const states = { create: [undefined], undo: ["promoted"], discard: ["discarded"] };
    expect(states[name] ?? ["completed"]).toContain(state);
  } else if (isPromote) {
    expect(project.landed()).toEqual(project.expected(state === "promoted", name === "data"));
  } else if (state === "discarded" || state === undefined) project.expectRemoved();
  else
    expect(read((await project.json("show", "foo")).worktree_path, "src/39.txt")).toBe(
      name === "create" ? "old\n" : "new\n",
    );
  return state;
}

/** One life of a sandbox, with a kill in each command unless `random` is undefined. */
async function live(round, random) {
  const project = makeProject(KINDS[round % KINDS.length], Math.floor(round / KINDS.length + round) % 2 === 1);
  await project.json("status");
  const step = async (name) => {
    const key = `${name} ${project.kind}`;
    const group = kills.filter((kill) => kill.name === name).length % 2 === NAMES.indexOf(name) % 2;
    const moment = random && drawMoment(random, spans.get(key) ?? spans.get(name), group);
    const table = random && [undefined, undefined, "log", "users"][Math.floor(random() * 4)];
    const isHasty = random && random() < 0.2;
    try {
      const { killed, failure, span } = await runAndKill(project, COMMANDS[name], moment);
      if (name === "undo" && failure) await undo(project);
      else expect(failure).toBeUndefined();
      if (span) spans.set(key, span);
      if (span && !random) spans.set(name, span);
      if (killed) kills.push({ name, group, at: journalledStep(project) });
      if (!span && !failure) {
        // A hasty user repeats at once, while what the command started may still be running.
        const state = isHasty ? "unknown" : await expectTrueStatus(project, name);
        if (!isHasty) project.expectNothingLost();
        if (table) project.writeRow(table);
        await repeat(project, name, state);
        expect(await project.problems()).toEqual([]);
      }
      project.expectNothingLost();
      project.expectTidy();
    } catch (error) {
      console.error(
        `Seed ${SEED}, round ${round}: ${key}, killed at ${JSON.stringify(moment)}, then wrote to ${table}`,
      );
      throw error;
    }
  };

  await step("create");
  const sandbox = await project.json("show", "foo");
  expect(git(sandbox.worktree_path, "status", "-s")).toBe("");
  const commit = project.work(sandbox);
  await step("finalize");
  expect([project.git("show", "statebox/foo:loose.txt"), git(sandbox.worktree_path, "status", "-s")]).toEqual([
    "loose",
    "",
  ]);
  for (const name of ["promote", "undo", "data"]) {
    await step(name);
    expect(project.landed()).toEqual(project.expected(name !== "undo", name === "data"));
  }
  project.git("merge-base", "--is-ancestor", commit, "main");
  writeFiles(sandbox.worktree_path, { "late.txt": "written last\n" });
  await step("discard");
  project.expectRemoved();
  const { artifacts } = await project.json("show", "foo");
  expect(Object.values(artifacts).some((path) => read(path).includes("+written last"))).toBe(true);
  expect(column(artifacts["sandbox.db"], "SELECT count(*) FROM tags WHERE name = 'by hand'")).toEqual([1]);
  expect(existsSync(join(project.root, "late.txt"))).toBe(false);
}

beforeAll(() => live(0, undefined), ROUND_MS);

const rounds = Array.from({ length: Math.ceil(KILLS / NAMES.length) }, (_, round) => round);

test.each(rounds)(
  "round %d: nothing is lost, status is true, and repeating finishes the job",
  (round) => live(round, randomFrom(`${SEED} ${round}`)),
  ROUND_MS,
);

test(
  `${KILLS} kills have met each command at work, of the process alone and of its group`,
  async () => {
    const isEnough = () =>
      kills.length >= KILLS &&
      NAMES.every((name) => new Set(kills.filter((kill) => kill.name === name).map(({ group }) => group)).size === 2);
    // A command may end before its moment comes, and that kill does not count.
    for (let round = rounds.length; !isEnough() && round < rounds.length * 2 + 10; round++) {
      await live(round, randomFrom(`${SEED} ${round}`));
    }
    const places = Map.groupBy(kills, ({ name, at }) => `${name} at ${at}`);
    const tally = [...places].map(([place, { length }]) => `${place}: ${length}`).sort();
    console.log(`${kills.length} kills with seed ${SEED}. ${tally.join(", ")}`);
    expect(isEnough()).toBe(true);
  },
  ROUND_MS * 3,
);
