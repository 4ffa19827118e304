// Writes a sandbox's database, as it is or was, to a file of the user's.
import { chmodSync, existsSync, lstatSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { databaseFileProblem } from "../../changes/database-changes.ts";
import { checkReading } from "../../database/check.ts";
import { vacuumInto } from "../../database/copy.ts";
import { readDatabase } from "../../database/read.ts";
import { saveDatabase } from "../../database/rescue.ts";
import { withSidecars } from "../../database/sidecars.ts";
import { errorCode, errorMessage, usageError } from "../../protocol/errors.ts";
import { databaseLabel, realDatabases } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { pathsToDatabase } from "../sandboxes/database-paths.ts";
import type { SandboxDatabase } from "../sandboxes/forks.ts";
import { refuseDiscarded } from "../sandboxes/lookup.ts";
import { savedFork } from "../sandboxes/packed.ts";
import { presentFile } from "./fork-files.ts";
import { NOW, type Point } from "./points.ts";
import { openPastDatabase } from "./read.ts";
import { makeScratch } from "./storage.ts";

/** `destination` is absolute. Nothing is ever overwritten. */
export async function exportAt(
  project: Project,
  { sandbox, point, database }: { sandbox: Sandbox; point: Point; database: SandboxDatabase },
  destination: string,
): Promise<void> {
  using scratch = sandbox.state === "discarded" && point === NOW ? await makeScratch(project) : undefined;
  const saved = scratch && savedFork(project, sandbox, database.name, scratch.path);
  if (!saved) refuseDiscarded(sandbox);
  refuseTaken(project, destination);
  using past = point === NOW ? undefined : await openPastDatabase(project, point, database);
  const source = saved ?? past?.path ?? existingFile(project, sandbox, database);
  const temporary = `${destination}.${process.pid}.tmp`;
  try {
    writeCopy(project, source, temporary);
    chmodSync(temporary, (statSync(source).mode & 0o666) | 0o600);
    refuseTaken(project, destination);
    for (const suffix of ["-wal", ""])
      if (existsSync(temporary + suffix)) renameSync(temporary + suffix, destination + suffix);
  } finally {
    for (const path of withSidecars(temporary)) rmSync(path, { force: true });
  }
}

function refuseTaken(project: Project, destination: string): void {
  if (!statSync(dirname(destination), { throwIfNoEntry: false })?.isDirectory()) {
    throw usageError(`There is no folder ${dirname(destination)}.`);
  }
  const real = realDatabases(project).flatMap(({ path }) => pathsToDatabase(path).flatMap(withSidecars));
  if (pathsToDatabase(destination).some((path) => real.includes(path))) {
    const hint = "Choose another file. To bring a sandbox's rows there, use statebox promote --data.";
    throw refusal("export_exists", `${destination} belongs to a real database.`, hint);
  }
  // SQLite would apply a log that lies beside the new file to it.
  const taken = withSidecars(destination).find((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken) throw refusal("export_exists", `${taken} exists already.`, "Choose another file, or remove that first.");
}

function existingFile(project: Project, sandbox: Sandbox, database: SandboxDatabase): string {
  const path = presentFile(project, sandbox, database);
  if (!databaseFileProblem(path)) return path;
  const message = `The ${databaseLabel(database.name)} of ${sandbox.id} is gone, or is not a regular file: ${path}.`;
  throw refusal("database_missing", message, `Export a checkpoint: statebox log ${sandbox.id} lists them.`);
}

/** A compact copy where SQLite can make one, because a copy of the pages still holds deleted rows. */
function writeCopy({ reporter }: Project, source: string, destination: string): void {
  try {
    readDatabase(source, (reading) => {
      checkReading(reading, source);
      vacuumInto(reading, destination);
    });
  } catch (error) {
    if (["disk_full", "database_locked"].includes(errorCode(error) ?? "")) throw error;
    saveDatabase(source, destination);
    const outcome =
      "SQLite could not rebuild the database, so it was written byte for byte, and may hold deleted rows.";
    reporter.warn({ code: "database_unreadable", message: `${outcome} ${errorMessage(error)}` });
  }
}
