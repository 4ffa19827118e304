// bun run bench [create] [daily] [disk] [status] [diff] [timeline] [rows] [merge] [checks] [server] [repeat] [cache] [large]: all of them by default. Needs Linux, sqldiff and 15 GB of disk.

import { cpus, release, totalmem } from "node:os";
import { join } from "node:path";
import { projectRoot, scratch } from "../../support/scratch.ts";
import { benchCache } from "./cache.ts";
import { benchChecks } from "./checks.ts";
import { benchDaily, benchDailyDisk } from "./daily.ts";
import { ROUNDS, timeProgram } from "./measure.ts";
import { benchMerge } from "./merge.ts";
import { makeProject } from "./project.ts";
import { benchRows } from "./rows.ts";
import { benchRepeatedRun, benchServer } from "./server.ts";
import { benchCreate, benchDiff, benchLargeDiff } from "./statebox.ts";
import { benchStatus } from "./status.ts";
import { benchTimeline } from "./timeline.ts";

let project;
const standard = () => (project ??= makeProject());
const PARTS = {
  server: benchServer,
  create: async (bin) => benchCreate(bin, await standard()),
  daily: benchDaily,
  disk: benchDailyDisk,
  status: benchStatus,
  diff: async (bin) => benchDiff(bin, await standard()),
  timeline: async (bin) => benchTimeline(bin, await standard()),
  rows: benchRows,
  merge: benchMerge,
  checks: benchChecks,
  repeat: async (bin) => benchRepeatedRun(bin, await standard()),
  cache: benchCache,
  large: async (bin) => benchLargeDiff(bin, await makeProject({ scale: 10 }), 10),
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = names.find((name) => !Object.hasOwn(PARTS, name));
const problem =
  (unknown && `There is no part "${unknown}". The parts are: ${Object.keys(PARTS).join(", ")}.`) ||
  (process.platform !== "linux" && "The benchmark needs Linux: it measures confined runs, and reads /proc.") ||
  (names.some((name) => name === "diff" || name === "rows") &&
    !Bun.which("sqldiff") &&
    "The benchmark needs sqldiff: Debian has it in sqlite3-tools.");
if (problem) {
  console.error(problem);
  process.exit(2);
}

const bin = scratch("bin");
await timeProgram([process.execPath, join(projectRoot, "scripts", "build.ts"), "--outdir", bin]);
const git = (await timeProgram(["git", "--version"])).stdout.trim();
const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${cpus().length} × ${cpus()[0].model}, ${memory}, Linux ${release()}, Bun ${Bun.version}, ${git}`);
console.log(`Medians of at least ${ROUNDS} turns each, with the compiled binary.\n`);
console.log("| Measure | Ours | Beside | Ratio | Target | |\n|---|---|---|---|---|---|");
for (const name of names) await PARTS[name](bin);
