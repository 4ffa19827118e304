// Deleting a worktree with its node_modules takes seconds. A discard renames it into the trash instead, which a
// background process empties. The trash lies beside the worktrees and not in the checkout: a shell that is still
// in a discarded folder must not find itself in the user's repository.
import { existsSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { removeTree } from "../../files/folders.ts";
import { isLocked, takeLock } from "../../files/lock.ts";
import { namesIn, textOf } from "../../files/missing.ts";
import { isFolder } from "../../git/worktree.ts";
import { errorMessage } from "../../protocol/errors.ts";
import { uncancellable } from "../context.ts";
import { lock, type Project, waiting, worktreesFolder } from "../project.ts";
import { removeEmptyParents, removeStubbornTree } from "./worktrees.ts";

/** Deleting fewer costs less than starting a process. */
const MANY_ENTRIES = 500;
/** Holds the reason why the last attempt left something. */
const FAILURE = ".failure";

export const trashFolder = (project: Project): string => join(worktreesFolder(project), ".trash");
const trashLock = ({ commonDir }: Project): string => join(commonDir, "statebox-trash.lock");

function hasManyEntries(root: string): boolean {
  const folders = [root];
  let count = 0;
  for (const folder of folders) {
    const entries = readdirSync(folder, { withFileTypes: true });
    count += entries.length;
    if (count > MANY_ENTRIES) return true;
    for (const entry of entries) if (entry.isDirectory()) folders.push(join(folder, entry.name));
  }
  return false;
}

/** False for a small folder, and for one that can't be read or moved. The caller then deletes it. */
export async function moveToTrash(project: Project, id: string, worktree: string): Promise<boolean> {
  using _ = await lock(uncancellable(project), "worktrees");
  try {
    if (!isFolder(worktree) || !hasManyEntries(worktree)) return false;
    // It names a git folder that the next sandbox of this name will have.
    await removeTree(join(worktree, ".git"));
    mkdirSync(trashFolder(project), { recursive: true });
    renameSync(worktree, join(trashFolder(project), `${id}~${crypto.randomUUID()}`));
    return true;
  } catch {
    // Deleting it in place either works, or reports the cause.
    return false;
  }
}

export const isTrashUnattended = (project: Project): boolean =>
  existsSync(trashFolder(project)) && !isLocked(trashLock(project));

export const trashFailure = (project: Project): string => textOf(join(trashFolder(project), FAILURE));

/** Deletes all of the trash, or only what was the sandbox `id`'s. */
export async function emptyTrash(project: Project, id?: string): Promise<void> {
  const trash = trashFolder(project);
  const isWanted = (name: string): boolean => (id === undefined ? name !== FAILURE : name.startsWith(`${id}~`));
  if (id !== undefined && !namesIn(trash).some(isWanted)) return;
  using _trash = await takeLock(trashLock(project), "the removal of discarded files", waiting(project));
  const failures: unknown[] = [];
  for (const name of namesIn(trash).filter(isWanted))
    await removeStubbornTree(join(trash, name)).catch((error: unknown) => failures.push(error));
  if (failures.length > 0) {
    writeFileSync(join(trash, FAILURE), errorMessage(failures[0]));
    throw failures[0];
  }
  using _worktrees = await lock(project, "worktrees");
  rmSync(join(trash, FAILURE), { force: true });
  if (!existsSync(trash) || namesIn(trash).length > 0) return;
  rmdirSync(trash);
  removeEmptyParents(trash);
}
