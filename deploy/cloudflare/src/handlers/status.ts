import type { Health } from "../../../../runtime/protocol/health.ts";
import { openApiDocument } from "../../../../runtime/protocol/openapi.ts";
import type { Handlers } from "../../../../runtime/protocol/routes.ts";
import { RUN_COUNTERS, type RunCount } from "../../../../runtime/protocol/run-counts.ts";
import { PROTOCOL_VERSION, VERSION } from "../../../../runtime/protocol/version.ts";
import type { WorkerContext } from "../context.ts";
import { registry } from "../durable-objects.ts";

export const statusHandlers = {
  getHealth: (_input, context) => health(context),
  getMetrics: (_input, context) => metrics(context),
  getOpenApi: () => Response.json(openApiDocument()),
} satisfies Partial<Handlers<WorkerContext>>;

async function health({ env, settings }: WorkerContext): Promise<Response> {
  const { instanceId, active, queued } = await registry(env).overview();
  const max = settings.maxRunning;
  return Response.json({
    status: "ok",
    version: VERSION,
    protocol: PROTOCOL_VERSION,
    profile: "cloudflare",
    instance_id: instanceId,
    runs: { active, max, available: Math.max(0, max - active) },
    queue: { waiting: queued, max: settings.maxQueued },
    credential_modes: ["OUTBOUND"],
    // The flags describe a server's own confinement. Here each run is isolated by its virtual
    // machine instead.
    isolation: {
      mode: "provider",
      files: false,
      network: false,
      host_ports: false,
      signals: false,
      landlock_abi: null,
      missing: [],
    },
  } satisfies Health);
}

async function metrics({ env, settings }: WorkerContext): Promise<Response> {
  const { active, queued, finished } = await registry(env).overview();
  const counters = await registry(env).counters();
  const states = ["completed", "failed", "timed_out", "cancelled"];
  const families = [
    ["tasuku_runs_active", "gauge", "Runs preparing or running", [` ${active}`]],
    ["tasuku_runs_max", "gauge", "The most runs at once", [` ${settings.maxRunning}`]],
    ["tasuku_runs_queued", "gauge", "Runs waiting for a slot", [` ${queued}`]],
    ["tasuku_runs_queued_max", "gauge", "Runs allowed to wait at once", [` ${settings.maxQueued}`]],
    ...Object.entries(RUN_COUNTERS).map(
      ([name, { help }]) =>
        [name, "counter", help, counters.filter((each) => each.name === name).map(sampleOf)] as const,
    ),
    [
      "tasuku_runs_total",
      "counter",
      "Finished runs",
      states.map((state) => `{state="${state}"} ${finished[state] ?? 0}`),
    ],
  ] as const;
  const lines = families.flatMap(([name, type, help, samples]) => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${type}`,
    ...samples.map((sample) => name + sample),
  ]);
  return new Response(`${lines.join("\n")}\n`, {
    headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8" },
  });
}

function sampleOf({ labels, value }: RunCount): string {
  const pairs = Object.entries(labels).map(([name, text]) => `${name}="${text}"`);
  return pairs.length > 0 ? `{${pairs.join(",")}} ${value}` : ` ${value}`;
}
