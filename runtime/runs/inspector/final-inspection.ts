// The inspection that writes a run's artifacts. The sandbox is deleted after it, so a failure that can be fixed is.
import { lstatSync, mkdirSync, rmSync } from "node:fs";
import type { Outcome } from "../../changes/artifacts.ts";
import { bytesOnDisk, regainAccess, removeTree } from "../../files/folders.ts";
import { type TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Engine } from "../engine.ts";
import { isShortage } from "../limits/out-of-resources.ts";
import type { RunPaths } from "../storage/paths.ts";
import type { RunEntry, RunPlan } from "../storage/run-record.ts";
import type { Inspection, Secrets } from "./job.ts";
import { runInspector } from "./run-inspector.ts";

const MAX_SHORTAGE_SECONDS = 60;
const SHORTAGE_PAUSE_MS = 500;

type Attempt = Inspection | TasukuError;

const problemsOf = (attempt: Attempt): Warning[] =>
  attempt instanceof Error ? [attempt] : [...attempt.changes.warnings, ...attempt.warnings];

export async function inspectAll(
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
  const giveUpAt = Date.now() + Math.min(finalizeSeconds, MAX_SHORTAGE_SECONDS) * 1000;
  const inspect = async (): Promise<Attempt> => {
    for (; ; await Bun.sleep(SHORTAGE_PAUSE_MS)) {
      await removeTree(paths.staging);
      const attempt = await runInspector(engine, entry, plan, job).catch((error: unknown) =>
        toTasukuError(error, "inspection_failed"),
      );
      // A launcher that has just been started dies of a shortage too, and has no time to say so.
      const isShort = problemsOf(attempt).some((problem) => isShortage(problem) || problem.code === "launcher_lost");
      if (!isShort || Date.now() > giveUpAt) return attempt;
    }
  };

  // Unconfined, a run can remove or replace even the worktree itself.
  if (!lstatSync(paths.worktree, { throwIfNoEntry: false })?.isDirectory()) {
    rmSync(paths.worktree, { force: true });
    mkdirSync(paths.worktree);
  }
  await regainAccess(paths.database);
  let attempt = await inspect();
  const met = (wanted: string): boolean => problemsOf(attempt).some(({ code }) => code === wanted);
  const isHopeless = met("inspection_timed_out") || met("diff_too_large");
  if (!isHopeless && (attempt instanceof Error || met("unreadable_file") || met("disk_full"))) {
    await fix(engine, paths, met("disk_full"));
    attempt = await inspect();
  }
  if (attempt instanceof Error) throw attempt;
  return attempt;
}

/** Walking the whole worktree for unreadable files, and evicting for space, are only worth it after a failure. */
async function fix({ makeRoom }: Engine, paths: RunPaths, isDiskFull: boolean): Promise<void> {
  await removeTree(paths.staging);
  await regainAccess(paths.worktree);
  // A changed file is written as an object, into the patch and into the bundle.
  const wanted = isDiskFull ? 3 * (await bytesOnDisk(paths.worktree)) + (await bytesOnDisk(paths.database)) : 0;
  await makeRoom(wanted)
    .catch(() => makeRoom(0))
    .catch(() => undefined);
}
