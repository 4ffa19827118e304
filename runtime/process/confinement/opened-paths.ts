// Decides what extra folders may be opened to a step, given the paths that must stay closed.
import { basename, dirname, isAbsolute, join } from "node:path";
import { sourceRoot } from "../self.ts";
import { isWithin, realOrPlanned, realPaths, without } from "./toolchain.ts";

/** These hold the shared memory and the terminals of every run. */
const OF_ALL_RUNS = ["/dev/shm", "/dev/pts"];

/** Where `path` and each folder above it really are. Whoever can replace one of them can redirect the path. */
function waypoints(path: string): string[] {
  const parent = dirname(path);
  if (parent === path) return [];
  return [realOrPlanned(path), join(realOrPlanned(parent), basename(path)), ...waypoints(parent)];
}

/** Why the real path `path` can't be opened for reading, if it can't. */
export function whyNotReadable(path: string, hidden: string[]): string | undefined {
  const closed = [...hidden, ...OF_ALL_RUNS].find((other) => isWithin(path, realOrPlanned(other)));
  return closed && `${path} would open ${closed}, which stays closed to runs.`;
}

/** Whether whoever may write in the real path `folder` can change what `path` leads to. */
export function canReplace(folder: string, path: string): boolean {
  return waypoints(path).some((waypoint) => isWithin(waypoint, folder));
}

/** Landlock can't close a path below a writable folder, so such a folder is refused as a whole. */
export function whyNotWritable(path: string, hidden: string[], searchPath: string): string | undefined {
  const holds = (other: string): boolean => canReplace(path, other);
  const closed = [...hidden, ...OF_ALL_RUNS].find(holds);
  if (closed) return `${path} holds ${closed}, which stays closed to runs. Move that, or name a narrower folder.`;
  const programs = [...searchPath.split(":").filter(isAbsolute), process.execPath, ...(sourceRoot ? [sourceRoot] : [])];
  const program = programs.find(holds);
  if (program) return `${path} holds ${program}, so a run could replace a program that runs unconfined.`;
  return whyNotReadable(path, hidden);
}

/** What to grant so that all of `paths` can be read, except what is closed inside them. */
export function readableParts(paths: string[], hidden: string[]): string[] {
  const closed = [...hidden, ...OF_ALL_RUNS].map(realOrPlanned);
  return realPaths(paths).flatMap((path) => without(path, closed));
}
