// `create --from ID:POINT`: a new sandbox that starts at a point of another's timeline. It takes over
// that point's base and baselines, so its diff and its promote cover all the work.

import { join } from "node:path";
import { git, resolveCommit } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { checkOutFiles } from "../../git/worktree.ts";
import { aboutDatabase } from "../../protocol/databases.ts";
import { errorCode, errorMessage, TasukuError, usageError } from "../../protocol/errors.ts";
import type { Checkpoint, SavedDatabase } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import { copyResults } from "../migrate/result.ts";
import { lock, type Project } from "../project.ts";
import { sandboxDatabases } from "../sandboxes/forks.ts";
import { digestsOf, takeSnapshot } from "../sandboxes/snapshots.ts";
import { checkpoint } from "./checkpoint.ts";
import { moveIntoPlace, restoreMigrationRecord, warnOfDataFolders, withBaselines, writeSaved } from "./fork-files.ts";
import { restoreIndex } from "./git-index.ts";
import { baseFields, findSandboxAt, listCheckpoints, NOW, savedDatabase, startRecord, untouched } from "./points.ts";
import { makeScratch, openImageStore, pinStates } from "./storage.ts";
import { refuseUnfinishedRewind } from "./unfinished.ts";

export interface Origin {
  source: Sandbox;
  point: Checkpoint;
}

interface Request {
  from?: string | undefined;
  snapshot?: string | undefined;
}

/** Undefined unless `from` is a point. It is tried as a git revision first, because a revision such as `main@{10:30}` holds a colon too. */
export async function findOrigin(project: Project, { from, snapshot }: Request): Promise<Origin | undefined> {
  if (!from || !/^[^:@^{}~/]*:[^:/]*$/.test(from) || (await resolveCommit(from, { cwd: project.top })))
    return undefined;
  const { sandbox: source, point } = await findSandboxAt(project, from).catch((error: unknown) => {
    if (!["sandbox_not_found", "sandbox_not_named"].includes(errorCode(error) ?? "")) throw error;
    const hint = "git branch --all shows the branches, and statebox list the sandboxes.";
    throw new TasukuError("ref_not_found", `${from} names no commit. ${errorMessage(error)}`, { hint, kind: "usage" });
  });
  if (snapshot !== undefined) {
    const message = `--snapshot can't go with --from ${from}, which brings its own data.`;
    throw usageError(message, "Leave one of them out.");
  }
  warnOfDataFolders(project, source, "The new sandbox gets those of the real folder.");
  if (point !== NOW) return { source, point };
  refuseUnfinishedRewind(project, source);
  return { source, point: (await checkpoint(project, source, { message: "Before a fork" })).checkpoint };
}

/** Work that came from another machine stays marked, so that a promote still asks before it runs any of it. */
export function inheritedFields({
  source,
  point,
}: Origin): Partial<Sandbox> & Pick<Sandbox, "base_branch" | "base_commit"> {
  const { base_branch, origin, profile } = source;
  return { base_branch, origin, profile, ...baseFields(point), baseline_commit: point.baseline_commit };
}

/** Fills an empty worktree. What was not committed at the point is not committed here. */
export async function checkOutPoint(project: Project, checkout: Checkout, { point }: Origin): Promise<void> {
  await checkOutFiles(checkout, project.reporter.warn, point.tree);
  await git(["read-tree", "--reset", "--no-recurse-submodules", "HEAD"], inCheckout(checkout));
  await restoreIndex(checkout, point);
}

/** Records the point as the new sandbox's point 0, after which it no longer needs the other sandbox. */
async function adoptPoint(project: Project, sandbox: Sandbox, { source, point }: Origin): Promise<SavedDatabase[]> {
  const databases: SavedDatabase[] = [];
  for (const { name } of sandboxDatabases(project, sandbox)) {
    const theirs = sandboxDatabases(project, source).find((fork) => fork.name === name);
    const saved = theirs
      ? savedDatabase(point, theirs)
      : untouched({ name, baseline_sha256: digestsOf(await takeSnapshot(project))[name] ?? null });
    const migrations = copyResults(project, sandbox, saved.migrations);
    databases.push({ ...saved, migrations, fingerprint: null });
    const message = "The database was missing or damaged at that point, and so it is here.";
    if (saved.problem) project.reporter.warn(aboutDatabase(name, { code: saved.problem.code, message }));
  }
  await pinStates(project, sandbox.id, [point]);
  using _ = await lock(project, "chunks");
  project.ledger.transaction(() => {
    project.ledger.checkpoints.insert(startRecord(sandbox, { ...point, databases }));
    for (const saved of databases) restoreMigrationRecord(project, sandbox.id, saved);
  });
  return databases;
}

/** Makes the new sandbox's forks, and returns the fields that name their baselines. */
export async function forkPoint(
  project: Project,
  sandbox: Sandbox,
  origin: Origin,
): Promise<ReturnType<typeof withBaselines>> {
  const databases = await adoptPoint(project, sandbox, origin);
  await rewriteForks(project, sandbox);
  return withBaselines(sandbox, databases);
}

/** Makes the forks those of point 0. Nothing may have them open. */
export async function rewriteForks(project: Project, sandbox: Sandbox): Promise<void> {
  const [start] = await listCheckpoints(project, sandbox);
  using store = openImageStore(project);
  using scratch = await makeScratch(project);
  for (const database of sandboxDatabases(project, sandbox)) {
    const written = join(scratch.path, "fork");
    writeSaved(store, savedDatabase(start, database), written);
    moveIntoPlace(written, database.fork);
  }
}
