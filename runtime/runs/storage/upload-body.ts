import { TasukuError } from "../../protocol/errors.ts";

/**
 * Yields an upload's chunks, making room on disk before each: the total length may be unknown, and
 * other writers use space too. Fails if no chunk arrives within `stallMs`.
 */
export async function* chunksWithRoom(
  body: AsyncIterable<Uint8Array>,
  makeRoom: (bytes: number) => Promise<void>,
  stallMs: number,
): AsyncGenerator<Uint8Array> {
  const chunks = body[Symbol.asyncIterator]();
  try {
    for (;;) {
      const { done, value } = await nextWithin(chunks, stallMs);
      if (done) return;
      await makeRoom(value.length);
      yield value;
    }
  } finally {
    // Not awaited: after a stall, it settles only when the connection ends.
    chunks.return?.().catch(() => undefined);
  }
}

function nextWithin(chunks: AsyncIterator<Uint8Array>, milliseconds: number): Promise<IteratorResult<Uint8Array>> {
  return new Promise((resolve, reject) => {
    const fail = (message: string): void => reject(new TasukuError("incomplete_body", message));
    const timer = setTimeout(fail, milliseconds, `Nothing of the body arrived for ${milliseconds / 1000} seconds.`);
    chunks
      .next()
      .then(resolve, () => fail("The connection ended before the whole body arrived."))
      .finally(() => clearTimeout(timer));
  });
}
