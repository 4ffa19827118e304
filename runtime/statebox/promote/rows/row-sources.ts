// The base and the sandbox's side of a row merge. Both must have had the same migrations: whatever
// one of them did to the base alone would pass for an edit that takes it back.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { forkDatabase } from "../../../database/fork.ts";
import type { SandboxFiles } from "../../../database/merge/types.ts";
import { errorCode, errorMessage } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { databaseLabel, fileOf } from "../../databases.ts";
import type { Sandbox } from "../../ledger/records.ts";
import { refuseDoubts } from "../../migrate/progress.ts";
import { type Project, refusal } from "../../project.ts";
import { sandboxDatabases } from "../../sandboxes/forks.ts";
import { distinctWarnings } from "../../warnings.ts";
import { databaseFolder } from "../files.ts";
import {
  baselineFile,
  compareWithBaseline,
  isChangedByAttach,
  readSandboxDatabases,
  type SandboxDatabase,
  type SandboxSources,
} from "./sandbox-progress.ts";

type SourcePaths = Record<"base" | "secondBase" | "recorded" | "theirs", string>;

/**
 * They stay until the promote is finished. `base` is there only if the sandbox has migrations, its own or synced
 * ones, and `secondBase` only if those may write random values or timestamps.
 */
function rowSourcePaths(project: Project, id: string, name: string): SourcePaths {
  const folder = databaseFolder(project, id, name);
  return {
    base: join(folder, "base.sqlite"),
    secondBase: join(folder, "second-base.sqlite"),
    recorded: join(folder, "recorded.sqlite"),
    theirs: join(folder, "theirs.sqlite"),
  };
}

/** What `prepareRowSources` left, under the names that the merge takes. */
export function preparedSources(project: Project, sandbox: Sandbox, name: string): Omit<SandboxFiles, "isBookkeeping"> {
  const { base, secondBase, recorded, theirs } = rowSourcePaths(project, sandbox.id, name);
  return {
    basePath: existsSync(base) ? base : baselineFile(project, sandbox, name),
    secondBasePath: existsSync(secondBase) ? secondBase : undefined,
    recordedPath: existsSync(recorded) ? recorded : undefined,
    theirsPath: theirs,
  };
}

/** Whether `prepareRowSources` found rows to merge in that database. */
export const hasRowSources = (project: Project, id: string, name: string): boolean =>
  existsSync(rowSourcePaths(project, id, name).theirs);

/** `wanted` are the databases whose rows are to be merged. */
export async function prepareRowSources(
  project: Project,
  sandbox: Sandbox,
  sources: SandboxSources,
  wanted: string[],
): Promise<Warning[]> {
  const { id } = sandbox;
  for (const { name, fork } of sandboxDatabases(project, sandbox)) {
    // A promote that was cut off may have left its own.
    for (const path of Object.values(rowSourcePaths(project, id, name))) rmSync(path, { force: true });
    if (!wanted.includes(name)) continue;
    if (!existsSync(fork))
      throw refusal("database_missing", `The ${databaseLabel(name)} of ${id} is gone.`, "Promote without --data.");
    if (isChangedByAttach(sources, name)) {
      const message = `The migrations change the database ${name} through ATTACH, so its rows can't be told from theirs.`;
      throw refusal("rows_not_comparable", message, "Leave its tables out with --tables, or promote without --data.");
    }
  }
  const { command } = sources.trial.plan;
  if (command !== null) project.reporter.note(`Migrating copies of the sandbox's database and baseline: ${command}`);
  const copies = await sources.trial.newCopies("forks");
  const warnings: Warning[] = [];
  try {
    for (const database of await readSandboxDatabases(project, sandbox, sources, (name) => fileOf(copies, name))) {
      if (!wanted.includes(database.name)) continue;
      warnings.push(...(await writeSources(id, database, rowSourcePaths(project, id, database.name))));
    }
    return distinctWarnings(warnings);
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
  const { base, theirs, recorded, warnings } = await comparison.migrated();
  const second = await base.secondRun();
  if (base.path !== database.baseline) await forkDatabase(base.path, paths.base);
  // Copied and not moved: a run for the next database may still start from these.
  if (second) await forkDatabase(second, paths.secondBase);
  if (second && recorded) await forkDatabase(recorded, paths.recorded);
  await forkDatabase(theirs, paths.theirs);
  return warnings;
}
