// The server's Prometheus metrics. docs/server.md lists them.
import type { Run } from "../protocol/run.ts";

export interface Metrics {
  countRun(run: Run): void;
  countRefusal(code: string): void;
  scrape(runs: { active: number; max: number; stored: number }): Promise<Response>;
}

export async function createMetrics(): Promise<Metrics> {
  const { Counter, Gauge, Histogram, Registry } = await import("prom-client");
  const registry = new Registry();
  const registers = [registry];
  const gauge = (name: string, help: string): InstanceType<typeof Gauge> => new Gauge({ name, help, registers });
  const active = gauge("tasuku_runs_active", "Runs preparing or running");
  const max = gauge("tasuku_runs_max", "Runs allowed at once");
  const stored = gauge("tasuku_runs_stored", "Runs held, finished or not");
  const memory = gauge("process_resident_memory_bytes", "The server's resident memory");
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

  return {
    countRun(run) {
      finished.inc({ state: run.state });
      duration.observe(run.timings_ms.total / 1000);
      for (const stream of ["stdout", "stderr"] as const) output.inc({ stream }, run[stream].bytes);
    },
    countRefusal: (code) => refused.inc({ code }),
    async scrape(runs) {
      active.set(runs.active);
      max.set(runs.max);
      stored.set(runs.stored);
      memory.set(process.memoryUsage.rss());
      return new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } });
    },
  };
}
