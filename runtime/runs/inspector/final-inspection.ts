// Runs the inspector one last time, to write a run's artifacts. The sandbox is deleted afterwards,
// so this is the only chance to save its work. It therefore retries after the failures that can be
// fixed: too few processes, unreadable files and a full disk.
import { lstatSync, mkdirSync, rmSync } from "node:fs";
import type { Outcome } from "../../changes/artifacts.ts";
import { bytesOnDisk, regainAccess, removeTree } from "../../files/folders.ts";
import { type TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Engine } from "../engine.ts";
import { isOutOfResources } from "../limits/out-of-resources.ts";
import type { RunPaths } from "../storage/paths.ts";
import type { RunEntry, RunPlan } from "../storage/run-record.ts";
import type { Inspection, Secrets } from "./job.ts";
import { runInspector } from "./run-inspector.ts";

const MAX_RETRY_SECONDS = 60;
const RETRY_PAUSE_MS = 500;

type Attempt = Inspection | TasukuError;

const problemsOf = (attempt: Attempt): Warning[] =>
  attempt instanceof Error ? [attempt] : [...attempt.changes.warnings, ...attempt.warnings];

export async function inspectFinished(
  engine: Engine,
  entry: RunEntry,
  plan: RunPlan,
  outcome: Outcome,
  secrets: Secrets,
): Promise<Inspection> {
  const { paths } = entry;
  const { maxArtifactBytes, maxOutputsBytes: maxBytes, maxOutputsFiles: maxFiles, finalizeSeconds } = engine.settings;
  const outputs = { globs: plan.outputs, maxFiles, maxBytes };
  const job = { secrets, finalize: { folder: paths.staging, outcome, maxArtifactBytes, outputs } };
  const giveUpAt = Date.now() + Math.min(finalizeSeconds, MAX_RETRY_SECONDS) * 1000;
  const inspect = async (): Promise<Attempt> => {
    for (; ; await Bun.sleep(RETRY_PAUSE_MS)) {
      await removeTree(paths.staging);
      const attempt = await runInspector(engine, entry, plan, job).catch((error: unknown) =>
        toTasukuError(error, "inspection_failed"),
      );
      // A new launcher that can't start a thread dies before it can report why, so launcher_lost
      // counts too.
      const lacksResources = problemsOf(attempt).some(
        (problem) => isOutOfResources(problem) || problem.code === "launcher_lost",
      );
      if (!lacksResources || Date.now() > giveUpAt) return attempt;
    }
  };

  // An unconfined run can remove or replace even the worktree folder itself.
  if (!lstatSync(paths.worktree, { throwIfNoEntry: false })?.isDirectory()) {
    rmSync(paths.worktree, { force: true });
    mkdirSync(paths.worktree);
  }
  await regainAccess(paths.database);
  let attempt = await inspect();
  const hasProblem = (code: string): boolean => problemsOf(attempt).some((problem) => problem.code === code);
  const isFinal = hasProblem("inspection_timed_out") || hasProblem("diff_too_large");
  if (!isFinal && (attempt instanceof Error || hasProblem("unreadable_file") || hasProblem("disk_full"))) {
    await fix(engine, paths, hasProblem("disk_full"));
    attempt = await inspect();
  }
  if (attempt instanceof Error) throw attempt;
  return attempt;
}

/**
 * Restores file permissions and frees disk space. Both are slow, so they are done only after a
 * failure.
 */
async function fix({ makeRoom }: Engine, paths: RunPaths, isDiskFull: boolean): Promise<void> {
  await removeTree(paths.staging);
  await regainAccess(paths.worktree);
  // A changed file is written three times: as a git object, into the patch and into the bundle.
  const needed = isDiskFull ? 3 * (await bytesOnDisk(paths.worktree)) + (await bytesOnDisk(paths.database)) : 0;
  await makeRoom(needed)
    .catch(() => makeRoom(0))
    .catch(() => undefined);
}
