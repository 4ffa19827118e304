// Finishes a run once all its processes have exited: writes the artifacts, saves the record and
// removes the sandbox. Recovery uses it too, for the runs that a crash interrupted.
import { lstatSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import {
  FROZEN_DIFF,
  type Outcome,
  writeChangeArtifacts,
  writeFrozenChanges,
  writeMetadata,
} from "../../changes/artifacts.ts";
import { NO_CHANGES } from "../../changes/changes.ts";
import { removeTree } from "../../files/folders.ts";
import { sha256OfFile } from "../../files/sha256.ts";
import { summarize } from "../../protocol/diff.ts";
import { type TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { Artifact, Run, RunState } from "../../protocol/run.ts";
import { maskText } from "../../secrets/mask.ts";
import type { Engine } from "../engine.ts";
import { appendEvent } from "../events/event-log.ts";
import { inspectFinished } from "../inspector/final-inspection.ts";
import { type Inspection, knownSpellings, type Secrets } from "../inspector/job.ts";
import { isOutOfResources, OUT_OF_RESOURCES } from "../limits/out-of-resources.ts";
import { disposableFolders } from "../storage/paths.ts";
import { type RunEntry, type RunPlan, trySaveRecord } from "../storage/run-record.ts";
import { discard, removeOrLog } from "../storage/trash.ts";
import { timed } from "./execute.ts";

const STATE_BY_CAUSE: Record<string, RunState> = {
  timed_out: "timed_out",
  cancelled: "cancelled",
  server_stopping: "cancelled",
};
const MAX_MESSAGE_CHARACTERS = 4000;

/**
 * Returns the finished run. Never throws: a failure here becomes the run's error or a warning.
 * `check` is called once the artifacts are written, while the sandbox still exists.
 */
export async function finishRun(
  engine: Engine,
  entry: RunEntry,
  cause: TasukuError | undefined,
  secrets: Secrets,
  check?: (run: Run) => Promise<void>,
): Promise<Run> {
  const { paths, plan } = entry;
  const spellings = knownSpellings(secrets);
  const toRunError = ({ code, message, hint }: TasukuError): NonNullable<Run["error"]> => {
    if (code !== OUT_OF_RESOURCES.code && isOutOfResources({ code, message })) return OUT_OF_RESOURCES;
    return {
      code,
      message: maskText(hint ? `${message} ${hint}` : message, spellings).slice(0, MAX_MESSAGE_CHARACTERS),
    };
  };
  const remove = (path: string): Promise<void> => removeOrLog(path, engine.log);
  const state = finalState(cause, entry.run.exit_code);
  // Work on a copy, so that no client sees a final state before the artifacts exist.
  const run: Run = { ...structuredClone(entry.run), state, error: cause ? toRunError(cause) : null };

  const removeDisposable = (): Promise<unknown> => Promise.all(disposableFolders(paths, engine.settings).map(remove));
  await timed(run.timings_ms, "finalize", async () => {
    // Removed first, because that frees space for the artifacts. Checks may need what setup put there.
    if (!check) await removeDisposable();
    try {
      if (plan) await writeArtifacts(engine, entry, run, plan, secrets);
    } catch (thrown) {
      const { code, message } = toRunError(toTasukuError(thrown, "inspection_failed"));
      const failure = { code, message: `The run's changes could not be saved: ${message}` };
      if (run.error) run.warnings.push(failure);
      else Object.assign(run, { state: "failed", error: failure });
      await Promise.all([paths.artifacts, join(paths.folder, FROZEN_DIFF)].map(remove));
    }
  });
  if (check) {
    if (run.summary) await timed(run.timings_ms, "checks", () => check(run));
    await removeDisposable();
    // `run` is a copy, and the proxy recorded the checks' traffic in the original.
    Object.assign(run, { egress: entry.run.egress, finished_at: new Date().toISOString() });
  }
  run.finished_at ??= new Date().toISOString();
  run.timings_ms.total = Math.max(0, Date.parse(run.finished_at) - Date.parse(run.created_at));

  // Save the record before removing the sandbox, so that a crash leaves one or the other. If the
  // disk is too full for that, save it afterwards.
  const save = (): boolean => trySaveRecord({ ...entry, run, plan: null });
  const isSaved = save();
  // Removing installed dependencies takes about as long as restoring them, so nobody waits for that.
  if (run.cache && isSaved) discard(engine.workspace, paths.work).catch(() => remove(paths.work));
  else await remove(paths.work);
  entry.unsaved = !isSaved && !save();
  if (entry.unsaved) engine.log("error", "the run's record could not be saved yet", { run: run.id });
  appendEvent(entry.events, { type: "state", state: run.state });
  return run;
}

function finalState(cause: TasukuError | undefined, exitCode: number | null): RunState {
  if (cause) return STATE_BY_CAUSE[cause.code] ?? "failed";
  return exitCode === 0 ? "completed" : "failed";
}

async function writeArtifacts(
  engine: Engine,
  entry: RunEntry,
  run: Run,
  plan: RunPlan,
  secrets: Secrets,
): Promise<void> {
  const { paths } = entry;
  const { id, state, exit_code, base_commit, created_at } = run;
  const outcome: Outcome = {
    id,
    state,
    exit_code,
    base_commit,
    command: plan.command,
    error: run.error?.message ?? null,
  };
  await Promise.all([paths.staging, paths.artifacts].map(removeTree));
  const hasInputs = plan.mirror || plan.database || plan.databases;
  const isUntouched = !hasInputs && plan.outputs.length === 0 && !run.agent && isEmptyFolder(paths.worktree);
  const inspection = isUntouched
    ? await noChanges(paths.staging, outcome)
    : await inspectFinished(engine, entry, plan, outcome, secrets);
  const { changes, head_commit, withheld } = inspection;

  const finished_at = new Date().toISOString();
  const baseline_sha256 = plan.database?.sha256 ?? null;
  const baselines = Object.entries(plan.databases ?? {}).map(([name, { sha256 }]) => [
    name,
    { baseline_sha256: sha256 },
  ]);
  const databases = plan.databases && Object.fromEntries(baselines);
  requireOnlyFiles(paths.staging);
  rmSync(join(paths.staging, FROZEN_DIFF), { force: true });
  writeFrozenChanges(paths.folder, changes);
  writeMetadata(paths.staging, {
    ...outcome,
    head_commit,
    baseline_sha256,
    databases,
    created_at,
    finished_at,
    env: plan.env,
  });
  const artifacts = await describeArtifacts(paths.staging);
  renameSync(paths.staging, paths.artifacts);

  Object.assign(run, { head_commit, artifacts, finished_at, summary: summarize(changes) });
  run.warnings.push(...changes.warnings, ...inspection.warnings);
  if (withheld.length > 0) {
    run.withheld_artifacts = withheld;
    // A Worker of the first release reads the names from this sentence, so its wording must stay.
    run.warnings.push({
      code: "secret_in_artifacts",
      message: `Withheld, because they hold a secret: ${withheld.join(", ")}.`,
    });
  }
}

function isEmptyFolder(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return !!stats?.isDirectory() && (stats.mode & 0o500) === 0o500 && readdirSync(path).length === 0;
}

/**
 * If the worktree started empty and still is, there is nothing untrusted to read, so no inspector
 * is needed.
 */
async function noChanges(folder: string, outcome: Outcome): Promise<Inspection> {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "files.diff"), "");
  await writeChangeArtifacts(folder, NO_CHANGES, outcome);
  return { changes: NO_CHANGES, head_commit: null, withheld: [], warnings: [] };
}

function listItems(folder: string): { path: string; isFile: boolean; isFolder: boolean }[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((item) => {
    const path = join(folder, item.name);
    const self = { path, isFile: item.isFile(), isFolder: item.isDirectory() };
    return self.isFolder ? [self, ...listItems(path)] : [self];
  });
}

/**
 * The inspector never writes a link. If a run tricked it into one, the server must not write or
 * serve through it.
 */
function requireOnlyFiles(folder: string): void {
  if (!lstatSync(folder).isDirectory() || listItems(folder).some(({ isFile, isFolder }) => !isFile && !isFolder)) {
    throw new Error("An artifact is a link or another special file.");
  }
}

async function describeArtifacts(folder: string): Promise<Artifact[]> {
  const artifacts: Artifact[] = [];
  for (const { path } of listItems(folder).filter(({ isFile }) => isFile)) {
    artifacts.push({ name: relative(folder, path), bytes: lstatSync(path).size, sha256: await sha256OfFile(path) });
  }
  return artifacts.sort((left, right) => (left.name < right.name ? -1 : 1));
}
