// Reads a run's events and output, waiting for more while the run is active. Each reader reads from
// disk at its own pace and in its turn, so none can delay the run, another reader or a request.
import { isUtf8 } from "node:buffer";
import { closeSync, openSync, readSync } from "node:fs";
import { errorCode } from "../../protocol/errors.ts";
import { HEARTBEAT_MS } from "../../protocol/events.ts";
import { eventFrame, HEARTBEAT_FRAME } from "../../protocol/http.ts";
import { withKnownState } from "../../protocol/queue.ts";
import type { StreamName } from "../../protocol/run.ts";
import type { RunEntry } from "../storage/run-record.ts";
import { nextChange, type StoredEvent } from "./event-log.ts";
import { nextTurn, othersAreWaiting } from "./turns.ts";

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
 * The frames of the events after the id `after`, ending with `end`, and a heartbeat after five
 * seconds without one.
 */
export async function* followEvents(
  entry: RunEntry,
  { after, showsQueued, signal }: { after: number; showsQueued: boolean; signal: AbortSignal },
): AsyncGenerator<string> {
  const log = entry.events;
  let unfinishedLine = Buffer.alloc(0);
  let position = 0;
  let id = 0;
  let lastSentAt = Date.now();

  while (!signal.aborted) {
    await nextTurn(log);
    const chunk =
      position < log.bytesOnDisk
        ? readAt(log.path, scratch.subarray(0, READ_BYTES), position)
        : log.unwritten.subarray(position - log.bytesOnDisk);
    if (chunk.length === 0) {
      if (log.closed) {
        if (id + 1 > after) yield eventFrame(id + 1, { type: "end", run: entry.run });
        return;
      }
      await nextChange(log, signal, HEARTBEAT_MS - (Date.now() - lastSentAt));
      if (Date.now() - lastSentAt < HEARTBEAT_MS) continue;
      yield HEARTBEAT_FRAME;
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
      if (event.type === "output") {
        await nextTurn(log);
        yield outputFrame(entry, id, event);
      } else yield eventFrame(id, event.type === "state" ? withKnownState(event, showsQueued) : event);
      lastSentAt = Date.now();
    }
  }
}

/** Readers that start together, or keep up with a run, need the same frames, so each is made once. */
const recentFrames = new Map<string, string>();
const MAX_RECENT_FRAMES = 8;

function outputFrame(
  { paths }: RunEntry,
  id: number,
  { stream, offset, length }: StoredEvent & { type: "output" },
): string {
  const key = `${paths.folder} ${id}`;
  const known = recentFrames.get(key);
  if (known) return known;
  const bytes = readAt(paths[stream], scratch.subarray(0, length), offset);
  const exact = isUtf8(bytes) ? {} : { base64: bytes.toString("base64") };
  const frame = eventFrame(id, { type: "output", stream, offset, text: bytes.toString(), ...exact });
  // Keeping frames for a lone reader would only delay their collection.
  if (othersAreWaiting()) recentFrames.set(key, frame);
  for (const oldest of [...recentFrames.keys()].slice(0, -MAX_RECENT_FRAMES)) recentFrames.delete(oldest);
  return frame;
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
    await nextTurn(entry.events);
    const chunk = read(position);
    position += chunk.length;
    if (chunk.length > 0) yield chunk;
    else if (follow && !entry.events.closed) await nextChange(entry.events, signal);
    else return;
  }
}
