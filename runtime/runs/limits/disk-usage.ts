// Measures a run's folders as `du` does, while the run goes on changing them.

import { chmodSync, lstatSync, type Stats, statfsSync } from "node:fs";
import { walk } from "../../files/folders.ts";
import { unlessGone } from "../../files/missing.ts";
import { BLOCK_BYTES, type Member, openFileBytes, sum } from "./process-usage.ts";

const OWNER_LISTS = 0o500;

/**
 * Includes the files that were deleted there but that `processes` still hold open. Follows no link.
 * A folder that the run has closed is opened for the count, but only if the run `isStill`: paused
 * or ended. Otherwise the run would notice, and could put a link in the folder's place.
 */
export async function diskBytes(folders: string[], processes: Member[], isStill: boolean): Promise<number> {
  using modes = new DisposableStack();
  const isDeleted = (path: string): boolean =>
    path.endsWith(" (deleted)") && folders.some((folder) => path.startsWith(`${folder}/`));
  let bytes = openFileBytes(
    processes.map(({ pid }) => pid),
    isDeleted,
  );
  /** Hard links, and what is moved during the walk, are met more than once. */
  const seen = new Set<string>();
  const visit = (path: Buffer, stats: Stats): void => {
    const identity = `${stats.dev}:${stats.ino}`;
    if (!seen.has(identity)) bytes += stats.blocks * BLOCK_BYTES;
    seen.add(identity);
    if (!isStill || !stats.isDirectory() || (stats.mode & OWNER_LISTS) === OWNER_LISTS) return;
    chmodSync(path, stats.mode | OWNER_LISTS);
    modes.defer(() => unlessGone(() => chmodSync(path, stats.mode)));
  };
  for (const folder of folders) await walk(folder, visit);
  return bytes;
}

/** What everyone together uses of the file systems that hold `folders`. Takes no walk. */
export function fileSystemBytes(folders: string[]): number {
  const used = folders.map((folder) =>
    unlessGone((): [number, number] => {
      const { blocks, bfree, bsize } = statfsSync(folder);
      return [lstatSync(folder).dev, (blocks - bfree) * bsize];
    }),
  );
  return sum([...new Map(used.filter((entry) => entry !== undefined)).values()]);
}
