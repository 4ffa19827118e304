import type { AnyElysia, Elysia } from "elysia";
import {
  artifactHeaders,
  EVENT_STREAM_HEADERS,
  eventFrame,
  HEARTBEAT_FRAME,
  parseCount,
  parseFlag,
  STREAM_HEADERS,
} from "../../protocol/http.ts";
import { StreamName } from "../../protocol/run.ts";
import { decode, invalid } from "../../protocol/validate.ts";
import { followEvents, followOutput } from "../../runs/events/follow.ts";
import type { Registry } from "../../runs/registry.ts";
import { findArtifact, findRun, readDiff } from "../../runs/results.ts";
import type { RunEntry } from "../../runs/storage/run-record.ts";
import { as, queryOf } from "../operation.ts";
import { streamedResponse } from "../streaming.ts";

export function addResultRoutes(app: Elysia, registry: Registry): AnyElysia {
  return app
    .get(
      "/v1/runs/:id/events",
      async ({ params, request }) => {
        const entry = findRun(registry, params.id);
        const after = parseCount("last-event-id", request.headers.get("last-event-id") || null) ?? 0;
        // 204 is how server-sent events tell a client to stop reconnecting.
        if (!entry.active && after > 0 && (await followEvents(entry, after, request.signal).next()).done) {
          return new Response(null, { status: 204 });
        }
        return streamedResponse((signal) => frames(entry, after, signal), request, EVENT_STREAM_HEADERS);
      },
      as("getEvents"),
    )
    .get(
      "/v1/runs/:id/output/:stream",
      ({ params, request }) => {
        const entry = findRun(registry, params.id);
        const stream = decode(StreamName, params.stream, "The stream's name");
        const offset = parseCount("offset", queryOf(request).get("offset")) ?? 0;
        const follow = parseFlag("follow", queryOf(request).get("follow"));
        const headers = { ...STREAM_HEADERS, "content-type": "application/octet-stream" };
        return streamedResponse((signal) => followOutput(entry, stream, { offset, follow, signal }), request, headers);
      },
      as("getOutput"),
    )
    .get(
      "/v1/runs/:id/diff",
      async ({ params }) => Response.json(await readDiff(findRun(registry, params.id))),
      as("getDiff"),
    )
    .get(
      "/v1/runs/:id/artifacts/*",
      ({ params }) => {
        const artifact = findArtifact(findRun(registry, params.id), decodeName(params["*"] ?? ""));
        return new Response(Bun.file(artifact.path), { headers: artifactHeaders(artifact) });
      },
      as("getArtifact"),
    );
}

/** Elysia decodes a named parameter, but not a wildcard. */
function decodeName(encoded: string): string {
  try {
    return decodeURIComponent(encoded);
  } catch {
    throw invalid("The artifact's name", [{ path: "/name", message: "must be percent-encoded UTF-8" }]);
  }
}

async function* frames(entry: RunEntry, after: number, signal: AbortSignal): AsyncGenerator<string> {
  // The reply's head goes out with its first bytes, and a reader that resumes may have a while to wait for an event.
  if (after > 0) yield HEARTBEAT_FRAME;
  for await (const item of followEvents(entry, after, signal)) {
    yield item === "silence" ? HEARTBEAT_FRAME : eventFrame(item.id, item.event);
  }
}
