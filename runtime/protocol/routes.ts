// The protocol's routes. The server and the Cloudflare Worker both route requests and validate
// parameters by this table, and the OpenAPI document is built from it. A new entry is a type error
// in each of them until it has a handler there.
import { type Static, type TSchema, Type } from "@sinclair/typebox";
import { Diff } from "./diff.ts";
import { RunEvent } from "./events.ts";
import { Health } from "./health.ts";
import { INSTANCE_HEADER, MAX_PAGE_SIZE } from "./http.ts";
import { LabelFilter, MAX_LABELS } from "./labels.ts";
import { Wait, WholeNumber } from "./parameters.ts";
import { FEATURES } from "./queue.ts";
import { RunId, RunRequest } from "./request.ts";
import type { Content, Route } from "./route.ts";
import { BlobReceipt, Run, RunList, RunState, StreamName } from "./run.ts";
import { Sha256 } from "./schema.ts";

const json = (schema: TSchema): Content => ({ mediaType: "application/json", schema });
const bytes: Content = { mediaType: "application/octet-stream", schema: Type.String({ format: "binary" }) };

const id = { ...RunId, subject: "The run's id" };
const sha256 = { ...Sha256, subject: "The digest" };

export const ROUTES = {
  getHealth: {
    method: "GET",
    path: "/healthz",
    summary: "Health, free slots and the isolation in force",
    isPublic: true,
    replies: {
      200: { description: "Healthy", content: json(Health) },
      503: { description: "Draining", content: json(Health) },
    },
  },
  hasBlob: {
    method: "HEAD",
    path: "/v1/blobs/{sha256}",
    summary: "Whether a blob is stored",
    params: { sha256 },
    replies: { 200: { description: "The blob is stored" } },
  },
  putBlob: {
    method: "PUT",
    path: "/v1/blobs/{sha256}",
    summary: "Store a git bundle or a SQLite file",
    params: { sha256 },
    headers: { "content-range": Type.String({ description: "bytes FIRST-LAST/TOTAL, for one part" }) },
    body: bytes,
    replies: {
      200: { description: "Already present", content: json(BlobReceipt) },
      201: { description: "Stored", content: json(BlobReceipt) },
      202: { description: "More parts are needed", content: json(BlobReceipt) },
    },
  },
  createRun: {
    method: "POST",
    path: "/v1/runs",
    summary: "Start a run",
    query: { wait: Wait },
    headers: {
      [INSTANCE_HEADER]: Type.String({ description: "Refuse the run unless this is the server's instance_id" }),
    },
    body: json(RunRequest),
    replies: {
      200: { description: "Finished while waiting, or admitted earlier", content: json(Run) },
      202: { description: "Admitted", content: json(Run) },
    },
  },
  listRuns: {
    method: "GET",
    path: "/v1/runs",
    summary: "Runs, newest first",
    query: {
      limit: WholeNumber(1, MAX_PAGE_SIZE),
      cursor: Type.String(),
      state: Type.Array(RunState, { description: "Only runs in any of these states" }),
      label: Type.Array(LabelFilter, { maxItems: MAX_LABELS, description: "Only runs with all of these labels" }),
    },
    isQueryStrict: true,
    headers: FEATURES,
    replies: { 200: { description: "One page", content: json(RunList) } },
  },
  getRun: {
    method: "GET",
    path: "/v1/runs/{id}",
    summary: "One run",
    params: { id },
    query: { wait: Wait },
    headers: FEATURES,
    replies: { 200: { description: "The run", content: json(Run) } },
  },
  deleteRun: {
    method: "DELETE",
    path: "/v1/runs/{id}",
    summary: "Cancel and remove a run",
    params: { id },
    replies: { 204: { description: "The run no longer exists" } },
  },
  cancelRun: {
    method: "POST",
    path: "/v1/runs/{id}/cancel",
    summary: "Cancel a run",
    params: { id },
    replies: { 200: { description: "The run, once it has stopped", content: json(Run) } },
  },
  getEvents: {
    method: "GET",
    path: "/v1/runs/{id}/events",
    summary: "Follow a run's events",
    params: { id },
    headers: { "last-event-id": WholeNumber(), ...FEATURES },
    replies: {
      200: { description: "Server-sent events", content: { mediaType: "text/event-stream", schema: RunEvent } },
      204: { description: "The run has finished, and has no later event" },
    },
  },
  getOutput: {
    method: "GET",
    path: "/v1/runs/{id}/output/{stream}",
    summary: "A stream's exact bytes",
    params: { id, stream: { ...StreamName, subject: "The stream's name" } },
    query: { offset: WholeNumber(), follow: Type.Boolean({ expected: "true or false" }) },
    replies: { 200: { description: "The bytes", content: bytes } },
  },
  getDiff: {
    method: "GET",
    path: "/v1/runs/{id}/diff",
    summary: "What a run changed",
    params: { id },
    headers: FEATURES,
    replies: { 200: { description: "Live while it runs, frozen after", content: json(Diff) } },
  },
  getFile: {
    method: "GET",
    path: "/v1/runs/{id}/files/{path*}",
    summary: "One file of a running run",
    params: {
      id,
      path: Type.String({
        description: "From the top of the worktree. It may contain slashes",
        subject: "The file's path",
        expected: "percent-encoded UTF-8",
      }),
    },
    replies: { 200: { description: "Its content now, with secrets masked", content: bytes } },
  },
  getArtifact: {
    method: "GET",
    path: "/v1/runs/{id}/artifacts/{name*}",
    summary: "One artifact",
    params: {
      id,
      name: Type.String({
        description: "It may contain slashes",
        subject: "The artifact's name",
        expected: "percent-encoded UTF-8",
      }),
    },
    replies: { 200: { description: "Its content", content: bytes } },
  },
  getMetrics: {
    method: "GET",
    path: "/metrics",
    summary: "Prometheus metrics",
    replies: { 200: { description: "The text format", content: { mediaType: "text/plain", schema: Type.String() } } },
  },
  getOpenApi: {
    method: "GET",
    path: "/openapi.json",
    summary: "This document",
    replies: { 200: { description: "OpenAPI 3.1", content: json(Type.Object({})) } },
  },
} as const satisfies Record<string, Route>;

export type OperationId = keyof typeof ROUTES;

export const ROUTE_ENTRIES = Object.entries(ROUTES) as [OperationId, Route][];

type ValuesOf<Id extends OperationId, Place extends string> =
  (typeof ROUTES)[Id] extends Record<Place, infer Schemas>
    ? { [Name in keyof Schemas]: Schemas[Name] extends TSchema ? Static<Schemas[Name]> : never }
    : Record<never, never>;

/** What a route's handler gets: the request, and its parameters after validation. */
export interface RouteInput<Id extends OperationId> {
  request: Request;
  params: ValuesOf<Id, "params">;
  query: Partial<ValuesOf<Id, "query">>;
  headers: Partial<ValuesOf<Id, "headers">>;
}

/** One handler for each route. `Context` is what the server or the Worker adds to every call. */
export type Handlers<Context, Ids extends OperationId = OperationId> = {
  [Id in Ids]: (input: RouteInput<Id>, context: Context) => Response | Promise<Response>;
};
