import { readFileSync } from "node:fs";
import { readChunks } from "../../files/chunks.ts";

/** Most installed files are tiny, and a thread for each would cost more than reading it. */
const SMALL_FILE_BYTES = 256 * 1024;

/** Reads a file once, for the offsets of `text` in it and for any of the secrets. */
export async function findInFile(
  path: Buffer,
  bytes: number,
  text: string,
  secrets: readonly Buffer[],
): Promise<{ offsets: number[]; hasSecret: boolean }> {
  const overlap = Math.max(text.length, ...secrets.map(({ length }) => length));
  const offsets = new Set<number>();
  let carried = Buffer.alloc(0);
  let position = 0;
  for await (const chunk of bytes <= SMALL_FILE_BYTES ? [readFileSync(path)] : readChunks(path)) {
    const data = Buffer.concat([carried, chunk]);
    if (secrets.some((secret) => data.includes(secret))) return { offsets: [], hasSecret: true };
    for (let at = data.indexOf(text); at !== -1; at = data.indexOf(text, at + 1)) {
      offsets.add(position - carried.length + at);
    }
    position += chunk.length;
    carried = data.subarray(-overlap);
  }
  return { offsets: [...offsets], hasSecret: false };
}
