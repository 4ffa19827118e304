// Keeps part of the cgroup's memory free, by stopping the run that holds the most when it runs
// short. The kernel would choose badly: files on a tmpfs belong to no process, so it would kill one
// process after another and free nothing.
//
// A stopped run's files stay until its artifacts are written, and writing them takes memory too.
// That may use most of the reserve. Only when the last of it goes is anything more stopped. Where
// the runs' files are on a disk, stopping a run frees its memory at once, so only that last part is kept.
import { availableParallelism, constants } from "node:os";
import { libc } from "../../process/libc.ts";
import { lastReserve, type MemoryLimit } from "../../process/memory-limit.ts";
import { listFromProc, type ProcessEntry } from "../../process/process-tree.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { formatSize } from "../../protocol/sizes.ts";
import { sum } from "./process-usage.ts";

const CHECK_INTERVAL_MS = 5;
const MAX_CHECK_INTERVAL_MS = 250;
/** More than a processor can fill. With it, the next check comes before the reserve can be reached. */
const BYTES_PER_PROCESSOR_MS = 4 * 2 ** 20;
/** If the runs did not cause a shortage, wait this long before measuring them again. */
const RECOUNT_MS = 500;
const MAX_PAUSE_MS = 2000;

export interface MemoryHolder {
  /** Its own and its inspectors'. */
  processes(all: ProcessEntry[]): ProcessEntry[];
  /** The memory of those processes, and its files on a tmpfs. */
  heldBytes(all: ProcessEntry[]): Promise<number>;
  hasFilesInMemory(): boolean;
  /** Ends the run. Its artifacts are still written. */
  stop(error: TasukuError): void;
  /** Ends the reading of its changes. */
  stopInspectors(error: TasukuError): void;
}

export interface MemoryReserve {
  /** Watches a run until the result is disposed, which must be after its sandbox was removed. */
  watch(run: MemoryHolder): Disposable;
}

export function keepMemoryReserve(limit: MemoryLimit): MemoryReserve {
  const runs = new Set<MemoryHolder>();
  const bytesPerMs = BYTES_PER_PROCESSOR_MS * availableParallelism();
  let timer: Timer | undefined;
  /** The run whose end will refill the reserve. */
  let ending: MemoryHolder | undefined;
  let isRelieving = false;
  let recountAt = 0;

  const relieve = async (): Promise<void> => {
    // Measuring files takes long enough for a fast writer to use up the reserve.
    const all = listFromProc();
    using _paused = pause([...runs].flatMap((run) => run.processes(all)));
    const sizes = await Promise.all([...runs].map(async (run) => ({ run, held: await run.heldBytes(all) })));
    const [largest] = sizes.filter(({ run }) => runs.has(run)).sort((left, right) => right.held - left.held);
    if (!largest || !isShort()) return;
    if (sum(sizes.map(({ held }) => held)) < lastReserve(limit)) {
      recountAt = performance.now() + RECOUNT_MS;
      return;
    }
    const error = heldTheMost(largest.held, limit.max);
    ending = largest.run;
    ending.stop(error);
    // The others stay paused until its processes, or failing that its files, are gone.
    for (const deadline = performance.now() + MAX_PAUSE_MS; isShort() && performance.now() < deadline; ) {
      largest.run.stopInspectors(error);
      await Bun.sleep(CHECK_INTERVAL_MS);
    }
  };

  const isShort = (): boolean => {
    const free = limit.free();
    if (free >= 2 * limit.reserve) ending = undefined;
    if (free < lastReserve(limit)) return true;
    return free < limit.reserve && !ending && [...runs].some((run) => run.hasFilesInMemory());
  };

  const check = (): void => {
    const safeMs = (limit.free() - limit.reserve) / bytesPerMs;
    timer = setTimeout(check, Math.min(MAX_CHECK_INTERVAL_MS, Math.max(CHECK_INTERVAL_MS, safeMs)));
    if (isRelieving || performance.now() < recountAt || (safeMs > 0 && !ending) || !isShort()) return;
    isRelieving = true;
    const done = (): void => {
      isRelieving = false;
    };
    // If /proc can't be read now, the next check tries again.
    relieve().then(done, done);
  };

  return {
    watch(run) {
      runs.add(run);
      timer ??= setTimeout(check, CHECK_INTERVAL_MS);
      return {
        [Symbol.dispose]() {
          runs.delete(run);
          if (ending === run) ending = undefined;
          if (runs.size > 0) return;
          clearTimeout(timer);
          timer = undefined;
        },
      };
    },
  };
}

/** Stops the processes until the result is disposed. One that was stopped already stays so. */
function pause(processes: ProcessEntry[]): Disposable {
  const running = processes.filter(({ stopped }) => !stopped);
  // Parents are stopped first and continued last, so that none sees its child stopped.
  for (const { pid } of running) libc.kill(pid, constants.signals.SIGSTOP);
  return {
    [Symbol.dispose]() {
      for (const { pid } of running.reverse()) libc.kill(pid, constants.signals.SIGCONT);
    },
  };
}

function heldTheMost(held: number, max: number): TasukuError {
  return new TasukuError(
    "out_of_memory",
    `The run was stopped: the server's ${formatSize(max)} of memory were nearly used up, and with ${formatSize(held)} it held the most, counting its files on a tmpfs.`,
    { hint: "Use less, put the workspace on a disk, or raise the limit (mem_limit in the compose file)." },
  );
}
