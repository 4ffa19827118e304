// Explains a run whose process the kernel killed, because memory went faster than the server could
// stop anyone. The kernel counts such kills for the whole cgroup, and doesn't say whom they hit.
import { ownMemoryLimit } from "../../process/memory-limit.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Run } from "../../protocol/run.ts";
import { formatSize } from "../../protocol/sizes.ts";

/** What a shell exits with when its command got SIGKILL. */
const KILLED_STATUS = 137;
const CODES_OF_A_FAILED_STEP = ["setup_failed", "agent_error"];

/**
 * Call this when a run starts, and call its result when the command has ended. That returns the
 * cause to report, and may add a warning to the run.
 */
export function watchMemoryKills(): (run: Run, cause: TasukuError | undefined) => TasukuError | undefined {
  const limit = ownMemoryLimit();
  const before = limit?.kills() ?? 0;
  return (run, cause) => {
    const needsExplaining = cause ? CODES_OF_A_FAILED_STEP.includes(cause.code) : run.exit_code !== 0;
    if (!limit || !needsExplaining || limit.kills() === before) return cause;
    const fact = `The server's ${formatSize(limit.max)} of memory, which all runs share, ran out during this run`;
    if (run.signal === "SIGKILL" || run.exit_code === KILLED_STATUS) {
      return new TasukuError("out_of_memory", `${fact}, and its command was killed.`);
    }
    const message = `${fact}, and the kernel killed a process. That may be why it failed.`;
    run.warnings.push({ code: "memory_limit_reached", message });
    return cause;
  };
}
