import { constants } from "node:fs";
import { chmod, copyFile, mkdir, rename, rm, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { errorCode, TasukuError, toTasukuError } from "../protocol/errors.ts";
import { sidecarsOf } from "./sidecars.ts";

/** Makes a writable byte copy, sharing blocks where the file system can. Nothing may have `destination` open. */
export async function forkDatabase(baselinePath: string, destination: string): Promise<void> {
  const { mode } = await stat(baselinePath).catch((error: unknown) => {
    if (errorCode(error) !== "ENOENT") throw error;
    throw new TasukuError("baseline_missing", `The baseline ${baselinePath} is gone.`, { cause: error });
  });
  const temporary = `${destination}.${crypto.randomUUID()}.tmp`;
  try {
    await mkdir(dirname(destination), { recursive: true });
    await copyFile(baselinePath, temporary, constants.COPYFILE_FICLONE);
    await chmod(temporary, (mode & 0o666) | 0o600);
    // A WAL or journal left by a previous file of this name would be applied to the new one.
    for (const path of sidecarsOf(destination)) await rm(path, { force: true });
    await rename(temporary, destination);
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    throw toTasukuError(error, "fork_failed");
  }
}
