// Limits the size of a container's replies, so that a hostile run can't exhaust the Worker's
// memory.
import { TasukuError } from "../../../../runtime/protocol/errors.ts";
import type { Fetch } from "../../../../runtime/protocol/transport.ts";

/**
 * Lower than the client's own limits, because the objects of several runs may share 128 MB of
 * memory.
 */
const MAX_MESSAGE_BYTES = 8 * 1024 * 1024;
const NEWLINE = 0x0a;

export function badReply(what: string): TasukuError {
  return new TasukuError("invalid_reply", `The container's reply was refused: ${what}.`);
}

/**
 * Limits whatever is read into memory: a whole reply, or one event. Artifacts and files are exempt,
 * because they are streamed.
 */
export function boundedFetch(transport: Fetch): Fetch {
  return async (url, init) => {
    const response = await transport(url, init);
    const route = new URL(url).pathname.split("/")[4];
    if (!response.body || route === "artifacts" || (route === "files" && response.ok)) return response;
    let pending = 0;
    const limit = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        const eventEnd = route === "events" ? endOfLastEvent(chunk) : 0;
        pending = (eventEnd > 0 ? 0 : pending) + chunk.length - eventEnd;
        if (pending > MAX_MESSAGE_BYTES) throw badReply(`one message is larger than ${MAX_MESSAGE_BYTES} bytes`);
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(limit), response);
  };
}

/** A blank line that falls between two chunks is missed, which only counts two events as one. */
function endOfLastEvent(chunk: Uint8Array): number {
  for (let at = chunk.lastIndexOf(NEWLINE); at > 0; at = chunk.lastIndexOf(NEWLINE, at - 1)) {
    if (chunk[at - 1] === NEWLINE) return at + 1;
  }
  return 0;
}
