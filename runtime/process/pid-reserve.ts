// Keeps some of the cgroup's pids free for the server, by killing the step that holds the most when
// they run short. The kernel can't do this for us: a container may not create cgroups, and
// RLIMIT_NPROC counts the user's processes on the whole host.
import { TasukuError } from "../protocol/errors.ts";
import type { PidLimit } from "./pid-limit.ts";
import { findDescendants, killAll, listFromProc } from "./process-tree.ts";

const MAX_RESERVE = 64;
const CHECK_INTERVAL_MS = 10;
/**
 * Listing every process is slow, so if no step caused a shortage, wait this long before looking
 * again.
 */
const RECOUNT_MS = 500;
const MAX_WAIT_MS = 15_000;

export interface WatchedStep {
  /** The pid of the step's launcher. */
  pid: number;
  /** Ends the step at once, and makes it reject with `error`. */
  fail(error: TasukuError): void;
}

export interface PidReserve {
  /** Watches a running step until the result is disposed. */
  watch(step: WatchedStep): Disposable;
  isExhausted(): boolean;
  /** Resolves when enough pids are free again, when `signal` aborts, or after a time limit. */
  refilled(signal?: AbortSignal): Promise<void>;
}

export function reservedPids(max: number): number {
  return Math.min(MAX_RESERVE, Math.ceil(max / 4));
}

export function keepPidReserve(limit: PidLimit): PidReserve {
  const reserve = reservedPids(limit.max);
  const steps = new Set<WatchedStep>();
  let timer: Timer | undefined;
  let dying: WatchedStep | undefined;
  let recountAt = 0;

  const check = (): void => {
    // A killed step frees its pids only once it has ended. Don't kill a second step in the
    // meantime.
    if (dying || performance.now() < recountAt || !(limit.free() < reserve)) return;
    const all = listFromProc();
    const trees = [...steps].map((step) => {
      const processes = findDescendants(step.pid, new Set(), all);
      return { step, processes, held: processes.reduce((sum, { threads }) => sum + threads, 0) };
    });
    const [largest] = trees.sort((left, right) => right.held - left.held);
    const stepsAreTheCause = trees.reduce((sum, { held }) => sum + held, 0) >= reserve;
    if (!stepsAreTheCause) recountAt = performance.now() + RECOUNT_MS;
    if (!largest || !stepsAreTheCause || limit.free() >= reserve) return;
    dying = largest.step;
    killAll(largest.processes);
    dying.fail(tooMany(largest.held, limit.max));
  };

  const isExhausted = (): boolean => limit.free() < reserve / 2;

  return {
    isExhausted,
    watch(step) {
      steps.add(step);
      timer ??= setInterval(check, CHECK_INTERVAL_MS);
      return {
        [Symbol.dispose]() {
          steps.delete(step);
          if (dying === step) dying = undefined;
          if (steps.size > 0) return;
          clearInterval(timer);
          timer = undefined;
        },
      };
    },
    async refilled(signal) {
      const deadline = performance.now() + MAX_WAIT_MS;
      while (isExhausted() && steps.size > 0 && !signal?.aborted && performance.now() < deadline) {
        await Bun.sleep(CHECK_INTERVAL_MS);
      }
    },
  };
}

function tooMany(held: number, max: number): TasukuError {
  return new TasukuError(
    "too_many_processes",
    `The run was stopped: the server's limit of ${max} processes and threads was nearly reached, and with ${held} it held the most.`,
    { hint: "Start fewer at once, or raise the limit (pids_limit in the compose file)." },
  );
}
