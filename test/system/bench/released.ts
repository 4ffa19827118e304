import { existsSync } from "node:fs";
import { join } from "node:path";
import { releasedSource } from "../../support/released.ts";
import { scratch } from "../../support/scratch.ts";
import { timeProgram } from "./measure.ts";

/** TASUKU_BENCH_RELEASED names a folder with its binaries. Otherwise they are built from its commit. */
export async function releasedBinaries() {
  const given = process.env.TASUKU_BENCH_RELEASED;
  if (given && !existsSync(join(given, "statebox")))
    throw new Error(`TASUKU_BENCH_RELEASED: ${given} has no statebox.`);
  if (given) return given;
  const [source, bin] = [await releasedSource(), scratch("released-bin")];
  await timeProgram([process.execPath, "install", "--frozen-lockfile", "--ignore-scripts"], { cwd: source });
  await timeProgram([process.execPath, join(source, "scripts", "build.ts"), "--outdir", bin], { cwd: source });
  return bin;
}
