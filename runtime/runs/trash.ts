import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { removeTree } from "../process/files.ts";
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

/** What a server that was killed left behind. */
export async function removeLeftovers({ trash, uploads }: Workspace): Promise<void> {
  for (const folder of [trash, uploads]) {
    for (const name of readdirSync(folder)) await removeTree(join(folder, name));
  }
}
