import { ownPidLimit } from "../../process/pid-limit.ts";
import type { TasukuError } from "../../protocol/errors.ts";
import type { Run } from "../../protocol/run.ts";

const CODES_WITH_KNOWN_CAUSE = ["too_many_processes", "cancelled", "server_stopping"];

/**
 * When one run reaches the shared pid limit, another may be refused a process and fail with an
 * unrelated-looking error. Call this when a run starts, and call its result when the run ends: it
 * returns a warning if the run failed and the limit was hit in between.
 */
export function watchPidLimit(): (run: Run, cause: TasukuError | undefined) => Run["warnings"] {
  const limit = ownPidLimit();
  if (!limit) return () => [];
  const before = limit.refusals();
  return ({ exit_code }, cause) => {
    const needsExplaining = cause ? !CODES_WITH_KNOWN_CAUSE.includes(cause.code) : exit_code !== 0;
    if (!needsExplaining || !(limit.refusals() > before)) return [];
    const message = `The server's limit of ${limit.max} processes and threads, which all runs share, was reached during this run. That may be why it failed.`;
    return [{ code: "process_limit_reached", message }];
  };
}
