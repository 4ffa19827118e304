import { errorCode } from "../protocol/errors.ts";

/**
 * A streamed reply with backpressure: it reads `chunks` only as fast as the client does, and stops
 * when the client disconnects. Each chunk is copied before the next is read, so the source may
 * reuse its buffer.
 */
export function streamedResponse(
  chunks: (signal: AbortSignal) => AsyncIterable<string | Uint8Array>,
  request: Request,
  headers: Record<string, string>,
): Response {
  const gone = new AbortController();
  request.signal.addEventListener("abort", () => gone.abort());
  const source: Bun.DirectUnderlyingSource = {
    type: "direct",
    cancel: () => gone.abort(),
    async pull(controller) {
      await controller.flush();
      try {
        for await (const chunk of chunks(gone.signal)) {
          if (gone.signal.aborted) return;
          controller.write(chunk);
          await controller.flush(true);
        }
      } catch (error) {
        // ENOENT means that the run was deleted. Any rejection breaks the connection, which tells
        // the client that the body is incomplete. Bun prints the reason, so the expected case has
        // none.
        return Promise.reject(errorCode(error) === "ENOENT" ? undefined : error);
      }
      controller.end();
    },
  };
  // Node's declaration of the constructor hides Bun's, which takes a direct source.
  return new Response(new ReadableStream(source as never), { headers });
}
