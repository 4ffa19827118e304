// The base and the sandbox's side of a row merge. Both must have had the same migrations: whatever
// one of them did to the base alone would pass for an edit that takes it back.
import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { exportDatabase } from "../../../database/export.ts";
import { forkDatabase } from "../../../database/fork.ts";
import { errorCode, errorMessage } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import type { Sandbox } from "../../ledger/records.ts";
import type { Claims } from "../../migrate/claims.ts";
import { refuseDoubts } from "../../migrate/progress.ts";
import { type Project, refusal } from "../../project.ts";
import { sandboxPaths } from "../../sandboxes/lookup.ts";
import { promoteFolder } from "../../sandboxes/remove.ts";
import { baselineOf } from "../../sandboxes/snapshots.ts";
import type { Rehearsal } from "../checks/rehearse.ts";
import type { Trial } from "../trial.ts";
import { compareWithBaseline, mainDatabase, type SandboxDatabase, trialMigrations } from "./sandbox-progress.ts";

type SourcePaths = Record<"base" | "secondBase" | "theirs", string>;

/**
 * They stay until the promote is finished. `base` is there only if the sandbox has migrations, its own or synced
 * ones, and `secondBase` only if those may write random values or timestamps.
 */
export function rowSourcePaths(project: Project, id: string): SourcePaths {
  const folder = promoteFolder(project, id);
  return {
    base: join(folder, "base.sqlite"),
    secondBase: join(folder, "second-base.sqlite"),
    theirs: join(folder, "theirs.sqlite"),
  };
}

/** What `prepareRowSources` left, under the names that the merge takes. */
export function preparedSources(
  project: Project,
  sandbox: Sandbox,
): { basePath: string; secondBasePath: string | undefined; theirsPath: string } {
  const { base, secondBase, theirs } = rowSourcePaths(project, sandbox.id);
  return {
    basePath: existsSync(base) ? base : baselineOf(project, sandbox),
    secondBasePath: existsSync(secondBase) ? secondBase : undefined,
    theirsPath: theirs,
  };
}

export async function prepareRowSources(
  project: Project,
  sandbox: Sandbox,
  trial: Trial,
  rehearsal: Rehearsal,
  claims: Claims = {},
): Promise<Warning[]> {
  const { id } = sandbox;
  const { fork } = sandboxPaths(project, sandbox);
  if (!existsSync(fork)) throw refusal("database_missing", `The database of ${id} is gone.`, "Promote without --data.");
  const paths = rowSourcePaths(project, id);
  exportDatabase(fork, paths.theirs);
  const files = await trialMigrations(project, sandbox, trial);
  const database = mainDatabase(project, sandbox, { trial, rehearsal }, { fork: paths.theirs, files, claims });
  if (database.byTool) {
    project.reporter.note(`Migrating copies of the sandbox's database and baseline: ${trial.plan.command}`);
  }
  try {
    return await writeSources(id, database, paths);
  } catch (error) {
    if (errorCode(error) !== "migration_failed") throw error;
    const message = `The rows of ${id} can't be told from the migrations' own, as those fail on a copy of its database or baseline.\n${errorMessage(error)}`;
    const hint = `Run statebox migrate ${id}, pass --ran FILE for a file that you have run by hand, or promote without --data.`;
    throw refusal("rows_not_comparable", message, hint);
  }
}

async function writeSources(id: string, database: SandboxDatabase, paths: SourcePaths): Promise<Warning[]> {
  const comparison = await compareWithBaseline(database);
  refuseDoubts(id, comparison.doubts);
  const { base, theirs, warnings } = await comparison.migrated();
  const second = await base.secondRun();
  // A promote that was cut off may have left its own.
  for (const path of [paths.base, paths.secondBase]) rmSync(path, { force: true });
  if (base.path !== database.baseline) await forkDatabase(base.path, paths.base);
  if (second) renameSync(second, paths.secondBase);
  if (theirs !== paths.theirs) renameSync(theirs, paths.theirs);
  return warnings;
}
