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
      isolation,
    };
    return Response.json(health, { status: draining ? 503 : 200 });
  },

  async getMetrics(_input, { registry, settings, metrics }) {
    const { scrape } = await metrics();
    return scrape({ active: registry.activeCount(), max: settings.maxRuns, stored: registry.entries.size });
  },

  getOpenApi: () => Response.json(openApiDocument()),
} satisfies Partial<Handlers<ServerContext>>;
