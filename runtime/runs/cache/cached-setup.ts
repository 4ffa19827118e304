// Runs a request's setup steps through its cache. A cache only saves time, so when it can't be used
// or saved, the run goes on with a warning.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Code } from "../../protocol/codes/catalog.ts";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import type { CacheRequest } from "../../protocol/inputs.ts";
import type { RunRequest } from "../../protocol/request.ts";
import { maskText } from "../../secrets/mask.ts";
import type { Engine } from "../engine.ts";
import type { RunEntry } from "../storage/run-record.ts";
import { discard } from "../storage/trash.ts";
import { cachedPaths, cacheKey } from "./key.ts";
import { type CacheSite, placeStaged, requireReachable, saveCache, stageCache } from "./store.ts";

interface CachedRun {
  engine: Engine;
  entry: RunEntry;
  request: RunRequest;
  secrets: readonly Buffer[];
  signal: AbortSignal;
}

const NOT_SAVED = "The cache was not saved";

/** The cache is restored in place of the first step that it replaces, and saved after the last. */
export async function runCachedSetup(
  { engine, entry, request, secrets, signal }: CachedRun,
  cache: CacheRequest,
  runStep: (index: number) => Promise<void>,
): Promise<void> {
  const { run, paths } = entry;
  const warnOf =
    (code: Code, outcome: string) =>
    (error: unknown): undefined => {
      signal.throwIfAborted();
      const reason = errorMessage(error).replace(/\.$/, "");
      run.warnings.push({ code, message: maskText(`${outcome}: ${reason}.`, secrets) });
    };
  const cached = cachedPaths(paths, cache);
  const locate = async (): Promise<CacheSite> => {
    cached.forEach(requireReachable);
    const folder = join(engine.workspace.caches, await cacheKey(paths, request, cache));
    engine.hold(entry, folder);
    return { engine, paths, folder, cached, signal };
  };
  const stage = async (site: CacheSite): Promise<string | undefined> => {
    if (!existsSync(site.folder)) return undefined;
    // An uncached setup step may have put a link above a cached path since the key was computed.
    cached.forEach(requireReachable);
    return stageCache(site).catch(async (error: unknown) => {
      if (!signal.aborted && errorCode(error) !== "disk_full") await discard(engine.workspace, site.folder);
      throw error;
    });
  };

  const all = [...(request.setup ?? []).keys()];
  const replaced = all.filter((index) => cache.steps?.includes(index) ?? true);
  run.cache = "miss";
  const site = await locate().catch(warnOf("cache_not_saved", NOT_SAVED));
  let isHit = false;
  for (const index of all) {
    if (site && index === replaced[0]) {
      const staged = await stage(site).catch(warnOf("cache_not_restored", "The cache could not be restored"));
      if (staged) await placeStaged(site, staged);
      isHit = staged !== undefined;
      run.cache = isHit ? "hit" : "miss";
    }
    if (!isHit || !replaced.includes(index)) await runStep(index);
    if (site && !isHit && index === replaced.at(-1)) {
      await saveCache(site, secrets).catch(warnOf("cache_not_saved", NOT_SAVED));
    }
  }
}
