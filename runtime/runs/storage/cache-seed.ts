import { cp } from "node:fs/promises";
import { join } from "node:path";
import type { RunSettings } from "../settings.ts";
import { type RunPaths, toolFolders } from "./paths.ts";

/** Fills a new run's cache from CACHE_SEED. Links stay links, so that large files that are only read cost nothing. */
export async function seedCache(paths: RunPaths, settings: RunSettings): Promise<void> {
  if (settings.cacheSeed === undefined) return;
  const cache = toolFolders(paths, settings).cache ?? join(paths.home, ".cache");
  await cp(settings.cacheSeed, cache, { recursive: true, verbatimSymlinks: true });
}
