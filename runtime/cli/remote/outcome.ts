import { constants } from "node:os";
import type { Run } from "../../protocol/run.ts";
import { colors, visibleLines } from "../terminal/style.ts";

/** As `timeout`, `env` and shells have them. */
const TIMED_OUT = 124;
export const NOT_RUN = 125;
const SIGNAL_BASE = 128;
export const INTERRUPTED = SIGNAL_BASE + constants.signals.SIGINT;

export function exitStatusOf({ state, exit_code, signal, error }: Run): number {
  if (state === "completed") return 0;
  if (state === "timed_out") return TIMED_OUT;
  if (state === "cancelled") return INTERRUPTED;
  if (error && error.code !== "agent_error") return NOT_RUN;
  if (signal) return SIGNAL_BASE + (constants.signals[signal as NodeJS.Signals] ?? 0);
  return (exit_code ?? 0) & 0xff || 1;
}

export function reportOutcome({ id, state, exit_code, signal, error, warnings, timings_ms }: Run): void {
  const { green, red, yellow } = colors(process.stderr);
  const lines = warnings.map(({ code, message }) => `${yellow("warning:")} ${visibleLines(`${message} (${code})`)}`);
  if (error) lines.push(`${red("error:")} ${visibleLines(`${error.message} (${error.code})`)}`);
  const how = signal ? `, by ${signal}` : exit_code ? `, with exit status ${exit_code}` : "";
  const paint = state === "completed" ? green : red;
  lines.push(
    `Run ${id} ${paint(state.replace("_", " "))} in ${(timings_ms.total / 1000).toFixed(1)} s${visibleLines(how)}.`,
  );
  process.stderr.write(`${lines.join("\n")}\n`);
}
