// Where checkpoints are kept, and how that space is freed. The ledger lists them, the project's one
// chunk store holds their databases, and git holds their files.
import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { captureMark, makeCaptureFolder, removeDeadCaptures } from "../../database/baseline-store.ts";
import { openChunkStore } from "../../database/images/chunks.ts";
import { type ImageStore, keepOnlyImages } from "../../database/images/image.ts";
import { withSidecars } from "../../database/sidecars.ts";
import { markInUse } from "../../files/lock.ts";
import { git } from "../../git/run.ts";
import { uninterrupted } from "../../git/worktree.ts";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import { uncancellable } from "../context.ts";
import type { SavedState } from "../ledger/checkpoints.ts";
import { packedImages } from "../ledger/images.ts";
import { baselineStore, lock, lockSandbox, type Project } from "../project.ts";

export const checkpointStore = ({ home }: Project): string => join(home, "checkpoints");
const chunksFile = (project: Project): string => join(checkpointStore(project), "chunks.db");

export function openImageStore(project: Project): ImageStore & Disposable {
  const chunks = openChunkStore(chunksFile(project));
  return { chunks, baselines: baselineStore(project), [Symbol.dispose]: () => chunks[Symbol.dispose]() };
}

const scratchInUse = new Set<string>();

/** An empty folder on the same file system as the baselines and forks. Removes those of killed commands. */
export async function makeScratch(project: Project): Promise<Disposable & { path: string }> {
  await removeDeadCaptures(checkpointStore(project), scratchInUse);
  const path = makeCaptureFolder(checkpointStore(project));
  scratchInUse.add(basename(path));
  const mark = markInUse(captureMark(path));
  return {
    path,
    [Symbol.dispose](): void {
      mark[Symbol.dispose]();
      rmSync(path, { recursive: true, force: true });
      scratchInUse.delete(basename(path));
    },
  };
}

/** Like the branch statebox/ID, this is unique among all the projects of a repository. */
const refsOf = (id: string): string => `refs/statebox-checkpoints/${id}/`;

/**
 * Keeps the states' commits and trees from `git gc`. Each ref is named after its object. It points to a
 * tree where it can, because `git log --all` would show a commit.
 */
export async function pinStates(project: Project, id: string, states: SavedState[]): Promise<void> {
  const objects = states.flatMap((state) => [
    state.tree,
    state.head_commit,
    state.base_commit,
    state.baseline_commit,
    ...(state.base_before_sync ? [state.base_before_sync] : []),
  ]);
  const stdin = [...new Set(objects)].map((object) => `update ${refsOf(id)}${object} ${object}\n`).join("");
  await git(["update-ref", "--stdin"], uninterrupted({ cwd: project.top, stdin }));
}

/** The baselines that a sandbox's checkpoints are stored against, or would go back to. */
export function baselinesOfCheckpoints({ ledger }: Project, id: string): string[] {
  return ledger.checkpoints
    .all({ sandbox_id: id })
    .flatMap(({ databases }) => databases.flatMap(({ baseline_sha256 }) => baseline_sha256 ?? []));
}

/** Whether a checkpoint has work, which may be nowhere else after a rewind. What a sync brought is none. */
export async function checkpointsHoldWork({ ledger, top }: Project, id: string): Promise<boolean> {
  const checkpoints = ledger.checkpoints.all({ sandbox_id: id });
  if (checkpoints.length === 0) return false;
  if (checkpoints.some(({ changes }) => changes.incomplete || changes.tables.length > 0)) return true;
  const stdin = checkpoints.map(({ base_commit }) => `${base_commit}^{tree}\n`).join("");
  const baseTrees = (await git(["cat-file", "--batch-check=%(objectname)"], { cwd: top, stdin })).split("\n");
  return checkpoints.some(({ tree }, at) => tree !== baseTrees[at]);
}

/** Follows a database that got a new name in statebox.yml. */
export function renameSavedDatabase({ ledger }: Project, id: string, from: string, to: string): void {
  if (from === to) return;
  const renamed = (name: string): string => (name === from ? to : name);
  for (const { number, databases, changes } of ledger.checkpoints.all({ sandbox_id: id })) {
    for (const saved of databases) saved.name = renamed(saved.name);
    const { tables, losses = [], renames = [] } = changes;
    for (const item of [...tables, ...losses, ...renames]) item.database = renamed(item.database);
    ledger.checkpoints.update({ sandbox_id: id, number }, { databases, changes });
  }
}

/** A sandbox that was forked from this one has its own record and refs, so what it uses stays. */
export async function removeTimeline(cancellable: Project, id: string): Promise<void> {
  const project = uncancellable(cancellable);
  using _ = await lockSandbox(project, id, "timeline");
  project.ledger.checkpoints.remove({ sandbox_id: id });
  const stdin = await git(["for-each-ref", "--format=delete %(refname)", refsOf(id)], { cwd: project.top });
  if (stdin) await git(["update-ref", "--stdin"], uninterrupted({ cwd: project.top, stdin: `${stdin}\n` }));
  await freeUnusedChunks(project);
}

/** Also frees what a killed checkpoint stored and never recorded. */
export async function freeUnusedChunks(project: Project): Promise<void> {
  await removeDeadCaptures(checkpointStore(project), scratchInUse);
  if (!existsSync(chunksFile(project))) return;
  using _ = await lock(project, "chunks");
  const images = project.ledger.checkpoints
    .all()
    .flatMap(({ databases }) => databases.flatMap(({ image, wal }) => [image ?? [], wal ?? []].flat()));
  images.push(...packedImages(project.ledger));
  if (images.every(({ root }) => root === null)) {
    for (const path of withSidecars(chunksFile(project)).reverse()) rmSync(path, { force: true });
    return;
  }
  try {
    using store = openImageStore(project);
    keepOnlyImages(store, images);
  } catch (error) {
    if (errorCode(error) !== "checkpoint_damaged") throw error;
    const message = `The space of removed checkpoints was not freed. ${errorMessage(error)}`;
    project.reporter.warn({ code: "checkpoint_damaged", message });
  }
}
