// Places a request's uploaded files in the worktree, before anything of the run has started.
import { chmodSync, constants, lstatSync, mkdirSync, rmSync, statSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { blockedParent } from "../../git/run-checkout.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { type FileRequest, plainPath } from "../../protocol/inputs.ts";
import type { Engine } from "../engine.ts";

/**
 * Replaces a file or link that is there. Follows no link, since the repository chose where those lead.
 * `earlierWork` lists the paths whose changes no commit holds.
 */
export async function placeFile(
  engine: Engine,
  worktree: string,
  file: FileRequest,
  earlierWork: string[],
): Promise<void> {
  const path = plainPath(file.path);
  const refuse = (reason: string): TasukuError =>
    new TasukuError("file_not_placed", `The file "${path}" can't be placed: ${reason}.`);
  if (earlierWork.includes(path)) throw refuse("an earlier turn's change to it, inside a submodule, would be lost");
  const parent = blockedParent(worktree, path);
  if (parent !== undefined) throw refuse(`"${parent}" is a link or a file in the repository`);
  const destination = join(worktree, path);
  if (lstatSync(destination, { throwIfNoEntry: false })?.isDirectory())
    throw refuse("it is a folder of the repository");
  mkdirSync(dirname(destination), { recursive: true });
  await copyIntoWorktree(engine, engine.blobs.path(file.blob), destination, file.executable ? 0o755 : 0o644);
}

/** A copy, never a hard link: the run may write to it. */
export async function copyIntoWorktree(
  engine: Engine,
  source: string,
  destination: string,
  mode: number,
): Promise<void> {
  await engine.makeRoom(statSync(source).size);
  rmSync(destination, { force: true });
  await copyFile(source, destination, constants.COPYFILE_FICLONE);
  chmodSync(destination, mode);
}
