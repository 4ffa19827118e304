import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { removeTree } from "../../files/folders.ts";
import { errorMessage } from "../../protocol/errors.ts";
import type { Log } from "../settings.ts";
import type { Workspace } from "./workspace.ts";

/** `path` is gone by the time this first yields; its space is free once it resolves. */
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

/** What can't be removed costs space, and must not also keep a run from finishing or the server from starting. */
export function removeOrLog(path: string, log: Log): Promise<void> {
  return removeTree(path).catch((error: unknown) =>
    log("error", "clean-up failed", { path, error: errorMessage(error) }),
  );
}

/** What a server that was killed left behind. */
export async function removeLeftovers({ trash, uploads }: Workspace, log: Log): Promise<void> {
  for (const folder of [trash, uploads]) {
    for (const name of readdirSync(folder)) await removeOrLog(join(folder, name), log);
  }
}
