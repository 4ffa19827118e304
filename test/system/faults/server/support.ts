import { expect } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { probeIsolation } from "../../../../runtime/process/confinement/isolation.ts";
import { outputBytes } from "../../../../runtime/protocol/events.ts";
import { sandboxFolders } from "../../../support/runs.ts";
import { isLinux } from "../../../support/scratch.ts";

export const isFull = process.env.TASUKU_FAULTS === "full";
export const seed = Number(process.env.TASUKU_FAULTS_SEED || 1);
/** Only catches a hang. */
export const TIMEOUT = isFull ? 3_600_000 : 300_000;

/** The same choices for the same seed and name. The moments that they fall on still depend on the machine. */
export function createRandom(name) {
  let count = 0;
  const below = (limit) => Number(Bun.hash(`${seed} ${name} ${count++}`) % BigInt(limit));
  return { below, pick: (items) => items[below(items.length)], chance: (percent) => below(100) < percent };
}

/** The strongest that this machine has. */
export const ISOLATION = (() => {
  try {
    return probeIsolation("enforce").mode;
  } catch {
    return "off";
  }
})();

export const REAL_KEY = "a-secret-that-is-kept";
const INSTALL = "seq 30000 > ~/installed";

/**
 * Optional features of a request, each with the given chance. The script `checkSetup` fails if a
 * cache was restored in part.
 */
export function someFeatures(random, percent) {
  const features = [
    { limits: { disk_bytes: 2 ** 30, ...(isLinux && { memory_bytes: 2 ** 30 }) } },
    { checks: [{ name: "slow", command: ["sh", "-c", "echo x > by-check; sleep 0.5"] }] },
    {
      setup: [["sh", "-c", INSTALL]],
      cache: { scope: `scope-${random.below(3)}`, key_files: [], paths: ["~/installed"] },
    },
    {
      secrets: { KEY: REAL_KEY },
      ...(ISOLATION === "enforce" &&
        random.chance(70) && { credential_mode: "OUTBOUND", secret_hosts: { KEY: ["api.example.com"] } }),
    },
  ];
  const fields = Object.assign({}, ...features.filter(() => random.chance(percent)));
  return { fields, checkSetup: fields.cache ? "seq 30000 | cmp - ~/installed || exit 9" : ":" };
}

export function report(name, figures) {
  if (isFull) console.log(`${name}: ${JSON.stringify(figures)}`);
}

export function tally(counts, key) {
  counts[key] = (counts[key] ?? 0) + 1;
}

/** Every artifact is what the run lists, and the events tell the same story as the run and its output. */
export async function expectWhole(server, run) {
  for (const { name, sha256 } of run.artifacts) {
    expect([name, Bun.SHA256.hash(await server.artifact(run, name), "hex")]).toEqual([name, sha256]);
  }
  const events = await Array.fromAsync(server.client.events(run.id));
  expect(events.slice(-2)).toMatchObject([
    { type: "state", state: run.state },
    { type: "end", run },
  ]);
  const announced = events.filter(({ type, stream }) => type === "output" && stream === "stdout").map(outputBytes);
  expect(Buffer.concat(announced).equals(await server.output(run))).toBe(true);
  if (run.summary) expect((await server.client.diff(run.id)).files).toHaveLength(run.summary.files.changed);
}

/** No slot is taken, and nothing is half made. */
export async function expectAtRest(server, workspace = server.workspace) {
  expect((await server.client.health()).runs.active).toBe(0);
  expect(sandboxFolders({ workspace })).toEqual([]);
  expect(readdirSync(join(workspace, "uploads"))).toEqual([]);
}

/** What the server rightly logs as an error when a test takes away its disk or its processes. */
const EXPECTED_ERROR =
  /^\{"time":"[^"]+","level":"error","message":"(the disk is full|run finished|the run's record could not be saved yet)"/;

/** The lines of the log that are not JSON, or report any other error. */
export function complaints(server) {
  const lines = server
    .log()
    .split("\n")
    .slice(0, -1)
    .filter((line) => !EXPECTED_ERROR.test(line));
  return lines.filter((line) => !/^\{"time":"[^"]+","level":"(info|warn)"/.test(line)).slice(0, 20);
}
