// Each route's entry in the OpenAPI document, from the same schemas that check requests and type replies.
import { type TSchema, Type } from "@sinclair/typebox";
import { Diff } from "./diff.ts";
import { RunEvent } from "./events.ts";
import { Health, Problem } from "./health.ts";
import { INSTANCE_HEADER, MAX_PAGE_SIZE } from "./http.ts";
import { RunId, RunRequest } from "./request.ts";
import { BlobReceipt, Run, RunList, StreamName } from "./run.ts";
import { Count, Sha256 } from "./schema.ts";

export const SCHEMAS = { RunRequest, Run, RunList, RunEvent, Diff, Health, BlobReceipt, Problem };

const named = (name: keyof typeof SCHEMAS): object => ({ $ref: `#/components/schemas/${name}` });
const content = (type: string, schema: object): object => ({ content: { [type]: { schema } } });
const json = (description: string, name: keyof typeof SCHEMAS): object => ({
  description,
  ...content("application/json", named(name)),
});
const BYTES = content("application/octet-stream", { type: "string", format: "binary" });

function parameter(place: "path" | "query" | "header", name: string, schema: TSchema, description?: string): object {
  return { name, in: place, required: place === "path", schema, description };
}

function operation(
  summary: string,
  parameters: object[],
  responses: Record<number, object>,
  more: object = {},
): object {
  const problem = {
    description: "A problem with a stable code",
    ...content("application/problem+json", named("Problem")),
  };
  return { summary, parameters, responses: { ...responses, default: problem }, ...more };
}

const id = parameter("path", "id", RunId);
const sha256 = parameter("path", "sha256", Sha256);
const wait = parameter(
  "query",
  "wait",
  Type.String({ pattern: "^(true|false|\\d+(\\.\\d+)?)$" }),
  "true, or the seconds to wait for the run to finish",
);

export const OPERATIONS = {
  getHealth: operation(
    "Health, room and what is enforced",
    [],
    { 200: json("Healthy", "Health"), 503: json("Draining", "Health") },
    { security: [{}, { bearer: [] }] },
  ),
  hasBlob: operation("Whether a blob is stored", [sha256], { 200: { description: "It is" } }),
  putBlob: operation(
    "Store a git bundle or a SQLite file",
    [sha256, parameter("header", "content-range", Type.String(), "bytes FIRST-LAST/TOTAL, for one part")],
    {
      200: json("Already present", "BlobReceipt"),
      201: json("Stored", "BlobReceipt"),
      202: json("More parts are needed", "BlobReceipt"),
    },
    { requestBody: { required: true, ...BYTES } },
  ),
  createRun: operation(
    "Start a run",
    [
      wait,
      parameter("header", INSTANCE_HEADER, Type.String(), "Refuse the run unless this is the server's instance_id"),
    ],
    { 200: json("Finished while waiting, or admitted earlier", "Run"), 202: json("Admitted", "Run") },
    { requestBody: { required: true, ...content("application/json", named("RunRequest")) } },
  ),
  listRuns: operation(
    "Runs, newest first",
    [
      parameter("query", "limit", Type.Integer({ minimum: 1, maximum: MAX_PAGE_SIZE })),
      parameter("query", "cursor", Type.String()),
    ],
    { 200: json("One page", "RunList") },
  ),
  getRun: operation("One run", [id, wait], { 200: json("The run", "Run") }),
  deleteRun: operation("Cancel and remove a run", [id], { 204: { description: "It is gone" } }),
  cancelRun: operation("Cancel a run", [id], { 200: json("The run, once it has stopped", "Run") }),
  getEvents: operation("Follow a run's events", [id, parameter("header", "last-event-id", Count)], {
    200: { description: "Server-sent events", ...content("text/event-stream", named("RunEvent")) },
    204: { description: "There is no event after that one, and never will be" },
  }),
  getOutput: operation(
    "A stream's exact bytes",
    [
      id,
      parameter("path", "stream", StreamName),
      parameter("query", "offset", Count),
      parameter("query", "follow", Type.Boolean()),
    ],
    { 200: { description: "The bytes", ...BYTES } },
  ),
  getDiff: operation("What a run changed", [id], { 200: json("Live while it runs, frozen after", "Diff") }),
  getArtifact: operation("One artifact", [id, parameter("path", "name", Type.String(), "It may hold slashes")], {
    200: { description: "Its content", ...BYTES },
  }),
  getMetrics: operation("Prometheus metrics", [], {
    200: { description: "The text format", ...content("text/plain", Type.String()) },
  }),
  getOpenApi: operation("This document", [], {
    200: { description: "OpenAPI 3.1", ...content("application/json", Type.Object({})) },
  }),
};

export type OperationId = keyof typeof OPERATIONS;
