// The server's Prometheus metrics. docs/server.md lists them.
import type { Run } from "../protocol/run.ts";
import { initialCounts, RUN_COUNTERS, type RunCount, runCounts } from "../protocol/run-counts.ts";

const GAUGES = {
  tasuku_runs_active: "Runs preparing or running",
  tasuku_runs_max: "Runs allowed at once",
  tasuku_runs_stored: "Runs held, finished or not",
  tasuku_runs_queued: "Runs waiting for a slot",
  tasuku_runs_queued_max: "Runs allowed to wait at once",
  tasuku_disk_free_bytes: "Free space on the workspace's disk",
  tasuku_disk_size_bytes: "The size of the workspace's disk",
  tasuku_bearer_tokens: "Tokens that the server accepts",
  process_resident_memory_bytes: "The server's resident memory",
};
type Levels = Record<keyof typeof GAUGES, number>;

export interface Metrics {
  countRun(run: Run): void;
  countRefusal(code: string): void;
  countReload(isReloaded: boolean): void;
  scrape(levels: Levels): Promise<Response>;
}

export async function createMetrics(): Promise<Metrics> {
  const { Counter, Gauge, Histogram, Registry } = await import("prom-client");
  const registry = new Registry();
  const registers = [registry];
  const gauges = Object.entries(GAUGES).map(([name, help]) => [name, new Gauge({ name, help, registers })] as const);
  const ofRuns = new Map(
    Object.entries(RUN_COUNTERS).map(([name, details]) => [name, new Counter<string>({ name, ...details, registers })]),
  );
  const reloads = new Counter({
    name: "tasuku_token_reloads_total",
    help: "Attempts to read the token file again",
    labelNames: ["result"],
    registers,
  });
  const finished = new Counter({ name: "tasuku_runs_total", help: "Finished runs", labelNames: ["state"], registers });
  const output = new Counter({
    name: "tasuku_output_bytes_total",
    help: "Output of finished runs",
    labelNames: ["stream"],
    registers,
  });
  const refused = new Counter({
    name: "tasuku_request_errors_total",
    help: "Requests answered with a problem",
    labelNames: ["code"],
    registers,
  });
  const duration = new Histogram({
    name: "tasuku_run_duration_seconds",
    help: "From admission to finish",
    buckets: [0.05, 0.25, 1, 5, 30, 120, 600, 1800, 7200],
    registers,
  });
  for (const state of ["completed", "failed", "timed_out", "cancelled"]) finished.inc({ state }, 0);
  const add = (counts: RunCount[]): void => {
    for (const { name, labels, value } of counts) ofRuns.get(name)?.inc(labels, value);
  };
  add(initialCounts());

  return {
    countRun(run) {
      finished.inc({ state: run.state });
      add(runCounts(run));
      duration.observe(run.timings_ms.total / 1000);
      for (const stream of ["stdout", "stderr"] as const) output.inc({ stream }, run[stream].bytes);
    },
    countRefusal: (code) => refused.inc({ code }),
    countReload: (isReloaded) => reloads.inc({ result: isReloaded ? "ok" : "failed" }),
    async scrape(levels) {
      for (const [name, gauge] of gauges) gauge.set(levels[name as keyof Levels]);
      return new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } });
    },
  };
}
