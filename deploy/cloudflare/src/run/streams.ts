// Streams a run's events and output from its journal. Each reader has its own position, so a slow
// or disconnected one delays nobody.
import { HEARTBEAT_MS } from "../../../../runtime/protocol/events.ts";
import {
  EVENT_STREAM_HEADERS,
  eventFrame,
  HEARTBEAT_FRAME,
  OUTPUT_STREAM_HEADERS,
} from "../../../../runtime/protocol/http.ts";
import { isFinished, type StreamName } from "../../../../runtime/protocol/run.ts";
import type { Journal, LogName } from "./journal.ts";

export function eventsReply(journal: Journal, after: number, showsQueued: boolean): Response {
  const nothingLeft = isFinished(journal.record.run.state) && after >= journal.end("events");
  if (nothingLeft) return new Response(null, { status: 204 });
  // The first event is `queued` or `preparing`, and no later one is `queued`.
  const replacesFirst = after === 0 && !showsQueued;
  const opening = HEARTBEAT_FRAME + (replacesFirst ? eventFrame(1, { type: "state", state: "preparing" }) : "");
  return new Response(logStream(journal, "events", replacesFirst ? 1 : after, true, opening), {
    headers: EVENT_STREAM_HEADERS,
  });
}

export function outputReply(journal: Journal, stream: StreamName, offset: number, follow: boolean): Response {
  return new Response(logStream(journal, stream, offset, follow), { headers: OUTPUT_STREAM_HEADERS });
}

function logStream(
  journal: Journal,
  log: LogName,
  after: number,
  follow: boolean,
  opening = "",
): ReadableStream<Uint8Array> {
  const last = follow ? Infinity : journal.end(log);
  const heartbeat = (): Uint8Array => new TextEncoder().encode(HEARTBEAT_FRAME);
  let mark = after;
  let part = Number.MAX_SAFE_INTEGER;
  let cancelled = false;
  return new ReadableStream({
    start(controller) {
      if (opening) controller.enqueue(new TextEncoder().encode(opening));
    },
    cancel() {
      cancelled = true;
    },
    async pull(controller) {
      for (let quietUntil = Date.now() + HEARTBEAT_MS; !cancelled; ) {
        if (journal.removed || mark >= last) return controller.close();
        const pieces = journal.read(log, mark, part).map((chunk) => {
          const bytes = new Uint8Array(chunk.bytes);
          // An offset may fall inside a piece of output.
          const piece = log === "events" ? bytes : bytes.subarray(mark - chunk.mark);
          ({ mark, part } = chunk);
          return piece;
        });
        if (pieces.length > 0) return controller.enqueue(Buffer.concat(pieces));
        if (isFinished(journal.record.run.state)) return controller.close();
        if (await journal.changes(Math.max(0, quietUntil - Date.now()))) continue;
        if (log === "events" && !cancelled) return controller.enqueue(heartbeat());
        quietUntil = Date.now() + HEARTBEAT_MS;
      }
    },
  });
}
