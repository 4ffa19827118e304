import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { errorCode } from "../protocol/errors.ts";

/** The path itself if it exists, and otherwise its nearest ancestor that does. */
export function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

/** For `.catch()`: a missing file gives undefined, and any other error is thrown again. */
export function ignoreMissing(error: unknown): undefined {
  if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return undefined;
  throw error;
}
