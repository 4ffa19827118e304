// A Unix socket's path has at most 107 bytes, and Chromium adds 46 to TMPDIR. Where a run's
// temporary folder is too deep for that, TMPDIR is a short link to it. The link opens nothing:
// confinement judges the folder that it leads to.
import { readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import type { RunPaths } from "./paths.ts";

const MAX_BYTES = 56;
const LINK_FOLDERS = ["/tmp", "/var/tmp"];

const linkIn = (folder: string, paths: RunPaths): string => join(folder, `tasuku-${basename(paths.folder)}`);

/** Returns the value for TMPDIR. A folder in `writePaths` is not used, since another run could redirect the link. */
export function linkShortTmp(paths: RunPaths, writePaths: string[]): string {
  if (Buffer.byteLength(paths.tmp) <= MAX_BYTES) return paths.tmp;
  for (const folder of LINK_FOLDERS.filter((each) => !writePaths.some((path) => `${each}/`.startsWith(`${path}/`)))) {
    try {
      symlinkSync(paths.tmp, linkIn(folder, paths));
      return linkIn(folder, paths);
    } catch {
      // Read-only or full. The long path still serves for everything but sockets.
    }
  }
  return paths.tmp;
}

export function unlinkShortTmp(paths: RunPaths): void {
  for (const link of LINK_FOLDERS.map((folder) => linkIn(folder, paths))) {
    try {
      if (readlinkSync(link) === paths.tmp) unlinkSync(link);
    } catch {
      // There is none in this folder.
    }
  }
}
