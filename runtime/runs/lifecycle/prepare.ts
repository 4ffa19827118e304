// Creates a run's sandbox: checks out its worktree from the repository's mirror, and forks its
// database.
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

  // If one step fails, wait for the other too, so that nothing is still writing when the folders
  // are removed.
  const failed = new AbortController();
  const abortOrFailure = AbortSignal.any([signal, failed.signal]);
  const steps = [
    repository && checkOut(engine, entry, repository, abortOrFailure),
    database?.blob === undefined ? undefined : forkBlob(engine, paths, database.blob),
  ];
  await Promise.all(steps.map((step) => step?.catch((error: unknown) => failed.abort(error))));
  abortOrFailure.throwIfAborted();

  const mirror = repository ? mirrorName(repository) : null;
  if (database?.path !== undefined)
    return { mirror, database: await useWorktreeDatabase(engine, paths, normalize(database.path), signal) };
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
  const fetched = await engine.mirrorQueue(
    mirror,
    () => updateMirror(mirror, source, { ref, extraRefs, signal }),
    signal,
  );
  utimesSync(mirror, new Date(), new Date());
  run.base_commit = fetched.base.commit;
  const attempt = (): Promise<void> =>
    checkOutRun(trustedCheckout(paths.worktree, paths.trustedGit), mirror, fetched, run.id, signal);
  // Space is freed only after a failed checkout. Measuring the checkout first would slow down every
  // run.
  await attempt().catch(async (error: unknown) => {
    // Git does not always report a full disk as such, and may already have removed its partial
    // files.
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

/**
 * For a database inside the repository, the checked-out file is the fork, so an app that opens it
 * by a relative path gets the fork too. The baseline is a copy of it.
 */
async function useWorktreeDatabase(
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
