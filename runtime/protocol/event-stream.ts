// The client's reader of server-sent events. When the connection breaks or goes silent, it
// reconnects with Last-Event-ID.
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { TasukuError } from "./errors.ts";
import { HEARTBEAT_MS, RunEvent } from "./events.ts";
import { backOff, type RetryPolicy } from "./retry.ts";
import { checkReply, connectionError, parseJson, type Send } from "./transport.ts";

export type NumberedEvent = RunEvent & { id: number };

export interface EventOptions {
  /** The id of the last event already seen. */
  after?: number | undefined;
  signal?: AbortSignal | undefined;
  /**
   * How long without data before the connection counts as lost. The server sends a heartbeat every
   * five seconds.
   */
  idleTimeoutMs?: number | undefined;
}

const KNOWN_TYPES = new Set(["state", "output", "truncated", "agent", "check", "egress", "end"]);
const MAX_EVENT_CHARACTERS = 32 * 1024 * 1024;

/** Yields every event up to `end`, once and in order, reconnecting as needed. */
export async function* followEvents(
  send: Send,
  path: string,
  retry: RetryPolicy,
  options: EventOptions,
): AsyncGenerator<NumberedEvent> {
  let lastId = options.after ?? 0;
  let failures = 0;
  for (;;) {
    try {
      for await (const message of connect(send, path, lastId, options)) {
        if (message === "finished") return;
        if (message === "alive") {
          failures = 0;
          continue;
        }
        const id = Number(message.id);
        if (id <= lastId) continue;
        if (id !== lastId + 1) throw new TasukuError("invalid_reply", `The event after number ${lastId} is missing.`);
        lastId = id;
        failures = 0;
        // A later release may add event types, which this one skips.
        if (!KNOWN_TYPES.has(message.event ?? "")) continue;
        const event = checkReply(RunEvent, parseJson(message.data));
        yield { ...event, id };
        if (event.type === "end") return;
      }
      throw new TasukuError("unreachable", "The event stream closed before the run's end.");
    } catch (error) {
      await backOff(error, ++failures, retry, options.signal);
    }
  }
}

async function* connect(
  send: Send,
  path: string,
  lastId: number,
  { signal, idleTimeoutMs = 6 * HEARTBEAT_MS }: EventOptions,
): AsyncGenerator<EventSourceMessage | "alive" | "finished"> {
  const connection = new AbortController();
  // Only time spent waiting for the server counts as silence, not time that the consumer takes.
  const withIdleTimeout = async <T>(pending: Promise<T>): Promise<T> => {
    const timer = setTimeout(() => connection.abort(new Error("it went silent")), idleTimeoutMs);
    try {
      return await pending;
    } catch (error) {
      throw connectionError(error);
    } finally {
      clearTimeout(timer);
    }
  };
  try {
    const headers = { accept: "text/event-stream", ...(lastId > 0 ? { "last-event-id": String(lastId) } : {}) };
    const either = signal ? AbortSignal.any([signal, connection.signal]) : connection.signal;
    const response = await withIdleTimeout(send(path, { headers, signal: either }));
    if (response.status === 204 || !response.body) return yield "finished";

    const received: (EventSourceMessage | "alive")[] = [];
    const parser = createParser({
      maxBufferSize: MAX_EVENT_CHARACTERS,
      onEvent: (message) => received.push(message),
      // Only a later heartbeat resets the retry count. A broken server could send the first one and
      // close, again and again.
      onComment: () => Date.now() - opened > HEARTBEAT_MS / 2 && received.push("alive"),
      onError: ({ message }) => {
        throw new TasukuError("invalid_reply", `The event stream is not valid: ${message.slice(0, 200)}`);
      },
    });
    const opened = Date.now();
    const decoder = new TextDecoder();
    const reader = response.body.getReader();
    for (;;) {
      const { done, value } = await withIdleTimeout(reader.read());
      if (done) return;
      parser.feed(decoder.decode(value, { stream: true }));
      yield* received.splice(0);
    }
  } finally {
    connection.abort();
  }
}
