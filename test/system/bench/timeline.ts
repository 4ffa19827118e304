import { Database } from "bun:sqlite";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { inTurns, mb, measureMemory, report, reportTimes, requireEqual } from "./measure.ts";
import { open } from "./statebox.ts";
import { applyStandardChange, STANDARD_CHANGE } from "./workload.ts";

const MANY = 200;
const STORED_TARGET_MB = 3;

export async function benchTimeline(bin, project) {
  const { statebox, options } = await open(bin, project);
  const json = async (...args) => JSON.parse((await statebox(...args, "--json")).stdout);
  const time = async (...args) => (await statebox(...args)).ms;
  const stored = async () => (await json("status")).disk_bytes.checkpoints;
  const [diffed, few, many] = [
    await json("create", "--name", "diffed"),
    await json("create", "--name", "few"),
    await json("create", "--name", "many"),
  ];
  applyStandardChange(diffed.db_path);
  const diff = () => time("diff", "diffed");

  // Each turn changes other rows, and compares with the checkpoint of the turn before.
  const checkpointOfChange = async ({ id, db_path }, round) => {
    applyStandardChange(db_path, round + 1);
    await Bun.$`sync`;
    const { ms, stdout } = await statebox("checkpoint", id, "--json");
    const { tables: _, ...rows } = JSON.parse(stdout).summary.rows;
    requireEqual(rows, STANDARD_CHANGE, "The checkpoint's rows");
    return ms;
  };
  await json("checkpoint", "diffed");
  const megabytes = (await stored()) / 1e6;
  reportTimes(
    "`checkpoint`, standard change",
    await inTurns((round) => checkpointOfChange(few, round), diff),
    "`diff`",
    1.5,
  );
  report(
    "What it stores",
    `${megabytes.toFixed(1)} MB`,
    "",
    "",
    `under ${STORED_TARGET_MB} MB`,
    megabytes < STORED_TARGET_MB,
  );
  reportTimes("`checkpoint`, nothing changed", await inTurns(() => time("checkpoint", "few"), diff), "`diff`", 0.5);
  applyStandardChange(diffed.db_path, 1);
  report(
    "Peak memory of a checkpoint",
    mb((await measureMemory([join(bin, "statebox"), "checkpoint", "diffed"], options)).megabytes),
    "",
    "",
    "",
  );

  for (let step = 1; step <= MANY; step++) {
    writeFileSync(join(many.worktree_path, "step.txt"), `${step}\n`);
    {
      using db = new Database(many.db_path);
      db.run(`PRAGMA synchronous = OFF; UPDATE users SET name = 'Step ${step}' WHERE id = ${step * 997}`);
    }
    requireEqual((await json("checkpoint", "many")).number, step, "The checkpoint's number");
  }
  const compare = async (command, measure) => {
    const times = await inTurns(
      (round) => measure(many, round),
      (round) => measure(few, round),
    );
    reportTimes(`\`${command}\` after ${MANY} checkpoints`, times, "after a few", 1.5);
  };
  await compare("log", ({ id }) => time("log", id));
  await compare("checkpoint", (sandbox, round) => checkpointOfChange(sandbox, 100 + round));
  await compare("rewind", ({ id }, round) => time("rewind", id, String(1 + (round % 2))));
  await statebox("reset", "--yes");
}
