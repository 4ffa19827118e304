// Deletes from the workspace. A path is first renamed into the trash folder, so nothing is ever
// seen half deleted.
import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { removeTree } from "../../files/folders.ts";
import { errorMessage } from "../../protocol/errors.ts";
import type { Log } from "../settings.ts";
import type { Workspace } from "./workspace.ts";

/** `path` disappears before this returns. Its space is free once the promise resolves. */
export function discard(workspace: Workspace, path: string): Promise<void> {
  const moved = join(workspace.trash, crypto.randomUUID());
  try {
    renameSync(path, moved);
  } catch {
    // Even a rename can need space.
    return removeTree(path);
  }
  return removeTree(moved);
}

/**
 * A failed removal only wastes space, so it must not stop a run from finishing or the server from
 * starting.
 */
export function removeOrLog(path: string, log: Log): Promise<void> {
  return removeTree(path).catch((error: unknown) =>
    log("error", "clean-up failed", { path, error: errorMessage(error) }),
  );
}

/** Empties the trash and the partial uploads, which a killed server may have left. */
export async function removeLeftovers({ trash, uploads }: Workspace, log: Log): Promise<void> {
  for (const folder of [trash, uploads]) {
    for (const name of readdirSync(folder)) await removeOrLog(join(folder, name), log);
  }
}
