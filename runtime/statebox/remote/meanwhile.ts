// What was done in a sandbox while a remote turn was away. The turn's result is made for the state that was sent,
// so that state comes back first. Then every file and database that only this machine changed gets its change again.

import { join } from "node:path";
import { withoutChangesTo } from "../../git/import.ts";
import { withIndex } from "../../git/run.ts";
import { inCheckout } from "../../git/tree.ts";
import { someOf } from "../../protocol/wording.ts";
import { databaseLabel } from "../databases.ts";
import type { Checkpoint } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxDatabases } from "../sandboxes/forks.ts";
import { claimSandbox, findSandbox } from "../sandboxes/lookup.ts";
import { autoCheckpoint } from "../timeline/automatic.ts";
import { addCheckpoint, checkpoint } from "../timeline/checkpoint.ts";
import { changedPaths } from "../timeline/git-index.ts";
import { savedDatabase } from "../timeline/points.ts";
import { restoreState } from "../timeline/rewind.ts";
import { hasSameBytes } from "../timeline/store-fork.ts";
import { openTimeline } from "../timeline/timeline.ts";
import { hasReturned } from "./returned-databases.ts";

const CHANGED = "Changed during a remote run";

/** Runs `importResult`, which puts the result in `folder` on top of the state that was `sent`. */
export async function aroundLocalChanges(
  project: Project,
  sent: Checkpoint,
  folder: string,
  importResult: () => Promise<void>,
): Promise<void> {
  const id = sent.sandbox_id;
  const aside = await setAside(project, sent);
  if (!aside) return await importResult();
  const { local, isSeparable } = aside;
  // Asked first, since the import moves the databases out of the folder.
  const overwritten = sandboxDatabases(project, findSandbox(project, id))
    .filter(({ name }) => hasReturned(project, name, folder))
    .filter((fork) => !hasSameBytes(savedDatabase(sent, fork), savedDatabase(local, fork)))
    .map(({ name }) => `the ${databaseLabel(name)}`);
  let replaced: string[] | undefined;
  try {
    await importResult();
    if (isSeparable) replaced = [...overwritten, ...(await putBackFiles(project, sent, local))];
  } finally {
    if (replaced?.length !== 0) warnOfReplaced(project, id, replaced, { from: sent.number, to: local.number });
    else project.reporter.note(`Kept what was changed in ${id} while the run was away.`);
  }
}

/** A first turn is sent the bare start, and its result replaces all that is here, also what the local setup did. */
export async function saveLocalChanges(project: Project, sandbox: Sandbox): Promise<void> {
  const hasSetup = project.config.worktree.setup !== null;
  await autoCheckpoint(project, sandbox, hasSetup ? "Before the remote run's result" : CHANGED);
  const number = project.ledger.checkpoints.all({ sandbox_id: sandbox.id }).at(-1)?.number ?? 0;
  if (number > 0 && !hasSetup) warnOfReplaced(project, sandbox.id, undefined, { from: 0, to: number });
}

/** `replaced` is undefined if all of it was. */
function warnOfReplaced(
  project: Project,
  id: string,
  replaced: string[] | undefined,
  { from, to }: Record<"from" | "to", number>,
): void {
  const where = replaced ? ` in ${someOf(replaced)}` : "";
  const kept = `It is kept in checkpoint ${to}: statebox diff ${id} --from ${from} --to ${to}`;
  const message = `${id} was changed while the run was away, and the result replaces that${where}. ${kept}`;
  project.reporter.warn({ code: "changed_during_run", message });
}

/** Undefined if nothing has changed. What a sync brought belongs to another base, so it is not separable. */
async function setAside(
  project: Project,
  sent: Checkpoint,
): Promise<{ local: Checkpoint; isSeparable: boolean } | undefined> {
  using claim = await claimSandbox(project, sent.sandbox_id);
  const { checkpoint: present } = await checkpoint(project, claim.sandbox, { message: CHANGED });
  if (present.number === sent.number) return undefined;
  const baseOf = (state: Checkpoint): unknown => [
    state.base_commit,
    state.conflicts,
    sandboxDatabases(project, claim.sandbox).map((fork) => savedDatabase(state, fork).baseline_sha256),
  ];
  const isSeparable = Bun.deepEquals(baseOf(present), baseOf(sent));
  using timeline = await openTimeline(project, claim.sandbox);
  // The import replaces a database that came back, and leaves the others alone.
  const { saved } = await restoreState(timeline, isSeparable ? { files: sent } : { files: sent, data: sent }, CHANGED);
  return { local: saved, isSeparable };
}

/** Returns the files that both sides changed, and differently. They stay as the run left them. */
async function putBackFiles(project: Project, sent: Checkpoint, local: Checkpoint): Promise<string[]> {
  if (local.tree === sent.tree) return [];
  using claim = await claimSandbox(project, sent.sandbox_id);
  using timeline = await openTimeline(project, claim.sandbox);
  const message = "The remote run's result";
  const { checkpoint: result } = await addCheckpoint(timeline, { message });
  const own = inCheckout(timeline.checkout);
  const options = withIndex(own, join(timeline.scratch, "meanwhile-index"));
  const changed = (from: string, to: string): Promise<string[]> => changedPaths(from, to, "ADMT", own);
  const theirs = await changed(sent.tree, result.tree);
  const free = await withoutChangesTo(theirs, { base: sent.tree, tree: local.tree }, options);
  const ours = await changed(sent.tree, free.tree);
  const { tree } = await withoutChangesTo(ours, { base: free.tree, tree: result.tree }, options);
  await restoreState(timeline, { files: { ...result, tree } }, message);
  const differing = new Set(await changed(local.tree, tree));
  return free.dropped.filter((path) => differing.has(path));
}
