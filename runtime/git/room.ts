// A full disk, which git does not always name, and which leaves a checkout half written.
import { statfsSync } from "node:fs";
import { errorCode, TasukuError } from "../protocol/errors.ts";

const SPARE_BYTES = 64 * 1024;

function hasRoom(folder: string, files: number[]): boolean {
  const { bavail, bsize, blocks } = statfsSync(folder);
  // Some network file systems report no sizes at all.
  return blocks === 0 || bavail * bsize >= files.reduce((sum, bytes) => sum + bytes + bsize, SPARE_BYTES);
}

function diskFull(folder: string, cause?: unknown): TasukuError {
  return new TasukuError("disk_full", `The disk is full: there is no room in ${folder}.`, {
    hint: "Free some space and try again.",
    cause,
  });
}

/** Throws unless files of these sizes fit. */
export function requireRoom(folder: string, files: number[]): void {
  if (!hasRoom(folder, files)) throw diskFull(folder);
}

/** To be called before any clean-up has made room again. */
export function blameFullDisk(error: unknown, folder: string): unknown {
  return errorCode(error) === "git_failed" && !hasRoom(folder, []) ? diskFull(folder, error) : error;
}
