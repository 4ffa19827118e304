// Creates a run's sandbox: checks out its worktree from the repository's mirror, and forks its
// databases.

import { existsSync, mkdirSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { removeTree } from "../../files/folders.ts";
import { type MirrorSource, updateMirror } from "../../git/mirror.ts";
import { checkOutRun, checkoutBytes, trustedCheckout } from "../../git/run-checkout.ts";
import { toTasukuError } from "../../protocol/errors.ts";
import type { RepositoryRequest, RunRequest } from "../../protocol/request.ts";
import { requestedDatabases } from "../../protocol/request-databases.ts";
import type { Engine } from "../engine.ts";
import { addInputs, type InputsPlan } from "../inputs/inputs.ts";
import { seedCache } from "../storage/cache-seed.ts";
import { mirrorName } from "../storage/mirrors.ts";
import { disposableFolders } from "../storage/paths.ts";
import type { RunEntry, RunPlan } from "../storage/run-record.ts";
import { type DatabasePlan, forkBlobs, planDatabases } from "./databases.ts";
import { fetchFirstBase, restoreDatabases, restoreFiles } from "./follow-up.ts";

export async function prepareSandbox(
  engine: Engine,
  entry: RunEntry,
  request: RunRequest,
  signal: AbortSignal,
): Promise<Pick<RunPlan, "mirror"> & InputsPlan & DatabasePlan> {
  const { paths } = entry;
  const { repository } = request;
  const databases = requestedDatabases(request);
  await engine.makeRoom(0);
  const folders = [
    paths.worktree,
    ...disposableFolders(paths, engine.settings),
    ...(databases.length > 0 ? [paths.database] : []),
  ];
  for (const folder of folders) mkdirSync(folder, { recursive: true, mode: 0o700 });
  await seedCache(paths, engine.settings);

  // If one step fails, wait for the other too, so that nothing is still writing when the folders
  // are removed.
  const failed = new AbortController();
  const abortOrFailure = AbortSignal.any([signal, failed.signal]);
  const steps = [
    repository && checkOut(engine, entry, repository, request.from, abortOrFailure),
    forkBlobs(engine, paths, databases, abortOrFailure),
  ];
  await Promise.all(steps.map((step) => step?.catch((error: unknown) => failed.abort(error))));
  abortOrFailure.throwIfAborted();
  await restoreFiles(engine, entry, request.from, signal);

  const mirror = repository ? mirrorName(repository) : null;
  const inputs = await addInputs(engine, entry, request, signal);
  const plan = await planDatabases(engine, paths, databases, signal);
  await restoreDatabases(engine, paths, plan, request.from);
  return { mirror, ...inputs, ...plan };
}

async function checkOut(
  engine: Engine,
  entry: RunEntry,
  repository: RepositoryRequest,
  from: RunRequest["from"],
  signal: AbortSignal,
): Promise<void> {
  const { run, paths } = entry;
  const { url, token, bundle = "", ref, extra_refs: extraRefs } = repository;
  const mirror = join(engine.workspace.mirrors, mirrorName(repository));
  const source: MirrorSource =
    url === undefined ? { bundlePath: engine.blobs.path(bundle) } : { url, token, caFile: engine.caBundle };
  if ("bundlePath" in source && !existsSync(mirror)) await engine.makeRoom(statSync(source.bundlePath).size);
  const fetched = await engine.mirrorQueue(
    mirror,
    () =>
      fetchFirstBase(engine, entry, { from, mirror, signal }, (wanted = ref) =>
        updateMirror(mirror, source, { ref: wanted, extraRefs, signal }),
      ),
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
