// Gives a run its worktree and its fork of the database.
import { existsSync, lstatSync, mkdirSync, renameSync, statSync, utimesSync } from "node:fs";
import { join, normalize } from "node:path";
import { captureBaseline } from "../../database/baseline.ts";
import { checkDatabase } from "../../database/check.ts";
import { forkDatabase } from "../../database/fork.ts";
import { sidecarsOf } from "../../database/sidecars.ts";
import { removeTree } from "../../files/folders.ts";
import { sha256OfFile } from "../../files/sha256.ts";
import { type MirrorSource, updateMirror } from "../../git/mirror.ts";
import { checkOutRun, checkoutBytes, isBeyondLink, trustedCheckout } from "../../git/run-checkout.ts";
import { errorMessage, TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { RepositoryRequest, RunRequest } from "../../protocol/request.ts";
import type { Engine } from "../engine.ts";
import { disposableFolders, type RunPaths } from "../storage/paths.ts";
import type { RunEntry, RunPlan } from "../storage/run-record.ts";

export function mirrorName({ url, bundle }: RepositoryRequest): string {
  if (url === undefined) return `bundle-${bundle}`;
  return `url-${Bun.SHA256.hash(new URL(url).href.replace(/\/+$/, ""), "hex")}`;
}

export function forkPath(paths: RunPaths, database: NonNullable<RunPlan["database"]>): string {
  return database.path === null ? join(paths.database, "sandbox.db") : join(paths.worktree, database.path);
}

export async function prepareSandbox(
  engine: Engine,
  entry: RunEntry,
  request: RunRequest,
  signal: AbortSignal,
): Promise<Pick<RunPlan, "mirror" | "database">> {
  const { paths } = entry;
  const { repository, database } = request;
  await engine.makeRoom(0);
  const folders = [paths.worktree, ...disposableFolders(paths, engine.settings), ...(database ? [paths.database] : [])];
  for (const folder of folders) mkdirSync(folder, { recursive: true, mode: 0o700 });

  // Both must have stopped writing before a failure of either removes the folders.
  const failed = new AbortController();
  const either = AbortSignal.any([signal, failed.signal]);
  const steps = [
    repository && checkOut(engine, entry, repository, either),
    database?.blob === undefined ? undefined : forkBlob(engine, paths, database.blob),
  ];
  await Promise.all(steps.map((step) => step?.catch((error: unknown) => failed.abort(error))));
  either.throwIfAborted();

  const mirror = repository ? mirrorName(repository) : null;
  if (database?.path !== undefined)
    return { mirror, database: await adoptDatabase(engine, paths, normalize(database.path), signal) };
  return { mirror, database: database?.blob === undefined ? null : { sha256: database.blob, path: null } };
}

async function checkOut(
  engine: Engine,
  { run, paths }: RunEntry,
  repository: RepositoryRequest,
  signal: AbortSignal,
): Promise<void> {
  const { url, token, bundle = "", ref, extra_refs: extraRefs } = repository;
  const mirror = join(engine.workspace.mirrors, mirrorName(repository));
  const source: MirrorSource =
    url === undefined ? { bundlePath: engine.blobs.path(bundle) } : { url, token, caFile: engine.caBundle };
  if ("bundlePath" in source && !existsSync(mirror)) await engine.makeRoom(statSync(source.bundlePath).size);
  const fetched = await engine.mirrorTurns(
    mirror,
    () => updateMirror(mirror, source, { ref, extraRefs, signal }),
    signal,
  );
  utimesSync(mirror, new Date(), new Date());
  run.base_commit = fetched.base.commit;
  const attempt = (): Promise<void> =>
    checkOutRun(trustedCheckout(paths.worktree, paths.trustedGit), mirror, fetched, run.id, signal);
  // Counting the files' sizes first would slow every run for the sake of a rare one.
  await attempt().catch(async (error: unknown) => {
    // Git does not always name a full disk, and may have removed what it could not finish.
    if (!["disk_full", "git_failed"].includes(toTasukuError(error).code)) throw error;
    for (const folder of [paths.worktree, paths.trustedGit]) await removeTree(folder);
    await engine.makeRoom(await checkoutBytes(mirror, fetched.base.commit, signal));
    mkdirSync(paths.worktree, { mode: 0o700 });
    await attempt();
  });
}

async function forkBlob(engine: Engine, paths: RunPaths, sha256: string): Promise<void> {
  const baseline = engine.blobs.path(sha256);
  requireDatabase(baseline, `The blob ${sha256}`);
  await engine.makeRoom(statSync(baseline).size);
  await forkDatabase(baseline, forkPath(paths, { sha256, path: null }));
}

/** The file in the worktree is the fork, so that an app which opens it by its relative path finds it too. */
async function adoptDatabase(
  engine: Engine,
  paths: RunPaths,
  path: string,
  signal: AbortSignal,
): Promise<RunPlan["database"]> {
  const fork = join(paths.worktree, path);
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
  if (sidecars.length === 0) await forkDatabase(fork, paths.baseline);
  else renameSync((await captureBaseline(fork, join(paths.work, "capture"), { signal })).path, paths.baseline);
  return { sha256: await sha256OfFile(paths.baseline), path };
}

function requireDatabase(path: string, what: string): void {
  try {
    checkDatabase(path);
  } catch (error) {
    throw new TasukuError(toTasukuError(error, "not_a_database").code, errorMessage(error).replaceAll(path, what));
  }
}
