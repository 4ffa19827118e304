// Detects a full disk around git commands. Git does not always report one, and it can leave a
// checkout half written.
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

/**
 * Turns a git failure into `disk_full` if the disk is full. Call it before any clean-up frees
 * space.
 */
export function explainIfDiskFull(error: unknown, folder: string): unknown {
  return errorCode(error) === "git_failed" && !hasRoom(folder, []) ? diskFull(folder, error) : error;
}
