// Reads a run's events and output, waiting for more while the run is active. Each reader reads from
// disk at its own pace and in its turn, so none can delay the run, another reader or a request.
import { isUtf8 } from "node:buffer";
import { closeSync, openSync, readSync } from "node:fs";
import { errorCode } from "../../protocol/errors.ts";
import { HEARTBEAT_MS, type RunEvent } from "../../protocol/events.ts";
import type { StreamName } from "../../protocol/run.ts";
import type { RunEntry } from "../storage/run-record.ts";
import { nextChange, type StoredEvent } from "./event-log.ts";
import { nextTurn } from "./turns.ts";

const READ_BYTES = 64 * 1024;
/** Shared by all readers of events. Each copies or decodes what it has read before it waits again. */
const scratch = Buffer.allocUnsafe(2 * READ_BYTES);

/**
 * Opens the file for each read, so that a stalled reader doesn't keep a descriptor open or a
 * deleted file's space in use.
 */
function readAt(path: string, buffer: Buffer, position: number): Buffer {
  const descriptor = openSync(path, "r");
  try {
    return buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, position));
  } finally {
    closeSync(descriptor);
  }
}

/**
 * The events after the id `after`, ending with `end`. Yields "silence" after five seconds without
 * one, so that the caller can send a heartbeat.
 */
export async function* followEvents(
  entry: RunEntry,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<{ id: number; event: RunEvent } | "silence"> {
  const log = entry.events;
  let unfinishedLine = Buffer.alloc(0);
  let position = 0;
  let id = 0;
  let lastSentAt = Date.now();

  while (!signal.aborted) {
    await nextTurn();
    const chunk =
      position < log.bytesOnDisk
        ? readAt(log.path, scratch.subarray(0, READ_BYTES), position)
        : log.unwritten.subarray(position - log.bytesOnDisk);
    if (chunk.length === 0) {
      if (log.closed) {
        if (id + 1 > after) yield { id: id + 1, event: { type: "end", run: entry.run } };
        return;
      }
      await nextChange(log, signal, HEARTBEAT_MS - (Date.now() - lastSentAt));
      if (Date.now() - lastSentAt < HEARTBEAT_MS) continue;
      yield "silence";
      lastSentAt = Date.now();
      continue;
    }
    position += chunk.length;
    const data = Buffer.concat([unfinishedLine, chunk]);
    const end = data.lastIndexOf("\n") + 1;
    unfinishedLine = data.subarray(end);
    for (let start = 0, next = 0; start < end; start = next) {
      next = data.indexOf("\n", start) + 1;
      if (++id <= after) continue;
      const event: StoredEvent = JSON.parse(data.toString("utf8", start, next));
      if (event.type === "output") await nextTurn();
      yield { id, event: withContent(event, entry) };
      lastSentAt = Date.now();
    }
  }
}

function withContent(event: StoredEvent, { paths }: RunEntry): RunEvent {
  if (event.type !== "output") return event;
  const { stream, offset, length } = event;
  const bytes = readAt(paths[stream], scratch.subarray(0, length), offset);
  const exact = isUtf8(bytes) ? {} : { base64: bytes.toString("base64") };
  return { type: "output", stream, offset, text: bytes.toString(), ...exact };
}

/** The stream's bytes from `offset`. Each chunk is valid only until the next is asked for. */
export async function* followOutput(
  entry: RunEntry,
  stream: StreamName,
  { offset, follow, signal }: { offset: number; follow: boolean; signal: AbortSignal },
): AsyncGenerator<Buffer> {
  const buffer = Buffer.allocUnsafe(READ_BYTES);
  const read = (position: number): Buffer => {
    try {
      return readAt(entry.paths[stream], buffer, position);
    } catch (error) {
      // The file doesn't exist until the run first writes to the stream.
      if (errorCode(error) === "ENOENT" && !entry.removed) return buffer.subarray(0, 0);
      throw error;
    }
  };
  for (let position = offset; !signal.aborted; ) {
    await nextTurn();
    const chunk = read(position);
    position += chunk.length;
    if (chunk.length > 0) yield chunk;
    else if (follow && !entry.events.closed) await nextChange(entry.events, signal);
    else return;
  }
}
