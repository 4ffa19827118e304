// Copies a tree with `cp`, which keeps modes, times and links, follows none, and clones the blocks
// where the disk can. The time goes into creating files, so a large folder is shared among several.
import { chmodSync, lstatSync, mkdirSync, readdirSync, utimesSync } from "node:fs";
import { availableParallelism } from "node:os";
import { execProgram } from "../../process/exec.ts";
import { inheritedVariables } from "../lifecycle/environment.ts";

const MAX_COPIERS = 4;
/** More names might not fit in an argument list. */
const MAX_NAMES = 2000;

/** `to` must not exist. Every copier has exited by the time that this throws. */
export async function copyTree(from: string, to: string, signal: AbortSignal): Promise<void> {
  const cp = async (sources: string[], cwd?: string): Promise<void> => {
    const options = { cwd, env: inheritedVariables([]), signal };
    const { code, stderr } = await execProgram(["cp", "-a", "--", ...sources, to], options);
    if (code !== 0) throw new Error(stderr.split("\n")[0]);
  };
  const stats = lstatSync(from);
  const names = stats.isDirectory() ? readdirSync(from) : [];
  // A name that is not UTF-8 can't be an argument.
  if (names.length < 2 || names.length > MAX_NAMES || names.some((name) => name.includes("\uFFFD"))) return cp([from]);

  mkdirSync(to, { mode: 0o700 });
  const copiers = Math.min(MAX_COPIERS, 2 * availableParallelism());
  const shares = Map.groupBy(names, (_, index) => index % copiers);
  const copies = [...shares.values()].map((share) => cp(share, from));
  await Promise.allSettled(copies);
  await Promise.all(copies);
  chmodSync(to, stats.mode);
  utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}
