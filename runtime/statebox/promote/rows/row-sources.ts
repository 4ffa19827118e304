// The base and the sandbox's side of a row merge. Both must have had the same migrations: whatever one of them did
// to the base alone would pass for an edit that takes it back.
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { exportDatabase } from "../../../database/export.ts";
import { forkDatabase } from "../../../database/fork.ts";
import { listFileChanges } from "../../../git/changes.ts";
import { tryGit } from "../../../git/run.ts";
import { errorCode, errorMessage } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { hasWork, listMigrations } from "../../adapters/plan.ts";
import type { Sandbox } from "../../ledger/records.ts";
import { type Project, refusal } from "../../project.ts";
import { sandboxPaths } from "../../sandboxes/lookup.ts";
import { promoteFolder } from "../../sandboxes/remove.ts";
import { existingSnapshotPath } from "../../sandboxes/snapshots.ts";
import type { Rehearsal } from "../checks/rehearse.ts";
import { compareFiles } from "../landing/real-database.ts";
import { replay, type Trial } from "../trial.ts";
import { type Progress, sandboxProgress, schemaDistance } from "./sandbox-progress.ts";

/** They stay until the promote is finished. `base` is there only if it has migrations. */
export function rowSourcePaths(project: Project, id: string): Record<"base" | "theirs", string> {
  const folder = promoteFolder(project, id);
  return { base: join(folder, "base.sqlite"), theirs: join(folder, "theirs.sqlite") };
}

export const baselineOf = (project: Project, { id, baseline_sha256 }: Sandbox): string =>
  existingSnapshotPath(project, baseline_sha256 ?? "", `the baseline of ${id}`);

interface Aligned {
  base: string;
  theirs: string;
  warnings: Warning[];
}

export async function prepareRowSources(
  project: Project,
  sandbox: Sandbox,
  trial: Trial,
  rehearsal: Rehearsal,
): Promise<Warning[]> {
  const { id } = sandbox;
  const { fork } = sandboxPaths(project, sandbox);
  if (!existsSync(fork)) throw refusal("database_missing", `The database of ${id} is gone.`, "Promote without --data.");
  const baseline = baselineOf(project, sandbox);
  const paths = rowSourcePaths(project, id);
  exportDatabase(fork, paths.theirs);
  if (!hasWork(trial.plan)) return [];
  const migrated = rehearsal.sha256 === sandbox.baseline_sha256 ? rehearsal.path : undefined;
  const sides = { baseline, migrated, theirs: paths.theirs };
  try {
    const aligned = await (trial.plan.command ? alignByCommand : alignByFiles)(project, sandbox, trial, sides);
    await forkDatabase(aligned.base, paths.base);
    if (aligned.theirs !== paths.theirs) renameSync(aligned.theirs, paths.theirs);
    return aligned.warnings;
  } catch (error) {
    if (errorCode(error) !== "migration_failed") throw error;
    const message = `The rows of ${id} can't be told from the migrations' own, as those fail on a copy of its database or baseline.\n${errorMessage(error)}`;
    throw refusal("rows_not_comparable", message, "Run the migrations in the sandbox, or promote without --data.");
  }
}

interface Sides {
  baseline: string;
  /** The baseline after the plan's migrations, if that is at hand. */
  migrated: string | undefined;
  theirs: string;
}

const caughtUp = (what: string): Warning => ({
  code: "sandbox_not_migrated",
  message: `The sandbox's database has not had ${what}. Its rows are merged from a copy that has.`,
});

function differs(before: string, after: string): boolean {
  const { schema, tables } = compareFiles(before, after);
  return schema.length + tables.length > 0;
}

/** A tool knows what it has run, so it is simply run on both. */
async function alignByCommand(project: Project, _: Sandbox, trial: Trial, sides: Sides): Promise<Aligned> {
  project.reporter.note(`Migrating copies of the sandbox's database and baseline: ${trial.plan.command}`);
  const base = sides.migrated ?? (await replay(trial, sides.baseline));
  const asItIs = { base, theirs: sides.theirs, warnings: [] };
  const looksMigrated = schemaDistance(project, base, sides.theirs) === 0;
  try {
    const theirs = await replay(trial, sides.theirs);
    if (!differs(sides.theirs, theirs)) return asItIs;
    // A command that does its work anew at each run has just done it twice.
    if (looksMigrated && differs(base, await replay(trial, base))) return asItIs;
    return { base, theirs, warnings: [caughtUp("all of the migrations")] };
  } catch (error) {
    // The sandbox got its schema in another way, which the tool does not know of.
    if (looksMigrated && errorCode(error) === "migration_failed") return asItIs;
    throw error;
  }
}

/** Nothing records which SQL files were run, so the sandbox's database has to show it. */
async function alignByFiles(project: Project, sandbox: Sandbox, trial: Trial, sides: Sides): Promise<Aligned> {
  const { baseline, migrated, theirs } = sides;
  const own = trial.plan.files;
  const attempt = (files: string[], result?: string): Promise<Progress> =>
    sandboxProgress(project, trial, files, { baseline, migrated: result, theirs });
  const [plain] = await Promise.allSettled([attempt(own, migrated)]);
  let progress = plain.status === "fulfilled" ? plain.value : undefined;
  const synced = progress?.distance === 0 ? [] : await syncedFiles(project, sandbox);
  if (synced.length > 0) {
    const longer = await attempt([...synced, ...own]).catch(() => undefined);
    if (longer && longer.distance < (progress?.distance ?? Infinity)) progress = longer;
  }
  if (!progress) throw (plain as PromiseRejectedResult).reason;
  const { base, pending, doubted } = progress;
  const warnings: Warning[] = doubted.map((file) => ({
    code: "migration_assumed",
    message: `${file} is taken to have run in the sandbox, whose rows differ from those that it writes. The sandbox's are merged.`,
  }));
  if (pending.length === 0) return { base, theirs, warnings };
  return { base, theirs: await replay(trial, theirs, pending), warnings: [...warnings, caughtUp(pending.join(", "))] };
}

/** The migrations that came with a sync, which the baseline has never seen. The branch's log has its first commit. */
async function syncedFiles(project: Project, sandbox: Sandbox): Promise<string[]> {
  const options = { cwd: project.top };
  const log = await tryGit(
    ["rev-list", "--walk-reflogs", `refs/heads/${sandboxPaths(project, sandbox).branch}`],
    options,
  );
  const start = log.stdout.trim().split("\n").at(-1);
  return start ? listMigrations(project, await listFileChanges(start, sandbox.base_commit, options)).files : [];
}
