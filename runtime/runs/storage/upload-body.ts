import { TasukuError } from "../../protocol/errors.ts";

/** An upload's chunks, each once there is room for it: its length may be unknown, and others are writing too. */
export async function* paced(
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
