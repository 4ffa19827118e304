// Making and removing the worktrees of sandboxes, and scratch ones.
import { existsSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { removeTree } from "../../files/folders.ts";
import type { Checkout } from "../../git/tree.ts";
import { addWorktree, unregisterWorktree } from "../../git/worktree.ts";
import { uncancellable } from "../context.ts";
import { anchorOf, lock, markWorktree, type Project, worktreesFolder } from "../project.ts";

export async function registerWorktree(
  project: Project,
  { id, path, commit, branch }: { id: string; path: string; commit: string; branch?: string },
): Promise<Checkout> {
  using _ = await lock(project, "worktrees");
  const checkout = await addWorktree(project, path, commit, branch);
  markWorktree(project, checkout.gitDir, id);
  return checkout;
}

/** A git that outlived a killed command may still be writing there. */
export const removeStubbornTree = (path: string): Promise<void> =>
  removeTree(path).catch(() => Bun.sleep(1000).then(() => removeTree(path)));

/** Works on a partly removed worktree too. If the path is a link, only the link is removed. */
export async function removeWorktree(project: Project, path: string): Promise<void> {
  await removeStubbornTree(path);
  using _ = await lock(uncancellable(project), "worktrees");
  await unregisterWorktree(project, path);
  rmSync(anchorOf(path), { force: true });
  removeEmptyParents(path);
}

/** The lock on the worktrees must be held. */
export function removeEmptyParents(path: string): void {
  for (const folder of [dirname(path), dirname(dirname(path))]) {
    try {
      if (existsSync(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
    } catch {
      // Another repository has just put a sandbox there, or the folder is a link that the user made.
    }
  }
}

export type ScratchPurpose = "merge" | "rescue" | "doctor" | "check" | "spare";

/** Beside the sandboxes, so that `../` paths work alike. No sandbox's name starts with a dot. */
export function scratchPath(project: Project, id: string, purpose: ScratchPurpose): string {
  return join(worktreesFolder(project), `.${purpose}-${Bun.hash(project.root).toString(36).slice(0, 4)}-${id}`);
}

/** An empty, detached worktree, in place of any that a killed command left. The sandbox's lock must be held. */
export async function scratchWorktree(
  project: Project,
  id: string,
  purpose: ScratchPurpose,
  commit: string,
): Promise<Checkout & AsyncDisposable> {
  const path = scratchPath(project, id, purpose);
  const remove = (): Promise<void> => removeWorktree(project, path);
  await remove();
  try {
    return { ...(await registerWorktree(project, { id, path, commit })), [Symbol.asyncDispose]: remove };
  } catch (error) {
    await remove();
    throw error;
  }
}
