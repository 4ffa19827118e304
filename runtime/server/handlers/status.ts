import { statfsSync } from "node:fs";
import type { Health } from "../../protocol/health.ts";
import { openApiDocument } from "../../protocol/openapi.ts";
import type { Handlers } from "../../protocol/routes.ts";
import { PROTOCOL_VERSION, VERSION } from "../../protocol/version.ts";
import type { ServerContext } from "../context.ts";

export const statusHandlers = {
  getHealth(_input, { registry, settings, instanceId, isolation }) {
    const draining = registry.isDraining();
    const active = registry.activeCount();
    const health: Health = {
      status: draining ? "draining" : "ok",
      version: VERSION,
      protocol: PROTOCOL_VERSION,
      profile: settings.profile,
      instance_id: instanceId,
      runs: { active, max: settings.maxRuns, available: draining ? 0 : settings.maxRuns - active },
      queue: { waiting: registry.queuedCount(), max: settings.maxQueued },
      isolation,
      credential_modes: settings.isolation === "enforce" ? ["INLINE", "OUTBOUND"] : ["INLINE"],
    };
    return Response.json(health, { status: draining ? 503 : 200 });
  },

  async getMetrics(_input, { registry, settings, metrics }) {
    const { scrape } = await metrics();
    const { bavail, blocks, bsize } = statfsSync(settings.workspace);
    return scrape({
      tasuku_runs_active: registry.activeCount(),
      tasuku_runs_max: settings.maxRuns,
      tasuku_runs_stored: registry.entries.size,
      tasuku_runs_queued: registry.queuedCount(),
      tasuku_runs_queued_max: settings.maxQueued,
      tasuku_disk_free_bytes: bavail * bsize,
      tasuku_disk_size_bytes: blocks * bsize,
      tasuku_bearer_tokens: settings.tokens.length,
      process_resident_memory_bytes: process.memoryUsage.rss(),
    });
  },

  getOpenApi: () => Response.json(openApiDocument()),
} satisfies Partial<Handlers<ServerContext>>;
