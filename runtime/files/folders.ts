// Removes, measures and unlocks folders that an agent has filled, which may have any depth, names
// and modes. Nothing else may change them meanwhile. Bun's own recursive removal takes minutes on
// a deep tree, and blocks one of the few threads that all file work shares.
import { chmodSync, lstatSync, readdirSync, renameSync, rmdirSync, type Stats, unlinkSync } from "node:fs";
import { unlink } from "node:fs/promises";

/** Deeper folders are moved up first, so that no path passes any system's length limit. */
const MAX_BYTES_BELOW_ROOT = 400;
/** Deleting a larger file is slow enough to be worth doing on another thread. */
const LARGE_FILE_BYTES = 1024 * 1024;
const SLICE_MS = 10;
const SLASH = Buffer.from("/");

const below = (folder: Buffer, name: Buffer): Buffer => Buffer.concat([folder, SLASH, name]);
const children = (folder: Buffer): Buffer[] =>
  readdirSync(folder, { encoding: "buffer" }).map((name) => below(folder, name));

/** Awaiting the result now and then lets the server answer during a long walk. */
function createYielder(): () => Promise<void> | undefined {
  let since = performance.now();
  return () => {
    if (performance.now() - since < SLICE_MS) return undefined;
    return new Promise<void>((resolve) => setImmediate(resolve)).then(() => {
      since = performance.now();
    });
  };
}

function grant(path: Buffer, { mode }: Stats, bits: number): void {
  if ((mode & bits) !== bits) chmodSync(path, mode | bits);
}

/** Removes a file or folder, if it exists. Follows no link. */
export async function removeTree(path: string): Promise<void> {
  const root = Buffer.from(path);
  const yieldIfDue = createYielder();
  const folders: Buffer[] = [];
  const enter = (folder: Buffer, stats: Stats): void => {
    grant(folder, stats, 0o700);
    const isDeep = folder.length - root.length > MAX_BYTES_BELOW_ROOT;
    const reachable = isDeep ? below(root, Buffer.from(crypto.randomUUID())) : folder;
    if (isDeep) renameSync(folder, reachable);
    folders.push(reachable);
  };
  const removeOrEnter = (item: Buffer): Promise<void> | undefined => {
    const stats = lstatSync(item, { throwIfNoEntry: false });
    if (stats?.isDirectory()) enter(item, stats);
    else if (stats && stats.size > LARGE_FILE_BYTES) return unlink(item);
    else if (stats) unlinkSync(item);
    return yieldIfDue();
  };

  await removeOrEnter(root);
  for (const folder of folders) for (const item of children(folder)) await removeOrEnter(item);
  for (const folder of folders.reverse()) {
    rmdirSync(folder);
    await yieldIfDue();
  }
}

/** Visits every reachable entry, and each folder before reading it. Follows no link. */
export async function walk(root: string, visit: (path: Buffer, stats: Stats) => void): Promise<void> {
  const yieldIfDue = createYielder();
  const pending: Buffer[] = [Buffer.from(root)];
  for (let path = pending.pop(); path; path = pending.pop()) {
    try {
      const stats = lstatSync(path);
      visit(path, stats);
      for (const child of stats.isDirectory() ? children(path) : []) pending.push(child);
    } catch {
      // It is gone, or its path is too long. Carry on with the rest.
    }
    await yieldIfDue();
  }
}

/** Lists all of a tree, or nothing if it is missing. Throws if part of it can't be read. Follows no link. */
export async function* listTree(root: string): AsyncGenerator<{ path: Buffer; stats: Stats }> {
  const yieldIfDue = createYielder();
  const pending: Buffer[] = [Buffer.from(root)];
  for (let path = pending.pop(); path; path = pending.pop()) {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats) yield { path, stats };
    for (const child of stats?.isDirectory() ? children(path) : []) pending.push(child);
    await yieldIfDue();
  }
}

/** Gives the owner access again. Skips a file with several hard links, which all share its mode. */
export function regainAccess(root: string): Promise<void> {
  return walk(root, (path, stats) => {
    if (stats.isDirectory()) grant(path, stats, 0o700);
    else if (stats.isFile() && stats.nlink === 1) grant(path, stats, 0o600);
  });
}

/** Blocks in use, as `du` counts them. */
export async function bytesOnDisk(...roots: string[]): Promise<number> {
  let bytes = 0;
  for (const root of roots) {
    await walk(root, (_, { blocks }) => {
      bytes += blocks * 512;
    });
  }
  return bytes;
}
