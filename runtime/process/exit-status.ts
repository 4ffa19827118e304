// A finished run as the exit status of a command.
import { constants } from "node:os";
import type { Run } from "../protocol/run.ts";

/** The same statuses that `timeout`, `env` and shells use. */
export const TIMED_OUT = 124;
export const NOT_RUN = 125;
const SIGNAL_BASE = 128;
export const INTERRUPTED = SIGNAL_BASE + constants.signals.SIGINT;

export function exitStatusOf({ state, exit_code, signal, error, checks = [] }: Run): number {
  if (state === "completed") return checks.every(({ passed }) => passed) ? 0 : 1;
  if (state === "timed_out") return TIMED_OUT;
  if (state === "cancelled") return INTERRUPTED;
  if (error && error.code !== "agent_error") return NOT_RUN;
  if (signal) return SIGNAL_BASE + (constants.signals[signal as NodeJS.Signals] ?? 0);
  return (exit_code ?? 0) & 0xff || 1;
}
