// Removes many sandboxes at once. `prune` discards old ones and saves their work, and `reset` wipes all.
// Both then drop the baselines that nothing uses any more.

import { isEmpty } from "../../changes/report/text.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lock, type Project } from "../project.ts";
import { unfinishedPromotions } from "../promote/journal.ts";
import { checkpointsHoldWork, freeUnusedChunks } from "../timeline/storage.ts";
import { setSpares } from "../worktree/spares/spares.ts";
import { dropBaselines, unusedBaselines } from "./baseline-use.ts";
import { compact, findMovable, totalBytes } from "./compact.ts";
import { currentChanges } from "./diff.ts";
import { discardClaimed, refuseRunning } from "./discard.ts";
import { isBusy, isRunning } from "./lookup.ts";
import { claimForRemoval, type RemovalClaim } from "./removal-guard.ts";
import { removeLeftovers } from "./tidy.ts";

export interface Pruned {
  dry_run: boolean;
  discarded: string[];
  skipped: { id: string; reason: string }[];
  baselines: string[];
  /** The files that were moved into the chunk store, and their size as files. */
  compacted: string[];
  compacted_bytes: number;
}

export interface PruneOptions {
  olderThanMs: number;
  dryRun: boolean;
  force: boolean;
  compacts: boolean;
}

const RUNNING = "a command is running in it";

export async function prune(project: Project, { olderThanMs, dryRun, force, compacts }: PruneOptions): Promise<Pruned> {
  const pruned: Pruned = {
    dry_run: dryRun,
    discarded: [],
    skipped: [],
    baselines: [],
    compacted: [],
    compacted_bytes: 0,
  };
  for (const sandbox of project.ledger.sandboxes.all()) {
    const { id, state, created_at, finished_at } = sandbox;
    if (state === "discarded" || Date.now() - Date.parse(finished_at ?? created_at) < olderThanMs) continue;
    let reason = await reasonToKeep(project, sandbox, force);
    if (!reason && !dryRun) reason = await discardIfIdle(project, sandbox);
    if (reason) pruned.skipped.push({ id, reason });
    else pruned.discarded.push(id);
  }
  using _promote = await lock(project, "promote");
  using _baselines = await lock(project, "baselines");
  pruned.baselines = unusedBaselines(project, pruned.discarded);
  if (!dryRun) {
    await removeLeftovers(project);
    dropBaselines(project, pruned.baselines);
    await freeUnusedChunks(project);
  }
  if (!compacts) return pruned;
  const moved = dryRun ? findMovable(project, pruned.baselines) : await compact(project);
  return { ...pruned, compacted: moved.map(({ path }) => path), compacted_bytes: totalBytes(moved) };
}

/** Returns the reason for keeping it, if it came into use while prune was deciding. */
async function discardIfIdle(project: Project, sandbox: Sandbox): Promise<string | undefined> {
  using claim = await claimForRemoval(project, sandbox.id);
  if (isRunning(project, claim.sandbox)) return RUNNING;
  if (!Bun.deepEquals(claim.sandbox, sandbox)) return "another command has just changed it";
  await discardClaimed(project, claim, {});
}

async function reasonToKeep(project: Project, sandbox: Sandbox, force: boolean): Promise<string | undefined> {
  if (isRunning(project, sandbox) || isBusy(project, sandbox)) return RUNNING;
  if (unfinishedPromotions(project).some(({ sandbox_id }) => sandbox_id === sandbox.id))
    return "its promote is unfinished";
  if (force || sandbox.state !== "active") return undefined;
  const changes = await currentChanges(project, sandbox, { samples: 0, patchBytes: 0 });
  if (changes && changes.warnings.length === 0 && isEmpty(changes)) {
    const hasEarlierWork = await checkpointsHoldWork(project, sandbox.id);
    return hasEarlierWork ? "it is active and its checkpoints have changes (--force discards it)" : undefined;
  }
  return `it is active and ${changes ? "has" : "may have"} changes (--force discards it)`;
}

export interface Wiped {
  sandboxes: string[];
  baselines: string[];
}

/** Asks first. Never touches the real database. */
export async function reset(project: Project, { all, force }: { all: boolean; force: boolean }): Promise<Wiped> {
  using _promote = await lock(project, "promote");
  const sandboxes = project.ledger.sandboxes.all();
  // A reset saves nothing, so no command may start in any sandbox from before the question until the end.
  using held = new DisposableStack();
  const claims = new Map<string, RemovalClaim>();
  for (const { id } of sandboxes.filter(({ state }) => state !== "discarded")) {
    const claim = held.use(await claimForRemoval(project, id));
    if (!force) refuseRunning(project, claim.sandbox, "Let it end first, or pass --force.");
    claims.set(id, claim);
  }
  for (const { sandbox_id } of unfinishedPromotions(project)) {
    const message = `The promote of ${sandbox_id} is unfinished. After a reset it can be neither finished nor undone.`;
    project.reporter.warn({ code: "promote_unfinished", message });
  }
  const what = `every sandbox (${sandboxes.length}) with its artifacts${all ? ", and every snapshot" : ""}`;
  await project.reporter.confirm(`Remove ${what}, for good?`);
  if (unfinishedPromotions(project).length > 0) {
    await (await import("../promote/undo/restore.ts")).keepUnfinishedCopies(project);
  }
  const removed: string[] = [];
  for (const { id, created_at } of sandboxes) {
    using claim = claims.get(id) ?? (await claimForRemoval(project, id));
    // The name of a discarded sandbox may have gone to a new one, which the user was not asked about.
    if (claim.sandbox.created_at !== created_at) continue;
    await discardClaimed(project, claim, { purge: true, force });
    project.ledger.sandboxes.remove({ id });
    removed.push(id);
  }
  await setSpares(project, 0);
  using _baselines = await lock(project, "baselines");
  if (all) project.ledger.snapshots.remove({});
  // A sandbox that was created meanwhile keeps its baseline.
  const baselines = all ? unusedBaselines(project) : [];
  dropBaselines(project, baselines);
  await freeUnusedChunks(project);
  return { sandboxes: removed, baselines };
}
