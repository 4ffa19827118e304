import { open } from "node:fs/promises";

/** Reads a file through one buffer: each chunk is valid only until the next is asked for. */
export async function* readChunks(path: string | Buffer): AsyncGenerator<Buffer> {
  await using file = await open(path);
  const buffer = Buffer.allocUnsafe(Math.min(1024 * 1024, (await file.stat()).size + 1));
  for (;;) {
    const { bytesRead } = await file.read(buffer, 0, buffer.length, null);
    if (bytesRead === 0) return;
    yield buffer.subarray(0, bytesRead);
  }
}
