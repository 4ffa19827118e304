// What a finished run adds to the Prometheus counters that the server and the Worker both have.
import type { Code } from "./codes/catalog.ts";
import { newRun, type Run } from "./run.ts";

export const RUN_COUNTERS = {
  tasuku_run_failures_total: { help: "Runs that failed or timed out, by cause", labelNames: ["cause", "code"] },
  tasuku_queue_wait_seconds_total: { help: "Time that finished runs spent in the queue", labelNames: [] },
  tasuku_cache_total: { help: "Finished runs that had a cache hit or miss", labelNames: ["result"] },
  tasuku_agent_tokens_total: { help: "Model tokens that finished runs used", labelNames: ["kind"] },
  tasuku_egress_refusals_total: { help: "Connections that finished runs were refused", labelNames: [] },
};

export interface RunCount {
  name: keyof typeof RUN_COUNTERS;
  labels: Record<string, string>;
  value: number;
}

/** `request`: the run named something that is missing or wrong, such as a ref. */
export type FailureCause = "command" | "request" | "infrastructure";

const OF_COMMAND: Code[] = [
  "setup_failed",
  "command_not_found",
  "command_not_executable",
  "timed_out",
  "too_many_processes",
  "out_of_memory",
  "disk_limit",
  "diff_too_large",
];
const OF_INFRASTRUCTURE: Code[] = [
  "at_capacity",
  "container_unavailable",
  "disk_full",
  "git_failed",
  "inspection_failed",
  "inspection_timed_out",
  "internal_error",
  "interrupted",
  "invalid_reply",
  "isolation_unavailable",
  "launcher_lost",
  "out_of_resources",
  "repository_unreachable",
  "unreachable",
];

/** The series to show from the start. Prometheus sees no increase in one that first appears with the value 1. */
export function initialCounts(): RunCount[] {
  const zero = (name: RunCount["name"], labels = {}): RunCount => ({ name, labels, value: 0 });
  return [
    ...runCounts(newRun("")),
    ...OF_INFRASTRUCTURE.map((code) => zero("tasuku_run_failures_total", { cause: "infrastructure", code })),
    zero("tasuku_run_failures_total", { cause: "command", code: "exit_status" }),
    ...["hit", "miss"].map((result) => zero("tasuku_cache_total", { result })),
    zero("tasuku_egress_refusals_total"),
  ];
}

/** Undefined unless the run failed or timed out. */
export function failureCause({ state, error, agent }: Run): FailureCause | undefined {
  if (state !== "failed" && state !== "timed_out") return undefined;
  if (error && OF_INFRASTRUCTURE.includes(error.code)) return "infrastructure";
  return !error || agent || OF_COMMAND.includes(error.code) ? "command" : "request";
}

export function runCounts(run: Run): RunCount[] {
  const counts: RunCount[] = [];
  const add = (name: RunCount["name"], value: number, labels = {}): void => void counts.push({ name, labels, value });
  const cause = failureCause(run);
  // A Worker's container chooses the code, and must not be able to write into the metrics' text.
  const code = run.error?.code.replace(/[^a-z_]/g, "_") ?? "exit_status";
  if (cause) add("tasuku_run_failures_total", 1, { cause, code });
  add("tasuku_queue_wait_seconds_total", (run.queued_ms ?? 0) / 1000);
  if (run.cache) add("tasuku_cache_total", 1, { result: run.cache });
  for (const kind of ["input", "cached_input", "output"] as const) {
    add("tasuku_agent_tokens_total", run.agent?.usage?.[`${kind}_tokens`] ?? 0, { kind });
  }
  for (const { allowed, count } of run.egress) if (!allowed) add("tasuku_egress_refusals_total", count);
  return counts;
}
