// A run's databases on disk: where each fork and baseline is, and how they are made.
import { lstatSync, mkdirSync, renameSync, statSync } from "node:fs";
import { dirname, join, normalize } from "node:path";
import { captureBaseline } from "../../database/baseline.ts";
import { checkDatabase } from "../../database/check.ts";
import { forkDatabase } from "../../database/fork.ts";
import { sidecarsOf } from "../../database/sidecars.ts";
import { sha256OfFile } from "../../files/sha256.ts";
import { isBeyondLink } from "../../git/run-checkout.ts";
import { MAIN_DATABASE } from "../../protocol/databases.ts";
import { errorMessage, TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { forkFile, type RequestedDatabase } from "../../protocol/request-databases.ts";
import type { Engine } from "../engine.ts";
import type { RunPaths } from "../storage/paths.ts";
import type { PlannedDatabase, RunPlan } from "../storage/run-record.ts";

export type DatabasePlan = Pick<RunPlan, "database" | "databases">;

/** By name, the main one first. */
export function plannedDatabases({ database, databases = {} }: DatabasePlan): Map<string, PlannedDatabase> {
  return new Map([...(database ? [[MAIN_DATABASE, database] as const] : []), ...Object.entries(databases)]);
}

export function forkPath(paths: RunPaths, name: string, { path, file }: Omit<PlannedDatabase, "sha256">): string {
  return path === null ? join(paths.database, forkFile({ name, file })) : join(paths.worktree, path);
}

/** The baseline of a database that is inside the repository. */
export function copiedBaseline({ work }: RunPaths, name: string): string {
  return join(work, name === MAIN_DATABASE ? "baseline.sqlite" : `baseline.${name}.sqlite`);
}

/** One at a time, so that each finds the disk space that was freed for it. */
export async function forkBlobs(
  engine: Engine,
  paths: RunPaths,
  databases: RequestedDatabase[],
  signal: AbortSignal,
): Promise<void> {
  for (const { name, blob, file } of databases) {
    if (blob === undefined) continue;
    signal.throwIfAborted();
    const fork = forkPath(paths, name, { path: null, file });
    mkdirSync(dirname(fork), { recursive: true, mode: 0o700 });
    await forkBlob(engine, blob, fork);
  }
}

export async function forkBlob(engine: Engine, blob: string, fork: string): Promise<void> {
  const image = engine.blobs.path(blob);
  requireDatabase(image, `The blob ${blob}`);
  await engine.makeRoom(statSync(image).size);
  await forkDatabase(image, fork);
}

/** Call this after the checkout, which holds the databases that are named by a path. */
export async function planDatabases(
  engine: Engine,
  paths: RunPaths,
  databases: RequestedDatabase[],
  signal: AbortSignal,
): Promise<DatabasePlan> {
  const plan: DatabasePlan = { database: null };
  for (const { name, blob = "", path, file } of databases) {
    const planned =
      path === undefined
        ? { sha256: blob, path: null, file }
        : await useWorktreeDatabase(engine, paths, { name, path: normalize(path) }, signal);
    if (name === MAIN_DATABASE) plan.database = planned;
    else plan.databases = { ...plan.databases, [name]: planned };
  }
  return plan;
}

/**
 * For a database inside the repository, the checked-out file is the fork, so an app that opens it
 * by a relative path gets the fork too. The baseline is a copy of it.
 */
async function useWorktreeDatabase(
  engine: Engine,
  paths: RunPaths,
  { name, path }: { name: string; path: string },
  signal: AbortSignal,
): Promise<PlannedDatabase> {
  const fork = join(paths.worktree, path);
  const baseline = copiedBaseline(paths, name);
  const stats = isBeyondLink(paths.worktree, path) ? undefined : lstatSync(fork, { throwIfNoEntry: false });
  const sidecars = sidecarsOf(fork).flatMap(
    (sidecar) => (stats && lstatSync(sidecar, { throwIfNoEntry: false })) ?? [],
  );
  if (!stats?.isFile() || sidecars.some((sidecar) => !sidecar.isFile())) {
    throw new TasukuError(
      "database_not_found",
      `The repository has no regular file "${path}" at this commit; a link is not followed.`,
    );
  }
  requireDatabase(fork, `"${path}"`);
  await engine.makeRoom(stats.size);
  if (sidecars.length === 0) await forkDatabase(fork, baseline);
  else renameSync((await captureBaseline(fork, join(paths.work, `capture-${name}`), { signal })).path, baseline);
  return { sha256: await sha256OfFile(baseline), path };
}

function requireDatabase(path: string, what: string): void {
  try {
    checkDatabase(path);
  } catch (error) {
    throw new TasukuError(toTasukuError(error, "not_a_database").code, errorMessage(error).replaceAll(path, what));
  }
}
