// The server's HTTP application: every route of the route table, mounted on Elysia with its handler.
import { Elysia } from "elysia";
import { errorMessage, TasukuError, toTasukuError } from "../protocol/errors.ts";
import { type ParameterValues, parameterError } from "../protocol/parameters.ts";
import type { Route } from "../protocol/route.ts";
import { type Handlers, ROUTE_ENTRIES } from "../protocol/routes.ts";
import { callHandler, routesAt } from "../protocol/routing.ts";
import { runNotFound } from "../runs/results.ts";
import type { ServerContext } from "./context.ts";
import { blobHandlers } from "./handlers/blobs.ts";
import { resultHandlers } from "./handlers/results.ts";
import { runHandlers } from "./handlers/runs.ts";
import { statusHandlers } from "./handlers/status.ts";
import { operation } from "./operation.ts";
import { createRequestGate, type FetchHandler } from "./request-gate.ts";

const HANDLERS: Handlers<ServerContext> = { ...statusHandlers, ...blobHandlers, ...runHandlers, ...resultHandlers };

type Refuse = (error: TasukuError) => Response;

/** `onAuthorized` is called for each request that has the token. */
export function createApp(context: ServerContext, onAuthorized: () => void): FetchHandler {
  const { settings, log, refusalLogs, metrics } = context;
  const refuse: Refuse = (error) => {
    if (error.code === "disk_full") refusalLogs.disk.write({ error: error.message });
    void metrics().then(({ countRefusal }) => countRefusal(error.code));
    return error.toResponse();
  };
  const app = new Elysia({
    strictPath: true,
    nativeStaticResponse: false,
    // Elysia otherwise assumes a hostname of four characters or more, and misroutes a service named "api".
    handler: { standardHostname: false },
  });

  app.onError(({ code, error, request }) => {
    // Left to the route's own error hook, which knows its parameters.
    if (code === "VALIDATION") return undefined;
    if (code === "NOT_FOUND") return noRoute(request, refuse);
    const problem = toTasukuError(error);
    if (problem.status === 500) {
      log("error", "request failed", { error: error instanceof Error ? error.stack : errorMessage(error) });
    }
    return refuse(problem);
  });
  for (const [operationId, route] of ROUTE_ENTRIES) {
    operation(app, route, {
      handle: (input) => callHandler(HANDLERS, operationId, input, context),
      refuse: (values) => refuse(explainInvalid(route, values, context)),
    });
  }
  return createRequestGate({
    tokens: () => settings.tokens,
    route: app.fetch,
    refuse,
    onAuthorized,
    onRefused: refusalLogs.login.write,
  });
}

/** A run that does not exist is a 404, whatever else is wrong with the request. */
function explainInvalid(route: Route, values: ParameterValues, { registry }: ServerContext): TasukuError {
  const { id } = values.params;
  const badId = parameterError(route, { params: { id }, query: {}, headers: {} });
  if (!badId && typeof id === "string" && !registry.entries.has(id)) return runNotFound(id);
  return parameterError(route, values) ?? new TasukuError("invalid_request", "The request is not valid.");
}

function noRoute({ method, url }: Request, refuse: Refuse): Response {
  const allowed = routesAt(URL.parse(url)?.pathname ?? "").map(({ route }) => route.method);
  if (allowed.length === 0) {
    return refuse(new TasukuError("not_found", "There is no such route.", { hint: "GET /openapi.json lists them." }));
  }
  const message = `This route takes ${allowed.join(" or ")}, not ${method}.`;
  const response = refuse(new TasukuError("method_not_allowed", message));
  response.headers.set("allow", allowed.join(", "));
  return response;
}
