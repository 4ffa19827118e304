import { rmSync } from "node:fs";
import { join } from "node:path";
import { cleanEnv } from "../../support/programs.ts";
import { scratch } from "../../support/scratch.ts";
import { inTurns, mb, measureMemory, ms, report, reportTimes, requireEqual, timeProgram } from "./measure.ts";
import { applyStandardChange, changeEveryRow, STANDARD_CHANGE, vacuumDatabase } from "./workload.ts";

const MEMORY_TARGET_MB = 150;

export async function open(bin, { folder, database }) {
  const options = { cwd: folder, env: cleanEnv() };
  const statebox = (...args) => timeProgram([join(bin, "statebox"), ...args], options);
  await statebox("init", "--non-interactive", "--adapter", "raw-sqlite", "--db-path", database);
  await statebox("snapshot", "create");
  return { statebox, options };
}

export async function benchCreate(bin, project) {
  const { statebox, options } = await open(bin, project);
  // Written pages are flushed between turns, so that neither side pays for the other's.
  const flushed = async (measure) => {
    await Bun.$`sync`;
    return (await measure()).ms;
  };
  const byHand = join(scratch("peer"), "worktree");
  const script = 'git worktree add -q -b "by-hand-$2" "$1-$2" && cp dev.db "$1-$2/dev.db"';
  const times = await inTurns(
    (round) => flushed(() => statebox("sandbox", "create", "--name", `create-${round}`)),
    (round) => flushed(() => timeProgram(["sh", "-c", script, "sh", byHand, String(round)], options)),
  );
  reportTimes("`create`, baseline present", times, "`git worktree add`, `cp`", 0.75);
  await statebox("reset", "--yes");
}

/** Each case is the one before it with one more thing done. */
function cases(scale) {
  const everyRow = { ...STANDARD_CHANGE, updated: 2_200_000 * scale - STANDARD_CHANGE.deleted };
  return [
    { name: "standard change", change: applyStandardChange, expected: STANDARD_CHANGE, limit: 0.066 },
    { name: "after VACUUM", change: vacuumDatabase, expected: STANDARD_CHANGE, limit: 1 },
    { name: "every row changed", change: changeEveryRow, expected: everyRow, limit: 1 },
  ];
}

async function* diffCases(bin, project, scale) {
  const { statebox, options } = await open(bin, project);
  const sandbox = JSON.parse((await statebox("sandbox", "create", "--name", "diffed", "--json")).stdout);
  for (const { change, expected, ...rest } of cases(scale)) {
    change(sandbox.db_path);
    await Bun.$`sync`;
    const { tables } = JSON.parse((await statebox("diff", "diffed", "--json")).stdout);
    const total = (key) => [key, tables.reduce((sum, table) => sum + table[key], 0)];
    requireEqual(Object.fromEntries(Object.keys(expected).map(total)), expected, rest.name);
    yield {
      ...rest,
      fork: sandbox.db_path,
      diff: (measure) => measure([join(bin, "statebox"), "diff", "diffed"], options),
    };
  }
  rmSync(sandbox.db_path);
  await statebox("reset", "--yes");
}

export async function benchDiff(bin, project) {
  const peaks = [];
  for await (const { name, limit, fork, diff } of diffCases(bin, project, 1)) {
    peaks.push((await diff(measureMemory)).megabytes);
    const ours = async () => (await diff(timeProgram)).ms;
    const peer = async () => (await timeProgram(["sqldiff", project.database, fork], { keepOutput: false })).ms;
    reportTimes(`\`statebox diff\`, ${name}`, await inTurns(ours, peer), "`sqldiff`", limit);
  }
  reportMemory("300 MB", Math.max(...peaks));
}

export async function benchLargeDiff(bin, project, scale) {
  const peaks = [];
  for await (const { name, diff } of diffCases(bin, project, scale)) {
    const result = await diff(measureMemory);
    peaks.push(result.megabytes);
    report(`\`statebox diff\` at 3 GB, ${name}, once`, `${ms(result.ms)}, ${mb(result.megabytes)}`, "", "", "");
  }
  reportMemory("3 GB", Math.max(...peaks));
}

function reportMemory(size, peak) {
  report(
    `Peak memory of those diffs at ${size}`,
    mb(peak),
    "",
    "",
    `under ${MEMORY_TARGET_MB} MB`,
    peak < MEMORY_TARGET_MB,
  );
}
