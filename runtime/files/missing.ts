import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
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

/** The names in a folder, sorted. None if it is missing or can't be read. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch {
    return [];
  }
}

/** A file's text, for a search in it. Empty if it is missing or can't be read. */
export function textOf(path: string): string {
  try {
    return statSync(path).isFile() ? new TextDecoder().decode(readFileSync(path)) : "";
  } catch {
    return "";
  }
}

/** Undefined if `read` throws, as it does for a file or process that has gone, or that belongs to another user. */
export function unlessGone<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
