import {
  artifactHeaders,
  EVENT_STREAM_HEADERS,
  FILE_HEADERS,
  HEARTBEAT_FRAME,
  OUTPUT_STREAM_HEADERS,
} from "../../protocol/http.ts";
import { knowsQueued, withKnownState } from "../../protocol/queue.ts";
import type { Handlers } from "../../protocol/routes.ts";
import { followEvents, followOutput } from "../../runs/events/follow.ts";
import { findArtifact, findRun, readDiff, readFile } from "../../runs/results.ts";
import type { ServerContext } from "../context.ts";
import { streamedResponse } from "../streaming.ts";

export const resultHandlers = {
  async getEvents({ params, headers, request }, { registry }) {
    const entry = findRun(registry, params.id);
    const after = headers["last-event-id"] ?? 0;
    const events = (signal: AbortSignal): AsyncGenerator<string> =>
      followEvents(entry, { after, showsQueued: knowsQueued(headers), signal });
    // 204 is how server-sent events tell a client to stop reconnecting.
    if (!entry.active && after > 0 && (await events(request.signal).next()).done) {
      return new Response(null, { status: 204 });
    }
    async function* frames(signal: AbortSignal): AsyncGenerator<string> {
      // The headers are only sent with the first bytes, and a reader that resumes may wait long for an event.
      if (after > 0) yield HEARTBEAT_FRAME;
      yield* events(signal);
    }
    return streamedResponse(frames, request, EVENT_STREAM_HEADERS);
  },

  getOutput({ params, query: { offset = 0, follow = false }, request }, { registry }) {
    const entry = findRun(registry, params.id);
    const chunks = (signal: AbortSignal): AsyncIterable<Uint8Array> =>
      followOutput(entry, params.stream, { offset, follow, signal });
    return streamedResponse(chunks, request, OUTPUT_STREAM_HEADERS);
  },

  async getDiff({ params, headers }, { registry }) {
    return Response.json(withKnownState(await readDiff(findRun(registry, params.id)), knowsQueued(headers)));
  },

  async getFile({ params, request }, { registry }) {
    const content = await readFile(findRun(registry, params.id), params.path, request.signal);
    return new Response(content, { headers: FILE_HEADERS });
  },

  getArtifact({ params }, { registry }) {
    const artifact = findArtifact(findRun(registry, params.id), params.name);
    return new Response(Bun.file(artifact.path), { headers: artifactHeaders(artifact) });
  },
} satisfies Partial<Handlers<ServerContext>>;
