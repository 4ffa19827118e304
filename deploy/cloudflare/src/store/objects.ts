import { createHash } from "node:crypto";
import { TasukuError } from "../../../../runtime/protocol/errors.ts";

export interface Expected {
  bytes: number;
  sha256?: string;
}

/**
 * Streams `body` into R2. The last chunk is held back until the length and digest are verified, so
 * a wrong object is never stored. Throws `wrong_length` or `digest_mismatch`.
 */
export async function putChecked(
  store: R2Bucket,
  key: string,
  body: AsyncIterable<Uint8Array> | Uint8Array[],
  expected: Expected,
): Promise<void> {
  const { readable, writable } = new FixedLengthStream(expected.bytes);
  const writer = writable.getWriter();
  let stored: Promise<unknown> | undefined;
  const upload = (): Promise<unknown> => {
    stored ??= store.put(key, readable, expected.sha256 ? { sha256: expected.sha256 } : {});
    return stored;
  };
  // If R2 fails, nothing reads the stream any more, and a write would wait for ever.
  const failed = new AbortController();
  try {
    for await (const chunk of checked(body, expected)) {
      if (!stored) upload().catch((error: unknown) => failed.abort(error));
      await untilAborted(writer.write(chunk), failed.signal);
    }
    await Promise.all([upload(), writer.close()]);
  } catch (error) {
    writer.abort(error).catch(() => {});
    await stored?.catch(() => {});
    throw error;
  }
}

function untilAborted(pending: Promise<void>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    pending.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

async function* checked(
  body: AsyncIterable<Uint8Array> | Uint8Array[],
  { bytes, sha256 }: Expected,
): AsyncGenerator<Uint8Array> {
  const hash = createHash("sha256");
  let length = 0;
  let held: Uint8Array | undefined;
  for await (const chunk of body) {
    if (chunk.length === 0) continue;
    length += chunk.length;
    if (length > bytes) break;
    if (sha256) hash.update(chunk);
    if (held) yield held;
    held = chunk;
  }
  if (length !== bytes) {
    throw new TasukuError("wrong_length", `The content is not the ${bytes} bytes that were announced.`);
  }
  const actual = hash.digest("hex");
  if (sha256 && actual !== sha256) {
    throw new TasukuError("digest_mismatch", `The content's SHA-256 is ${actual}, not ${sha256}.`);
  }
  if (held) yield held;
}

export async function deleteBelow(store: R2Bucket, prefix: string): Promise<void> {
  for (;;) {
    const { objects, truncated } = await store.list({ prefix });
    if (objects.length > 0) await store.delete(objects.map(({ key }) => key));
    if (!truncated) return;
  }
}
