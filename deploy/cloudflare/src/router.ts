// The Worker's entry for every request: it checks the token and finds the route in the protocol's
// route table. A route below /v1/runs/{id} is passed to that run's Durable Object (run/handlers.ts).
// The others are answered by handlers/.
import { TasukuError } from "../../../runtime/protocol/errors.ts";
import { hasBearerToken, unauthorized } from "../../../runtime/protocol/http.ts";
import type { Handlers, OperationId } from "../../../runtime/protocol/routes.ts";
import {
  callHandler,
  matchMethod,
  needsNoToken,
  type RouteMatch,
  routesAt,
} from "../../../runtime/protocol/routing.ts";
import type { WorkerContext } from "./context.ts";
import { registry, runObject } from "./durable-objects.ts";
import { errorReply, runNotFound } from "./errors.ts";
import { blobHandlers } from "./handlers/blobs.ts";
import { createRun } from "./handlers/create-run.ts";
import { listRuns } from "./handlers/list-runs.ts";
import { statusHandlers } from "./handlers/status.ts";
import { validInput } from "./input.ts";
import { isRunOperation, type RunOperationId } from "./run/handlers.ts";
import { readSettings } from "./settings.ts";

const HANDLERS: Handlers<WorkerContext, Exclude<OperationId, RunOperationId | "deleteRun">> = {
  ...statusHandlers,
  ...blobHandlers,
  createRun,
  listRuns,
};

export async function handleRequest(request: Request, env: Cloudflare.Env): Promise<Response> {
  return route(request, env).catch(errorReply);
}

async function route(request: Request, env: Cloudflare.Env): Promise<Response> {
  const settings = readSettings(env);
  const { pathname } = new URL(request.url);
  if (!hasBearerToken(request, settings.token) && !needsNoToken(request, pathname)) throw unauthorized();
  const atPath = routesAt(pathname).filter(({ params }) => !Object.values(params).includes(""));
  if (atPath.length === 0) throw new TasukuError("not_found", "There is no such route.");
  const match = matchMethod(atPath, request.method);
  if (!match) return methodNotAllowed(request, atPath);

  // A run's id is looked up without validation: a malformed one is just a run that does not exist.
  const { operationId } = match;
  if (operationId === "deleteRun") return deleteRun(match, env);
  if (isRunOperation(operationId)) return forwardToRun(match, request, env);
  return callHandler(HANDLERS, operationId, validInput(match, request), { env, settings });
}

function methodNotAllowed({ method }: Request, atPath: RouteMatch[]): Response {
  const reply = new TasukuError("method_not_allowed", `This route does not take ${method}.`).toResponse();
  reply.headers.set("allow", atPath.map(({ route }) => route.method).join(", "));
  return reply;
}

/** Passes on only what the route declares, so the controller's token never reaches the object. */
async function forwardToRun({ route, params }: RouteMatch, request: Request, env: Cloudflare.Env): Promise<Response> {
  const address = await registry(env).find(params.id ?? "");
  if (!address) throw runNotFound();
  const headers = [...request.headers].filter(([name]) => Object.hasOwn(route.headers ?? {}, name));
  const body = route.body ? request.body : null;
  return runObject(env, address).fetch(request.url, { method: route.method, headers, body });
}

/** The registry does this rather than the run's object, because the registry must forget the run too. */
async function deleteRun({ params }: RouteMatch, env: Cloudflare.Env): Promise<Response> {
  const address = await registry(env).find(params.id ?? "");
  if (address) await registry(env).remove(address);
  return new Response(null, { status: 204 });
}
