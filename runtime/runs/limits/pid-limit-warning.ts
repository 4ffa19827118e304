import { ownPidLimit } from "../../process/pid-limit.ts";
import type { TasukuError } from "../../protocol/errors.ts";
import type { Run } from "../../protocol/run.ts";

const EXPLAINS_ITSELF = ["too_many_processes", "cancelled", "server_stopping"];

/**
 * A run can reach the limit before it is stopped, and a neighbour that is refused a process in that moment fails in
 * words of its own. Call this as a run starts, and the result as it ends, for the warning that names the likely cause.
 */
export function noticePidShortage(): (run: Run, cause: TasukuError | undefined) => Run["warnings"] {
  const limit = ownPidLimit();
  if (!limit) return () => [];
  const before = limit.refusals();
  return ({ exit_code }, cause) => {
    const needsExplaining = cause ? !EXPLAINS_ITSELF.includes(cause.code) : exit_code !== 0;
    if (!needsExplaining || !(limit.refusals() > before)) return [];
    const message = `The server's limit of ${limit.max} processes and threads, which all runs share, was reached during this run. That may be why it failed.`;
    return [{ code: "process_limit_reached", message }];
  };
}
