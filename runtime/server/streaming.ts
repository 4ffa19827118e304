import { errorCode } from "../protocol/errors.ts";

/**
 * A reply that asks `chunks` for more only as fast as the client reads, and stops it when the client leaves.
 * Each chunk is copied out before the next is asked for, so its buffer can be used again.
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
        // The run was deleted. Any rejection breaks the connection, as it must, and Bun prints one that has a reason.
        return Promise.reject(errorCode(error) === "ENOENT" ? undefined : error);
      }
      controller.end();
    },
  };
  // Node's declaration of the constructor hides Bun's, which takes a direct source.
  return new Response(new ReadableStream(source as never), { headers });
}
