// The server's side of `from`: admits a follow-up turn, finds its base commit, and puts the earlier
// work in its sandbox. Baselines stay the first run's, so the diff covers every turn.
import { existsSync, linkSync, statSync } from "node:fs";
import { join } from "node:path";
import { checkOutEarlierWork, invalidChanges, readBundleHeader } from "../../git/earlier-work.ts";
import { inGitFolder } from "../../git/git-folder.ts";
import { type Fetched, listTags } from "../../git/mirror.ts";
import { type GitOptions, isAncestor, resolveCommit, WITHOUT_USER_CONFIGURATION } from "../../git/run.ts";
import { trustedCheckout } from "../../git/run-checkout.ts";
import { MAIN_DATABASE } from "../../protocol/databases.ts";
import { errorCode } from "../../protocol/errors.ts";
import { originOf, resolveFollowUp } from "../../protocol/follow-up.ts";
import type { FromRequest } from "../../protocol/from.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { Engine } from "../engine.ts";
import type { RunPaths } from "../storage/paths.ts";
import type { RunEntry, StoredOrigin } from "../storage/run-record.ts";
import { type DatabasePlan, forkBlob, forkPath, plannedDatabases } from "./databases.ts";

/**
 * The request with `from.run` resolved, and what to record of it. The earlier run's artifacts are
 * linked into the blob store, so that deleting that run takes nothing from this one.
 */
export function resolveFrom(
  { blobs }: Engine,
  entries: ReadonlyMap<string, RunEntry>,
  given: RunRequest,
): { request: RunRequest; origin: StoredOrigin } {
  if (given.from?.run === undefined) return { request: given, origin: originOf(given) };
  const earlier = entries.get(given.from.run);
  const { request, artifacts } = resolveFollowUp(given, earlier);
  for (const { name, sha256 } of artifacts) {
    if (earlier && blobs.touch(sha256) === undefined) linkSync(join(earlier.paths.artifacts, name), blobs.path(sha256));
  }
  const { revisions, granted } = (given.repository ? undefined : earlier?.origin) ?? {};
  return { request, origin: { ...originOf(request), revisions, granted: granted && [...granted] } };
}

/**
 * The revisions that a run starts with. `fetch` updates the mirror and resolves a ref, by default
 * the request's. A follow-up turn keeps the first base, wherever that ref has moved since.
 */
export async function fetchFirstBase(
  { blobs }: Engine,
  { origin }: RunEntry,
  { from, mirror, signal }: { from: FromRequest | undefined; mirror: string; signal: AbortSignal },
  fetch: (ref?: string) => Promise<Fetched>,
): Promise<Fetched> {
  const options = inGitFolder(mirror, { env: WITHOUT_USER_CONFIGURATION, signal });
  // The host is not asked again, so a follow-up needs no token and survives a deleted branch.
  const known = origin?.revisions;
  if (known && existsSync(mirror) && (await hasCommits([known.base, ...known.extras], options))) {
    return { ...known, tags: await listTags(options) };
  }
  const fetched = await fetch().catch((error: unknown) => {
    // The branch may have been deleted since the first run.
    if (from?.base && errorCode(error) === "ref_not_found") return fetch(from.base);
    throw error;
  });
  const tip = fetched.base.commit;
  const commit = from?.base ?? (from?.changes ? await baseOfChanges(blobs.path(from.changes), tip, options) : tip);
  if (commit !== tip && !(await resolveCommit(commit, options))) await fetch(commit);
  const base = { ...fetched.base, commit };
  if (origin) origin.revisions = { base, extras: fetched.extras };
  return { ...fetched, base };
}

async function hasCommits(revisions: { commit: string }[], options: GitOptions): Promise<boolean> {
  for (const { commit } of revisions) if (!(await resolveCommit(commit, options))) return false;
  return true;
}

/** A result bundle builds on its run's base, and perhaps on ancestors of that base too. */
async function baseOfChanges(bundle: string, tip: string, options: GitOptions): Promise<string> {
  const { prerequisites } = await readBundleHeader(bundle);
  let newest: string | undefined;
  for (const commit of prerequisites) {
    if (!(await resolveCommit(commit, options)) || !(await isAncestor(commit, tip, options))) {
      const remedy = "Give the first run's repository, and its base_commit as from.base.";
      throw invalidChanges(`it builds on the commit ${commit}, which is not in the history of the ref. ${remedy}`);
    }
    if (newest === undefined || (await isAncestor(newest, commit, options))) newest = commit;
  }
  return newest ?? tip;
}

/** Call this once the base is checked out. */
export async function restoreFiles(
  engine: Engine,
  { run, paths }: RunEntry,
  from: FromRequest | undefined,
  signal: AbortSignal,
): Promise<void> {
  if (!from?.changes) return;
  const bundle = engine.blobs.path(from.changes);
  // Its objects are written to two git folders, and then as files.
  await engine.makeRoom(3 * statSync(bundle).size);
  const work = { bundle, base: run.base_commit, runId: run.id };
  await checkOutEarlierWork(trustedCheckout(paths.worktree, paths.trustedGit), work, signal);
}

/** Call this once the baselines are taken. */
export async function restoreDatabases(
  engine: Engine,
  paths: RunPaths,
  plan: DatabasePlan,
  from: FromRequest | undefined,
): Promise<void> {
  const digests = new Map(Object.entries({ ...from?.databases, [MAIN_DATABASE]: from?.database }));
  for (const [name, planned] of plannedDatabases(plan)) {
    const digest = digests.get(name);
    if (digest !== undefined) await forkBlob(engine, digest, forkPath(paths, name, planned));
  }
}
