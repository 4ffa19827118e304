import { availableParallelism } from "node:os";
import { reservedPids } from "../../process/pid-reserve.ts";

/** Set aside for the server's own threads and its launchers. A thread counts as a pid. */
const SERVER_PIDS = 32;
/** About what one compile job takes, with its threads and its linker. */
const PIDS_PER_JOB = 24;

const VARIABLES = [
  // Bun, and so Claude Code, sizes its thread pool by this too.
  "GOMAXPROCS",
  "CARGO_BUILD_JOBS",
  "CMAKE_BUILD_PARALLEL_LEVEL",
  "RAYON_NUM_THREADS",
  "TOKIO_WORKER_THREADS",
  "OMP_NUM_THREADS",
  "OPENBLAS_NUM_THREADS",
];

/**
 * Variables that limit build tools to a run's share of the pid limit. By default the tools start a
 * job for each of the host's cores, which on a large host would use up a container's pids.
 */
export function parallelismVariables(
  pidLimit: number | undefined,
  maxRuns: number,
  cores = availableParallelism(),
): Record<string, string> {
  if (pidLimit === undefined) return {};
  const share = Math.floor((pidLimit - reservedPids(pidLimit) - SERVER_PIDS) / maxRuns / PIDS_PER_JOB);
  const jobs = String(Math.max(1, Math.min(cores, share)));
  return Object.fromEntries(VARIABLES.map((name) => [name, jobs]));
}
