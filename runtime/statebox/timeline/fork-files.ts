// A sandbox's database files, as rewinds, forks and exports read and write them.

import { existsSync, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { baselinePath } from "../../database/baseline.ts";
import { type ImageStore, writeImage } from "../../database/images/image.ts";
import { withSidecars } from "../../database/sidecars.ts";
import { MAIN } from "../databases.ts";
import type { SavedDatabase } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import { forkNamed } from "../migrate/record.ts";
import { type Project, refusal } from "../project.ts";
import { forkIsInPlace, type SandboxDatabase } from "../sandboxes/forks.ts";
import { changedDataFolders } from "../sandboxes/on-disk.ts";
import { strayDatabases } from "../sandboxes/strays.ts";

/** Through a link in the place of its folder, a fork's path could lead to a real database. */
export function refuseLinkedFolder(project: Project, sandbox: Sandbox, fork: string): void {
  if (forkIsInPlace(project, sandbox, fork)) return;
  const message = `The folder of the database of ${sandbox.id} was replaced by a link: ${dirname(fork)}.`;
  throw refusal("database_not_a_file", message, "Remove the link, and try again.");
}

/** The file that holds a database now, for a command that only reads and so adopts no stray. */
export function presentFile(project: Project, sandbox: Sandbox, { name, fork }: SandboxDatabase): string {
  refuseLinkedFolder(project, sandbox, fork);
  return strayDatabases(project, sandbox).find((stray) => stray.name === name && !stray.obstacle)?.path ?? fork;
}

/** No checkpoint holds the other files of a `url_format: directory` folder. `outcome` says what becomes of them. */
export function warnOfDataFolders(project: Project, sandbox: Sandbox, outcome: string): void {
  for (const { copy } of changedDataFolders(project, sandbox)) {
    const message = `Files beside the database have changed in ${copy}, and no checkpoint holds them. ${outcome}`;
    project.reporter.warn({ code: "data_folder_changed", message });
  }
}

/** Writes nothing if the database was missing. The file is as private as the baseline. */
export function writeSaved(store: ImageStore, { image, wal, baseline_sha256 }: SavedDatabase, path: string): void {
  const baseline = statSync(baselinePath(store.baselines, baseline_sha256 ?? ""), { throwIfNoEntry: false });
  const mode = ((baseline?.mode ?? 0) & 0o666) | 0o600;
  if (image) writeImage(store, image, path, mode);
  if (wal) writeImage(store, wal, `${path}-wal`, mode);
}

/** Moves what `writeSaved` wrote to the fork's place. A program that has the old file open keeps that. */
export function moveIntoPlace(written: string, fork: string): void {
  for (const path of withSidecars(fork).reverse()) rmSync(path, { recursive: true, force: true });
  mkdirSync(dirname(fork), { recursive: true });
  for (const suffix of ["", "-wal"]) if (existsSync(written + suffix)) renameSync(written + suffix, fork + suffix);
}

/**
 * A stamp means something only beside the fork's schema counter (see migrate/record.ts). A restore through
 * SQLite gives the counter a new value, so every stamp moves by the same amount.
 */
export function restoreMigrationRecord(
  { ledger }: Project,
  id: string,
  { name, migrations, schema_counter }: SavedDatabase,
  counter = schema_counter,
): void {
  const fork = forkNamed(id, name);
  ledger.appliedMigrations.remove(fork);
  for (const entry of migrations) {
    ledger.appliedMigrations.insert({ ...fork, ...entry, stamp: entry.stamp + counter - schema_counter });
  }
}

export function withBaselines(
  sandbox: Sandbox,
  saved: SavedDatabase[],
): Pick<Sandbox, "baseline_sha256" | "databases"> {
  const baselineOf = (name: string, otherwise: string | null): string | null =>
    saved.find((database) => database.name === name)?.baseline_sha256 ?? otherwise;
  return {
    baseline_sha256: baselineOf(MAIN, sandbox.baseline_sha256),
    databases: sandbox.databases.map((fork) => ({
      ...fork,
      baseline_sha256: baselineOf(fork.name, fork.baseline_sha256),
    })),
  };
}
