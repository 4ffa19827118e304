import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";

const PID_LIMIT_FILES = ["/sys/fs/cgroup/pids.max", "/sys/fs/cgroup/pids/pids.max"];
/** For the server's own threads, its git and the inspectors. Threads count as pids. */
export const RESERVED_PIDS = 96;
/** About what one compile job takes, with its threads and its linker. */
const PIDS_PER_JOB = 24;

/** The container's limit on processes and threads, if it has one. */
export function readPidLimit(): number | undefined {
  for (const path of PID_LIMIT_FILES) {
    try {
      return Number(readFileSync(path, "utf8")) || undefined;
    } catch {
      // Another cgroup version, or none.
    }
  }
}

/** Build tools size themselves by the host's cores, which on a large host would use up a container's pids. */
export function parallelismVariables(
  pidLimit: number | undefined,
  maxRuns: number,
  cores = availableParallelism(),
): Record<string, string> {
  if (pidLimit === undefined) return {};
  const share = Math.floor((pidLimit - RESERVED_PIDS) / maxRuns / PIDS_PER_JOB);
  const jobs = String(Math.max(1, Math.min(cores, share)));
  const names = [
    "GOMAXPROCS",
    "CARGO_BUILD_JOBS",
    "CMAKE_BUILD_PARALLEL_LEVEL",
    "RAYON_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
  ];
  return Object.fromEntries(names.map((name) => [name, jobs]));
}
