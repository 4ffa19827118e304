// From a run whose processes are all dead to a finished one: artifacts written, sandbox gone, record saved.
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
import { inspectAll } from "../inspector/final-inspection.ts";
import type { Inspection, Secrets } from "../inspector/job.ts";
import { isShortage, SHORTAGE } from "../limits/out-of-resources.ts";
import { disposableFolders } from "../storage/paths.ts";
import { type RunEntry, type RunPlan, trySaveRecord } from "../storage/run-record.ts";
import { removeOrLog } from "../storage/trash.ts";
import { timed } from "./execute.ts";

const STATE_BY_CAUSE: Record<string, RunState> = {
  timed_out: "timed_out",
  cancelled: "cancelled",
  server_stopping: "cancelled",
};
const MAX_MESSAGE_CHARACTERS = 4000;

/** Never throws: whatever goes wrong here becomes the run's error or a warning. Returns the finished run. */
export async function conclude(
  engine: Engine,
  entry: RunEntry,
  cause: TasukuError | undefined,
  secrets: Secrets,
): Promise<Run> {
  const { paths, plan } = entry;
  const spellings = "spellings" in secrets ? secrets.spellings.map((spelling) => Buffer.from(spelling)) : [];
  const describe = ({ code, message, hint }: TasukuError): NonNullable<Run["error"]> => {
    if (code !== SHORTAGE.code && isShortage({ code, message })) return SHORTAGE;
    return {
      code,
      message: maskText(hint ? `${message} ${hint}` : message, spellings).slice(0, MAX_MESSAGE_CHARACTERS),
    };
  };
  const remove = (path: string): Promise<void> => removeOrLog(path, engine.log);
  const state = cause ? (STATE_BY_CAUSE[cause.code] ?? "failed") : entry.run.exit_code === 0 ? "completed" : "failed";
  // A copy, so that nobody sees a finished state before the run has finished.
  const run: Run = { ...structuredClone(entry.run), state, error: cause ? describe(cause) : null };

  await timed(run.timings_ms, "finalize", async () => {
    // First, since it frees space for the artifacts.
    await Promise.all(disposableFolders(paths, engine.settings).map(remove));
    try {
      if (plan) await writeArtifacts(engine, entry, run, plan, secrets);
    } catch (thrown) {
      const { code, message } = describe(toTasukuError(thrown, "inspection_failed"));
      const failure = { code, message: `The run's changes could not be saved: ${message}` };
      if (run.error) run.warnings.push(failure);
      else Object.assign(run, { state: "failed", error: failure });
      await Promise.all([paths.artifacts, join(paths.folder, FROZEN_DIFF)].map(remove));
    }
  });
  run.finished_at ??= new Date().toISOString();
  run.timings_ms.total = Math.max(0, Date.parse(run.finished_at) - Date.parse(run.created_at));

  // The record first, so that a kill finds either the sandbox or the finished run; on a full disk, afterwards.
  const save = (): boolean => trySaveRecord({ ...entry, run, plan: null });
  const isSaved = save();
  await remove(paths.work);
  entry.unsaved = !isSaved && !save();
  if (entry.unsaved) engine.log("warn", "the run's record could not be saved yet", { run: run.id });
  appendEvent(entry.events, { type: "state", state: run.state });
  return run;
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
  const isUntouched = !plan.mirror && !plan.database && plan.outputs.length === 0 && isEmptyFolder(paths.worktree);
  const inspection = isUntouched
    ? await noChanges(paths.staging, outcome)
    : await inspectAll(engine, entry, plan, outcome, secrets);
  const { changes, head_commit, withheld } = inspection;

  const finished_at = new Date().toISOString();
  const baseline_sha256 = plan.database?.sha256 ?? null;
  requireOnlyFiles(paths.staging);
  rmSync(join(paths.staging, FROZEN_DIFF), { force: true });
  writeFrozenChanges(paths.folder, changes);
  writeMetadata(paths.staging, { ...outcome, head_commit, baseline_sha256, created_at, finished_at, env: plan.env });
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

/** An empty folder that is still empty has nothing of the run's to read, so it needs no inspector. */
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

/** The inspector writes no link; if one is there all the same, the server must not write or serve through it. */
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
