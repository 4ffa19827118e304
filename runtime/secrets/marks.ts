// Secrets are never stored, but after a server crash an interrupted run's artifacts must still be
// checked for them. So we store a mark for each: keyed hashes that can find the secret in a stream
// without containing it. The key comes from the server's token, so marks are useless without that.
import { createHmac } from "node:crypto";

export interface SecretMarks {
  /** Tells whether a key is the one that made the marks. */
  key_check: string;
  marks: { length: number; rolling: number; digest: string }[];
}

const hmac = (key: string, data: string | Uint8Array): string => createHmac("sha256", key).update(data).digest("hex");

export function markKey(token: string, runId: string): string {
  return hmac(token, `secret marks of ${runId}`);
}

export function isKeyOf({ key_check }: SecretMarks, key: string): boolean {
  return key_check === hmac(key, "");
}

/**
 * The multiplier comes from the key, so that the rolling hash says nothing about a secret either.
 */
function multiplier(key: string): number {
  return Number.parseInt(hmac(key, "multiplier").slice(0, 8), 16) | 1;
}

function rollingHash(bytes: Uint8Array, factor: number): number {
  return bytes.reduce((hash, byte) => Math.imul(hash + byte, factor), 0);
}

export function markSecrets(spellings: readonly Buffer[], key: string): SecretMarks {
  const factor = multiplier(key);
  const marks = spellings.map((bytes) => ({
    length: bytes.length,
    rolling: rollingHash(bytes, factor),
    digest: hmac(key, bytes),
  }));
  return { key_check: hmac(key, ""), marks };
}

/** Returns a function that takes a stream chunk by chunk, and reports each marked secret in it. */
export function createMarkFinder(
  { marks }: SecretMarks,
  key: string,
  onFound: (secret: Buffer) => void,
): (chunk: Uint8Array) => void {
  const factor = multiplier(key);
  const longest = Math.max(...marks.map(({ length }) => length));
  const sought = new Set(marks);
  let overlap = Buffer.alloc(0);
  return (chunk) => {
    const data = Buffer.concat([overlap, chunk]);
    overlap = data.subarray(-longest);
    for (const mark of sought) {
      const { length, rolling, digest } = mark;
      let leavingWeight = 1;
      for (let count = 0; count < length; count++) leavingWeight = Math.imul(leavingWeight, factor);
      let hash = 0;
      for (let end = 1; end <= data.length; end++) {
        const leaving = end > length ? Math.imul(data[end - length - 1] ?? 0, leavingWeight) : 0;
        hash = Math.imul(hash - leaving + (data[end - 1] ?? 0), factor);
        if (hash !== rolling || end < length || hmac(key, data.subarray(end - length, end)) !== digest) continue;
        onFound(Buffer.from(data.subarray(end - length, end)));
        sought.delete(mark);
        break;
      }
    }
  };
}
