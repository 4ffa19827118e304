import { Elysia } from "elysia";
import { errorMessage, TasukuError, toTasukuError } from "../protocol/errors.ts";
import type { Health, Isolation } from "../protocol/health.ts";
import { PROTOCOL_VERSION, VERSION } from "../protocol/version.ts";
import type { Registry } from "../runs/registry.ts";
import type { Log } from "../runs/settings.ts";
import { addBlobRoutes } from "./handlers/blobs.ts";
import { addResultRoutes } from "./handlers/results.ts";
import { addRunRoutes } from "./handlers/runs.ts";
import type { Metrics } from "./metrics.ts";
import { as } from "./operation.ts";
import { createFront } from "./request-gate.ts";
import type { Settings } from "./settings.ts";

export interface AppParts {
  settings: Settings;
  registry: Registry;
  isolation: Isolation;
  instanceId: string;
  log: Log;
  metrics(): Promise<Metrics>;
  /** Called for each request that has the token. */
  onAuthorized(): void;
}

export function createApp({
  settings,
  registry,
  isolation,
  instanceId,
  log,
  metrics,
  onAuthorized,
}: AppParts): ReturnType<typeof createFront> {
  const refuse = (error: TasukuError): Response => {
    void metrics().then(({ countRefusal }) => countRefusal(error.code));
    return error.toResponse();
  };
  // Elysia otherwise assumes a hostname of four characters or more, and misroutes a service named "api".
  const app = new Elysia({ strictPath: true, nativeStaticResponse: false, handler: { standardHostname: false } });

  app.onError(({ code, error, request }) => {
    if (code === "NOT_FOUND") return noRoute(app, request, refuse);
    const problem = toTasukuError(error);
    if (problem.status === 500)
      log("error", "request failed", { error: error instanceof Error ? error.stack : errorMessage(error) });
    return refuse(problem);
  });

  app.get(
    "/healthz",
    () => {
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
    as("getHealth"),
  );
  addBlobRoutes(app, registry.blobs);
  addRunRoutes(app, registry, { instanceId, maxRequestBytes: settings.maxRequestBytes });
  addResultRoutes(app, registry);
  app.get(
    "/metrics",
    async () =>
      (await metrics()).scrape({
        active: registry.activeCount(),
        max: settings.maxRuns,
        stored: registry.entries.size,
      }),
    as("getMetrics"),
  );
  app.get(
    "/openapi.json",
    async () => Response.json((await import("./openapi.ts")).openApiDocument(app)),
    as("getOpenApi"),
  );
  return createFront({ token: settings.token, route: app.fetch, refuse, onAuthorized });
}

function noRoute(app: Elysia, { method, url }: Request, refuse: (error: TasukuError) => Response): Response {
  const path = URL.parse(url)?.pathname ?? "";
  const fits = (route: string): boolean =>
    new RegExp(`^${route.replaceAll(/:\w+/g, "[^/]+").replace("*", ".*")}$`).test(path);
  const methods = app.routes.filter((route) => fits(route.path)).map((route) => route.method);
  if (methods.length === 0)
    return refuse(new TasukuError("not_found", "There is no such route.", { hint: "GET /openapi.json lists them." }));
  const response = refuse(
    new TasukuError("method_not_allowed", `This route takes ${methods.join(" or ")}, not ${method}.`),
  );
  response.headers.set("allow", methods.join(", "));
  return response;
}
