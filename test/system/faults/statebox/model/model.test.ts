// Seeded cases of migrate, promote and undo beside a writing app, each held against a model.
//
//   TASUKU_MODEL_CASES    how many: 12 by default, and 500 with TASUKU_FAULTS=full
//   TASUKU_FAULTS_SEED    the first case's seed; the others count up from it
//   TASUKU_MODEL_WORKERS  how many run at once
import { expect, test } from "bun:test";
import { availableParallelism } from "node:os";
import { generateCase } from "./generate.ts";
import { play } from "./play.ts";
import { makeTemplate, openWorkbench } from "./workbench.ts";

const { env } = process;
const CASES = Number(env.TASUKU_MODEL_CASES || (env.TASUKU_FAULTS === "full" ? 500 : 12));
const FIRST_SEED = Number(env.TASUKU_FAULTS_SEED || 1);
// A case spends much of its time waiting, for locks and for the clock.
const WORKERS = Number(env.TASUKU_MODEL_WORKERS || Math.min(8, availableParallelism() * 2));
const FAILURES_IN_FULL = 3;

function describeCase({ schema, migrations, synced, real, sandbox, pending, ...settings }) {
  const steps = (list) => list.map(({ sql, file, by }) => (file ? `-- ${file}${by ? `, by ${by}` : ""}\n${sql}` : sql));
  return [
    JSON.stringify({ ...settings, synced: synced?.file }),
    `=== The baseline${schema}`,
    ...["=== Then, in the real database", ...steps(real)],
    ...["=== In the sandbox", ...steps(sandbox)],
    ...["=== Not run there", ...steps(pending)],
  ].join("\n");
}

test(
  `${CASES} cases from seed ${FIRST_SEED} give the model's result, or a fair refusal that changes nothing`,
  async () => {
    const template = makeTemplate();
    const counts = {};
    const count = (outcome, times = 1) => (counts[outcome] = (counts[outcome] ?? 0) + times);
    const failed = [];
    let next = FIRST_SEED;
    const work = async () => {
      await using bench = openWorkbench(template);
      while (next < FIRST_SEED + CASES) {
        const example = generateCase(next++);
        try {
          await play(bench, example, count);
          count("cases that passed");
        } catch (error) {
          failed.push(example.seed);
          const again = `To run it alone: TASUKU_FAULTS_SEED=${example.seed} TASUKU_MODEL_CASES=1`;
          const details = failed.length <= FAILURES_IN_FULL ? [describeCase(example), ...bench.transcript, again] : [];
          console.error([`Seed ${example.seed}: ${error.message}`, ...details].join("\n"));
        }
      }
    };
    await Promise.all(Array.from({ length: Math.min(WORKERS, CASES) }, work));
    for (const outcome of Object.keys(counts).sort()) console.log(`${String(counts[outcome]).padStart(7)}  ${outcome}`);
    expect({ failed, passed: counts["cases that passed"] }).toEqual({ failed: [], passed: CASES });
  },
  300_000 + CASES * 10_000,
);
