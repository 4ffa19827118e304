// Measures what one run uses, and stops it at its limits. A container may not create cgroups or set
// quotas, so the server samples instead: a run can pass a limit for a moment before it is stopped.
import { setTimeout as sleep } from "node:timers/promises";
import { isLinux } from "../../process/libc.ts";
import { isInMemory } from "../../process/memory-limit.ts";
import type { ProcessEntry } from "../../process/process-tree.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Limits, RunUsage } from "../../protocol/limits.ts";
import { formatSize } from "../../protocol/sizes.ts";
import type { Engine } from "../engine.ts";
import { disposableFolders, type RunPaths } from "../storage/paths.ts";
import { diskBytes, fileSystemBytes } from "./disk-usage.ts";
import { canMeasureMemory, estimateMemory, type Member, stepMembers } from "./process-usage.ts";
import { limitsOf } from "./run-limits.ts";
import { trackSteps } from "./run-steps.ts";

const SAMPLE_INTERVAL_MS = 100;
const WALK_INTERVAL_MS = 1000;
/** A measurement is followed by a rest this many times as long, which bounds the server's work. */
const REST = { limitedSample: 10, sample: 50, walk: 30 };
/** However slow a sample is, a memory limit is checked again this soon. */
const MAX_LIMITED_REST_MS = 1000;
/** Without a limit, the rest is this share of the time since the peak last rose, so an idle run costs little. */
const STEADY = { share: 0.1, maxRestMs: 1000 };
/** The peak of memory is taken to within this share, which saves most of the slow measurements. */
const TOLERANCE = 0.05;
const SECOND_LOOK_MS = 10;

export interface Meter extends Disposable {
  /** The engine for setup, command and checks, whose steps count as the run's usage. */
  forSteps: Engine;
  /** The engine for reading the run's changes. The run's limits don't apply to that. */
  forInspectors: Engine;
  /** Call this when the run gets its slot. */
  start(): void;
  /** Call this when the command has ended. Returns an error if it left more than its limit on disk. */
  settle(): Promise<TasukuError | undefined>;
  /** The run's `usage` so far. It has none if it never started. */
  report(): { usage?: RunUsage };
}

export function createMeter(engine: Engine, paths: RunPaths, asked: Limits | undefined, abort: AbortController): Meter {
  const limits = limitsOf(asked, engine.settings);
  const [steps, inspectors] = [trackSteps(engine.launchers), trackSteps(engine.launchers)];
  const folders = [paths.worktree, paths.database, ...disposableFolders(paths, engine.settings)];
  const watching = new DisposableStack();
  const ended = watching.adopt(new AbortController(), (controller) => controller.abort()).signal;
  const measuresMemory = canMeasureMemory();
  const peak = { memory: 0, disk: 0 };
  let lastWalk = { bytes: 0, fileSystem: 0, endedAt: 0, tookMs: 0 };
  let hasStarted = false;
  let peakRoseAt = 0;

  const stop = (error: TasukuError): void => {
    abort.abort(error);
    steps.kill();
  };

  const members = (): Member[] => steps.launchers().flatMap(stepMembers);

  const measureMemory = async (): Promise<number> => {
    const { atLeast, atMost, exact } = estimateMemory(steps.launchers(), members());
    const mayBeOver = atLeast <= limits.memory_bytes && atMost > limits.memory_bytes;
    return mayBeOver || atMost > Math.max(atLeast, peak.memory) * (1 + TOLERANCE) ? exact() : atLeast;
  };

  const sampleMemory = async (): Promise<number> => {
    const startedAt = performance.now();
    let bytes = await measureMemory();
    const tookMs = performance.now() - startedAt;
    // Processes are read one after another, so one that forks or exits meanwhile can be counted twice.
    if (bytes > Math.min(limits.memory_bytes, peak.memory * (1 + TOLERANCE))) {
      await sleep(SECOND_LOOK_MS);
      bytes = Math.min(bytes, await measureMemory());
    }
    if (bytes > peak.memory * (1 + TOLERANCE)) peakRoseAt = startedAt;
    peak.memory = Math.max(peak.memory, bytes);
    if (bytes > limits.memory_bytes) stop(pastLimit("out_of_memory", "memory", bytes, limits.memory_bytes));
    const restMs =
      limits.memory_bytes < Infinity
        ? Math.min(MAX_LIMITED_REST_MS, tookMs * REST.limitedSample)
        : Math.max(tookMs * REST.sample, Math.min(STEADY.maxRestMs, (startedAt - peakRoseAt) * STEADY.share));
    return Math.max(SAMPLE_INTERVAL_MS, restMs);
  };

  const walk = async (): Promise<TasukuError | undefined> => {
    const [startedAt, fileSystem] = [performance.now(), fileSystemBytes(folders)];
    const isStill = steps.launchers().length === 0;
    const bytes = await diskBytes(folders, isStill || !isLinux ? [] : members(), isStill);
    lastWalk = { bytes, fileSystem, endedAt: performance.now(), tookMs: performance.now() - startedAt };
    peak.disk = Math.max(peak.disk, bytes);
    return bytes > limits.disk_bytes ? pastLimit("disk_limit", "disk", bytes, limits.disk_bytes) : undefined;
  };

  /** A walk is slow, so it comes early only if the file system has grown by enough to pass the limit. */
  const sampleDisk = async (): Promise<number> => {
    const { bytes, fileSystem, endedAt, tookMs } = lastWalk;
    const isDue = performance.now() - endedAt > Math.max(WALK_INTERVAL_MS, tookMs * REST.walk);
    const mayBeOver = bytes + fileSystemBytes(folders) - fileSystem > limits.disk_bytes;
    const error = isDue || mayBeOver ? await walk() : undefined;
    if (error) stop(error);
    return SAMPLE_INTERVAL_MS;
  };

  /** Without a limit only the peak is wanted, and no walk while nothing on the file system has changed. */
  const sampleDiskPeak = async (): Promise<number> => {
    if (fileSystemBytes(folders) !== lastWalk.fileSystem) await walk();
    return Math.max(WALK_INTERVAL_MS, lastWalk.tookMs * REST.walk);
  };

  /** `sample` returns how long to wait for the next. */
  const repeat = async (sample: () => Promise<number>, firstWaitMs = SAMPLE_INTERVAL_MS): Promise<void> => {
    for (let waitMs = firstWaitMs; !ended.aborted; ) {
      await sleep(waitMs, undefined, { signal: ended }).catch(() => {});
      // A sample fails if the server has no descriptor left. The next one may succeed.
      if (steps.launchers().length > 0) waitMs = await sample().catch(() => SAMPLE_INTERVAL_MS);
    }
  };

  const processes = (all: ProcessEntry[]): ProcessEntry[] => [...steps.processes(all), ...inspectors.processes(all)];
  const heldBytes = async (all: ProcessEntry[]): Promise<number> => {
    const memory = await estimateMemory(steps.launchers(), steps.processes(all)).exact();
    peak.memory = Math.max(peak.memory, memory);
    const files = await diskBytes([...folders, paths.inspection].filter(isInMemory), processes(all), true);
    return memory + files + estimateMemory([], inspectors.processes(all)).atMost;
  };

  return {
    forSteps: { ...engine, launchers: steps.pool },
    forInspectors: { ...engine, launchers: inspectors.pool },
    start() {
      hasStarted = true;
      lastWalk = { ...lastWalk, fileSystem: fileSystemBytes(folders), endedAt: performance.now() };
      const hasFilesInMemory = (): boolean => folders.some(isInMemory);
      const holder = { processes, heldBytes, hasFilesInMemory, stop, stopInspectors: inspectors.kill };
      watching.use(engine.memoryReserve?.watch(holder));
      if (measuresMemory) void repeat(sampleMemory);
      void (limits.disk_bytes < Infinity ? repeat(sampleDisk) : repeat(sampleDiskPeak, WALK_INTERVAL_MS));
    },
    settle: async () => (hasStarted ? walk() : undefined),
    report() {
      const usage = {
        cpu_ms: isLinux ? steps.cpuMs() : null,
        peak_memory_bytes: measuresMemory ? peak.memory : null,
        peak_disk_bytes: peak.disk,
      };
      return hasStarted ? { usage } : {};
    },
    [Symbol.dispose]: () => watching.dispose(),
  };
}

function pastLimit(code: "out_of_memory" | "disk_limit", what: string, used: number, limit: number): TasukuError {
  return new TasukuError(code, `The run used ${formatSize(used)} of ${what}, and its limit is ${formatSize(limit)}.`, {
    hint: `Use less, or raise limits.${what}_bytes (--${what}-limit).`,
  });
}
