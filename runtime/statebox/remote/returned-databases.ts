// How a remote run's databases come back. A changed fork is an artifact. But an app may also delete its
// database and make a new one at the usual path, in place of the link to the fork. So the request asks
// for those paths as outputs: the host keeps a file there, and passes over a link.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { forkDatabase } from "../../database/fork.ts";
import { withSidecars } from "../../database/sidecars.ts";
import { isOpenInAnotherProcess } from "../../process/open-files.ts";
import { databaseArtifact } from "../../protocol/databases.ts";
import type { Run } from "../../protocol/run.ts";
import { databaseLabel, realDatabase, realDatabases } from "../databases.ts";
import type { Checkpoint } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import { inRepository, type Project } from "../project.ts";
import { sandboxDatabases } from "../sandboxes/forks.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { snapshotPath } from "../sandboxes/snapshots.ts";
import { restoreMigrationRecord } from "../timeline/fork-files.ts";
import { savedDatabase } from "../timeline/points.ts";

/** Globs for each database's usual path, with its sidecars. */
export function databaseOutputs(project: Project): string[] {
  const paths = realDatabases(project).flatMap(({ path }) => inRepository(project, path) ?? []);
  return paths.map((path) => `${path.replace(/[*?[\]{}\\]/g, "\\$&")}*`);
}

/** The host warns of an output that is a link or is missing, which for these is the normal case. */
export function withoutOutputWarnings(run: Run): Run {
  const warnings = run.warnings.filter(({ code }) => code !== "output_not_a_file" && code !== "output_not_found");
  return { ...run, warnings };
}

function remadeArtifact(project: Project, name: string): string | undefined {
  const path = inRepository(project, realDatabase(project, name).path);
  return path && `outputs/${path}`;
}

/** The names under which a run's artifacts may hold the project's databases. */
export function databaseArtifacts(project: Project): string[] {
  return realDatabases(project).flatMap(({ name }) => {
    const remade = remadeArtifact(project, name);
    return [databaseArtifact(name), ...(remade ? withSidecars(remade) : [])];
  });
}

/** The changed fork and the remade database, each if it is in `folder`. */
function returnedFiles(project: Project, name: string, folder: string): (string | undefined)[] {
  return [databaseArtifact(name), remadeArtifact(project, name)].map((artifact) =>
    artifact && existsSync(join(folder, artifact)) ? join(folder, artifact) : undefined,
  );
}

export const hasReturned = (project: Project, name: string, folder: string): boolean =>
  returnedFiles(project, name, folder).some(Boolean);

/**
 * A database that the run did not change must be what the run started from: the fork as it was `sent`, or else the
 * baseline, from which the local setup may have changed ours.
 */
export async function importDatabases(
  project: Project,
  sandbox: Sandbox,
  folder: string,
  sent: Checkpoint | undefined,
): Promise<void> {
  for (const database of sandboxDatabases(project, sandbox)) {
    const { name, fork, baseline_sha256 } = database;
    const [changed, remade] = returnedFiles(project, name, folder);
    const result = remade ?? changed;
    if (sent && !result) continue;
    if (sent && existsSync(fork) && isOpenInAnotherProcess(fork)) {
      const message = `The ${databaseLabel(name)} of ${sandbox.id} is now a new file. Restart the program that has the old one open.`;
      project.reporter.warn({ code: "database_file_replaced", message });
    }
    for (const path of withSidecars(fork)) rmSync(path, { force: true });
    // The result's schema counter goes on from the one that was sent, so it needs the stamps of that time.
    if (sent) restoreMigrationRecord(project, sandbox.id, savedDatabase(sent, database));
    if (result) moveDatabase(result, fork);
    else await forkDatabase(snapshotPath(project, baseline_sha256 ?? ""), fork);
    if (!remade || !changed) continue;
    const kept = join(sandboxPaths(project, sandbox).folder, "replaced", name, basename(fork));
    moveDatabase(changed, kept);
    const message = `The run changed its ${databaseLabel(name)}, and also made a new one at its usual path. The sandbox has the new one; the other is ${kept}.`;
    project.reporter.warn({ code: "database_link_replaced", message });
  }
}

function moveDatabase(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  for (const path of withSidecars(from)) if (existsSync(path)) renameSync(path, to + path.slice(from.length));
}
