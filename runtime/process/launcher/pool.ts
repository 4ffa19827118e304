import { homedir } from "node:os";
import { resolve } from "node:path";
import { TasukuError } from "../../protocol/errors.ts";
import { ownPidLimit } from "../pid-limit.ts";
import { keepPidReserve } from "../pid-reserve.ts";
import { type LauncherHandle, startLauncher } from "./handle.ts";
import type { Launcher, LauncherPool } from "./types.ts";

export interface PoolOptions {
  confined: boolean;
  /**
   * Paths that no step may read, even below a toolchain folder, except as far as its `Confinement`
   * grants them.
   */
  hidden: string[];
  /** Confines as a kernel with this Landlock version would, if this one is newer. */
  maxLandlockAbi?: number | undefined;
}

const MAX_IDLE = 2;
/**
 * A spare launcher starts after this delay, so that it slows neither the server's start nor a short
 * run.
 */
const SPARE_DELAY_MS = 50;

/**
 * A launcher confines each step separately and keeps no state from it, so launchers are reused
 * between runs.
 */
export function createLauncherPool({ confined, hidden, maxLandlockAbi }: PoolOptions): LauncherPool {
  const hostPaths = {
    path: process.env.PATH ?? "",
    home: homedir(),
    hidden: hidden.map((path) => resolve(path)),
    maxLandlockAbi,
  };
  const pidLimit = ownPidLimit();
  const reserve = pidLimit && keepPidReserve(pidLimit);
  const all = new Set<LauncherHandle>();
  let idle: LauncherHandle[] = [];
  let closed = false;

  const start = (): LauncherHandle => {
    const handle = startLauncher(confined ? hostPaths : undefined);
    all.add(handle);
    void handle.ended.then(() => {
      all.delete(handle);
      idle = idle.filter((other) => other !== handle);
    });
    return handle;
  };

  const spareTimer = setTimeout(() => {
    try {
      if (!closed && idle.length === 0 && !reserve?.isExhausted()) idle.push(start());
    } catch {
      // The next `acquire` tries again, and reports the cause.
    }
  }, SPARE_DELAY_MS).unref();

  const release = async (handle: LauncherHandle): Promise<void> => {
    await handle.interrupt();
    if (!closed && handle.alive() && idle.length < MAX_IDLE) idle.push(handle);
    else await handle.retire();
  };

  return {
    async acquire(confinement): Promise<Launcher> {
      if (reserve?.isExhausted()) await reserve.refilled();
      if (closed) throw new TasukuError("draining", "The server is stopping.");
      idle = idle.filter((handle) => handle.alive());
      const handle = idle.pop() ?? start();
      let released: Promise<void> | undefined;
      spareTimer.refresh();
      return {
        pid: handle.pid,
        async run(step) {
          if (reserve?.isExhausted()) await reserve.refilled(step.signal);
          if (released) throw new Error("The launcher is closed");
          using _watched = reserve?.watch(handle);
          return await handle.run(step, confinement);
        },
        close() {
          released ??= release(handle);
          return released;
        },
      };
    },
    async close() {
      closed = true;
      clearTimeout(spareTimer);
      await Promise.all([...all].map((handle) => handle.retire()));
    },
  };
}
