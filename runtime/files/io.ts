import {
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { dirname } from "node:path";
import { errorCode } from "../protocol/errors.ts";

/** Readers see the old content or the new, never a part. `durable` also survives a power cut. */
export function writeFileAtomic(path: string, data: string | Uint8Array, { mode = 0o666, durable = false } = {}): void {
  const temporary = `${path}.${process.pid}.tmp`;
  try {
    const descriptor = openSync(temporary, "w", mode);
    try {
      writeFileSync(descriptor, data);
      if (durable) fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

/** The path itself if it exists, and otherwise the nearest above it that does. */
export function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

/** For `.catch()`: a missing file gives undefined, and any other error goes on. */
export function ignoreMissing(error: unknown): undefined {
  if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return undefined;
  throw error;
}

/** Reads a file through one buffer: each chunk is valid only until the next is asked for. */
export async function* readChunks(path: string): AsyncGenerator<Buffer> {
  await using file = await open(path);
  const buffer = Buffer.allocUnsafe(Math.min(1024 * 1024, (await file.stat()).size + 1));
  for (;;) {
    const { bytesRead } = await file.read(buffer, 0, buffer.length, null);
    if (bytesRead === 0) return;
    yield buffer.subarray(0, bytesRead);
  }
}

export async function sha256OfFile(path: string): Promise<string> {
  // For a small file, the trips to the thread pool cost more than the read.
  if (statSync(path).size <= 256 * 1024) return Bun.SHA256.hash(readFileSync(path), "hex");
  const hasher = new Bun.CryptoHasher("sha256");
  for await (const chunk of readChunks(path)) hasher.update(chunk);
  return hasher.digest("hex");
}
