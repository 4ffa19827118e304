// Decides which stored cache a run may use. The key is taken before setup runs, so nothing that a
// run does can choose it.
import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { listTree } from "../../files/folders.ts";
import { sha256OfFile } from "../../files/sha256.ts";
import { type CacheRequest, HOME_PREFIX, plainPath } from "../../protocol/inputs.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { RunPaths } from "../storage/paths.ts";

/** One of `cache.paths` in one run. */
export interface CachedPath {
  /** The run's worktree or its HOME. */
  root: string;
  path: string;
}

/** Changes when the stored form does, so that an older one is never read, and expires unused. */
const FORMAT = 1;

export function cachedPaths({ worktree, home }: RunPaths, cache: CacheRequest | undefined): CachedPath[] {
  return (cache?.paths ?? []).map((path) =>
    path.startsWith(HOME_PREFIX)
      ? { root: home, path: plainPath(path.slice(HOME_PREFIX.length)) }
      : { root: worktree, path: plainPath(path) },
  );
}

/** Throws if a key file is missing: with a misspelt one, the cache would never go stale. */
export async function cacheKey(paths: RunPaths, request: RunRequest, cache: CacheRequest): Promise<string> {
  const keyFiles: string[][] = [];
  for (const glob of cache.key_files) {
    const found = await matchingFiles(paths.worktree, plainPath(glob));
    if (found.length === 0) throw new Error(`no file of the worktree matches the key file ${JSON.stringify(glob)}`);
    for (const path of found) keyFiles.push([path, await sha256OfFile(realpathSync(join(paths.worktree, path)))]);
  }
  // A hit replaces each path whole. What the commit already has there must therefore be the same.
  const present = await Promise.all(cachedPaths(paths, cache).map(describeContent));
  const { setup, working_directory: folder = "" } = request;
  const parts = [FORMAT, cache.scope, setup, cache.steps, plainPath(folder), cache.paths.map(plainPath)];
  return Bun.SHA256.hash(JSON.stringify([...parts, keyFiles, present]), "hex");
}

/** A link counts only if it leads to a file of the worktree. */
async function matchingFiles(worktree: string, glob: string): Promise<string[]> {
  const isOwnFile = (path: string): boolean => {
    try {
      const real = realpathSync(join(worktree, path));
      return real.startsWith(`${worktree}/`) && lstatSync(real).isFile();
    } catch {
      return false;
    }
  };
  if (isOwnFile(glob)) return [glob];
  const matches = await Array.fromAsync(new Bun.Glob(glob).scan({ cwd: worktree, dot: true, onlyFiles: false }));
  return matches.filter((path) => !path.split("/").includes(".git") && isOwnFile(path)).sort();
}

async function describeContent({ root, path }: CachedPath): Promise<string[]> {
  const lines: string[] = [];
  for await (const item of listTree(join(root, path))) {
    const link = item.stats.isSymbolicLink() ? readlinkSync(item.path) : "";
    const content = item.stats.isFile() ? await sha256OfFile(item.path) : link;
    lines.push(JSON.stringify([item.path.toString().slice(root.length), item.stats.mode, content]));
  }
  return lines.sort();
}
