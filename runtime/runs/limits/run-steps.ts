// Keeps track of the steps that are running for one run, so that they can be measured and killed.
import type { LauncherPool } from "../../process/launcher/types.ts";
import { findDescendants, killAll, type ProcessEntry } from "../../process/process-tree.ts";
import type { TasukuError } from "../../protocol/errors.ts";
import { reapedCpuMs } from "./process-usage.ts";

export interface RunSteps {
  /** A pool whose steps are tracked here. */
  pool: LauncherPool;
  /** The pids of the launchers that are running a step. */
  launchers(): number[];
  processes(all?: ProcessEntry[]): ProcessEntry[];
  /** Of the steps that have ended. */
  cpuMs(): number;
  /** Kills the running steps with no grace. Given an `error`, they reject with it. */
  kill(error?: TasukuError): void;
}

export function trackSteps(shared: LauncherPool): RunSteps {
  const running = new Set<{ launcher: number; error?: TasukuError | undefined }>();
  let cpuMs = 0;
  const launchers = (): number[] => [...running].map(({ launcher }) => launcher);
  const processes = (all?: ProcessEntry[]): ProcessEntry[] =>
    launchers().flatMap((launcher) => findDescendants(launcher, new Set(), all));

  const acquire: LauncherPool["acquire"] = async (...args) => {
    const launcher = await shared.acquire(...args);
    return {
      ...launcher,
      async run(step) {
        const tracked: { launcher: number; error?: TasukuError } = { launcher: launcher.pid };
        const before = reapedCpuMs(launcher.pid) ?? 0;
        running.add(tracked);
        try {
          const exit = await launcher.run(step);
          if (tracked.error) throw tracked.error;
          return exit;
        } finally {
          running.delete(tracked);
          cpuMs += (reapedCpuMs(launcher.pid) ?? before) - before;
        }
      },
    };
  };

  return {
    pool: { ...shared, acquire },
    launchers,
    processes,
    cpuMs: () => cpuMs,
    kill(error) {
      for (const step of running) step.error ??= error;
      killAll(processes());
    },
  };
}
