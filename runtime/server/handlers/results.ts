import {
  artifactHeaders,
  EVENT_STREAM_HEADERS,
  eventFrame,
  HEARTBEAT_FRAME,
  OUTPUT_STREAM_HEADERS,
} from "../../protocol/http.ts";
import type { Handlers } from "../../protocol/routes.ts";
import { followEvents, followOutput } from "../../runs/events/follow.ts";
import { findArtifact, findRun, readDiff } from "../../runs/results.ts";
import type { RunEntry } from "../../runs/storage/run-record.ts";
import type { ServerContext } from "../context.ts";
import { streamedResponse } from "../streaming.ts";

export const resultHandlers = {
  async getEvents({ params, headers, request }, { registry }) {
    const entry = findRun(registry, params.id);
    const after = headers["last-event-id"] ?? 0;
    // 204 is how server-sent events tell a client to stop reconnecting.
    if (!entry.active && after > 0 && (await followEvents(entry, after, request.signal).next()).done) {
      return new Response(null, { status: 204 });
    }
    return streamedResponse((signal) => eventFrames(entry, after, signal), request, EVENT_STREAM_HEADERS);
  },

  getOutput({ params, query: { offset = 0, follow = false }, request }, { registry }) {
    const entry = findRun(registry, params.id);
    const chunks = (signal: AbortSignal): AsyncIterable<Uint8Array> =>
      followOutput(entry, params.stream, { offset, follow, signal });
    return streamedResponse(chunks, request, OUTPUT_STREAM_HEADERS);
  },

  getDiff: async ({ params }, { registry }) => Response.json(await readDiff(findRun(registry, params.id))),

  getArtifact({ params }, { registry }) {
    const artifact = findArtifact(findRun(registry, params.id), params.name);
    return new Response(Bun.file(artifact.path), { headers: artifactHeaders(artifact) });
  },
} satisfies Partial<Handlers<ServerContext>>;

async function* eventFrames(entry: RunEntry, after: number, signal: AbortSignal): AsyncGenerator<string> {
  // The headers are only sent with the first bytes, and a reader that resumes may wait long for an event.
  if (after > 0) yield HEARTBEAT_FRAME;
  for await (const item of followEvents(entry, after, signal)) {
    yield item === "silence" ? HEARTBEAT_FRAME : eventFrame(item.id, item.event);
  }
}
