// Places a request's uploaded files in the worktree, before anything of the run has started.
import { chmodSync, constants, lstatSync, mkdirSync, rmSync, statSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { blockedParent } from "../../git/run-checkout.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { type FileRequest, plainPath } from "../../protocol/inputs.ts";
import type { Engine } from "../engine.ts";

/** Replaces a file or link that is there. Follows no link, since the repository chose where those lead. */
export async function placeFile(engine: Engine, worktree: string, file: FileRequest): Promise<void> {
  const path = plainPath(file.path);
  const refuse = (reason: string): TasukuError =>
    new TasukuError("file_not_placed", `The file "${path}" can't be placed: ${reason}.`);
  const parent = blockedParent(worktree, path);
  if (parent !== undefined) throw refuse(`"${parent}" is a link or a file in the repository`);
  const [source, destination] = [engine.blobs.path(file.blob), join(worktree, path)];
  if (lstatSync(destination, { throwIfNoEntry: false })?.isDirectory())
    throw refuse("it is a folder of the repository");
  await engine.makeRoom(statSync(source).size);
  mkdirSync(dirname(destination), { recursive: true });
  rmSync(destination, { force: true });
  await copyFile(source, destination, constants.COPYFILE_FICLONE);
  chmodSync(destination, file.executable ? 0o755 : 0o644);
}
