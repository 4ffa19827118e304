import { TasukuError } from "../../../runtime/protocol/errors.ts";
import {
  DEFAULT_PAGE_SIZE,
  hasBearerToken,
  MAX_PAGE_SIZE,
  parseCount,
  unauthorized,
} from "../../../runtime/protocol/http.ts";
import type { OperationId } from "../../../runtime/protocol/routes.ts";
import { Sha256 } from "../../../runtime/protocol/schema.ts";
import { decode } from "../../../runtime/protocol/validate.ts";
import type { Call } from "./context.ts";
import { registry, runObject } from "./durable-objects.ts";
import { errorReply, runNotFound } from "./errors.ts";
import { submitRun } from "./handlers/create-run.ts";
import { health, metrics, openApi } from "./handlers/status.ts";
import { readSettings } from "./settings.ts";
import { blobKey, putBlob } from "./store/blobs.ts";

type Route = [method: string, path: string, operation: OperationId, handler: (call: Call) => Promise<Response>];

const ROUTES: Route[] = [
  ["GET", "/healthz", "getHealth", health],
  ["GET", "/metrics", "getMetrics", metrics],
  ["GET", "/openapi.json", "getOpenApi", async () => openApi(ROUTES)],
  ["HEAD", "/v1/blobs/{sha256}", "hasBlob", findBlob],
  ["PUT", "/v1/blobs/{sha256}", "putBlob", uploadBlob],
  ["POST", "/v1/runs", "createRun", submitRun],
  ["GET", "/v1/runs", "listRuns", listRuns],
  ["GET", "/v1/runs/{id}", "getRun", askRun],
  ["DELETE", "/v1/runs/{id}", "deleteRun", deleteRun],
  ["POST", "/v1/runs/{id}/cancel", "cancelRun", askRun],
  ["GET", "/v1/runs/{id}/events", "getEvents", askRun],
  ["GET", "/v1/runs/{id}/output/{stream}", "getOutput", askRun],
  ["GET", "/v1/runs/{id}/diff", "getDiff", askRun],
  ["GET", "/v1/runs/{id}/artifacts/{name}", "getArtifact", askRun],
];

const MATCHERS = ROUTES.map(([method, path, , handler]) => {
  const pattern = path
    .replace(".", "\\.")
    .replace("{name}", ".+")
    .replace(/\{\w+\}/g, "([^/]+)");
  return { method, pattern: new RegExp(`^${pattern}$`), handler };
});

export async function handleRequest(request: Request, env: Cloudflare.Env): Promise<Response> {
  return route(request, env).catch(errorReply);
}

async function route(request: Request, env: Cloudflare.Env): Promise<Response> {
  const settings = readSettings(env);
  const url = new URL(request.url);
  const isOpen = url.pathname === "/healthz" && !request.headers.has("authorization");
  if (!isOpen && !hasBearerToken(request, settings.token)) throw unauthorized();
  const onPath = MATCHERS.filter(({ pattern }) => pattern.test(url.pathname));
  if (onPath.length === 0) throw new TasukuError("not_found", "There is no such route.");
  const match = onPath.find(
    ({ method }) => method === request.method || (method === "GET" && request.method === "HEAD"),
  );
  if (match) return match.handler({ request, url, env, settings, name: match.pattern.exec(url.pathname)?.[1] ?? "" });
  const reply = new TasukuError("method_not_allowed", `This route does not take ${request.method}.`).toResponse();
  reply.headers.set("allow", onPath.map(({ method }) => method).join(", "));
  return reply;
}

async function uploadBlob({ request, env, settings, name }: Call): Promise<Response> {
  const sha256 = decode(Sha256, name, "The digest");
  // Before, so that retention knows of parts that are never completed, and after, as an upload may be slow.
  await registry(env).touchBlob(sha256);
  const { status, ...sizes } = await putBlob(env.STORE, sha256, request, settings.maxBlobBytes);
  await registry(env).touchBlob(sha256);
  return Response.json({ sha256, ...sizes }, { status });
}

async function findBlob({ env, name }: Call): Promise<Response> {
  const sha256 = decode(Sha256, name, "The digest");
  await registry(env).touchBlob(sha256);
  const blob = await env.STORE.head(blobKey(sha256));
  if (!blob) throw new TasukuError("blob_not_found", "There is no such blob.");
  return new Response(null, { headers: { "content-length": String(blob.size) } });
}

async function listRuns({ url, env }: Call): Promise<Response> {
  const { searchParams } = url;
  const limit = parseCount("limit", searchParams.get("limit"), { min: 1, max: MAX_PAGE_SIZE }) ?? DEFAULT_PAGE_SIZE;
  const before = parseCount("cursor", searchParams.get("cursor")) ?? Number.MAX_SAFE_INTEGER;
  const rows = await registry(env).list(before, limit + 1);
  const page = rows.slice(0, limit);
  const runs = await Promise.all(
    page.map(async (row) => {
      const reply = await runObject(env, row).fetch(new URL(`/v1/runs/${row.id}`, url));
      return reply.ok ? [await reply.json()] : [];
    }),
  );
  return Response.json({ runs: runs.flat(), next_cursor: rows.length > limit ? String(page.at(-1)?.position) : null });
}

async function askRun({ request, url, env, name }: Call): Promise<Response> {
  const address = await registry(env).find(name);
  if (!address) throw runNotFound();
  const lastEventId = request.headers.get("last-event-id");
  return runObject(env, address).fetch(url, { headers: lastEventId ? { "last-event-id": lastEventId } : {} });
}

async function deleteRun({ env, name }: Call): Promise<Response> {
  const address = await registry(env).find(name);
  if (address) await registry(env).remove(address);
  return new Response(null, { status: 204 });
}
