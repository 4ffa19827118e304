// Replaces known secret values with *** in text, JSON and streams. A stream may split a secret
// between chunks, so the masker holds back any bytes that could be the start of one.
import { MASK, spellingsOf } from "../protocol/spellings.ts";

const MASK_BYTES = Buffer.from(MASK);

export function secretSpellings(secrets: readonly string[]): Buffer[] {
  return spellingsOf(secrets).map((spelling) => Buffer.from(spelling));
}

export interface StreamMasker {
  /** Returns what is now safe to show. Holds back only bytes that may be the start of a secret. */
  push(chunk: Uint8Array): Buffer;
  flush(): Buffer;
  /** Whether a secret has been seen. */
  found(): boolean;
}

/** The result is the same wherever the chunks were cut. Secrets that overlap become one mask. */
export function createMasker(spellings: readonly Buffer[]): StreamMasker {
  let held = Buffer.alloc(0);
  /** How many bytes at the start of `held` belong to a mask that has already gone out. */
  let covered = 0;
  let found = false;

  const release = (data: Buffer, end: number): Buffer => {
    const pieces: Buffer[] = [];
    let position = covered;
    for (const [from, to] of findAll(data, spellings)) {
      if (from >= end) break;
      if (from >= position) pieces.push(data.subarray(position, from), MASK_BYTES);
      position = Math.max(position, to);
      found = true;
    }
    const rest = data.subarray(Math.min(position, end), end);
    covered = Math.max(0, position - end);
    held = Buffer.from(data.subarray(end));
    return pieces.length === 0 ? rest : Buffer.concat([...pieces, rest]);
  };

  return {
    push(chunk) {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      if (spellings.length === 0) return bytes;
      const data = held.length === 0 ? bytes : Buffer.concat([held, bytes]);
      return release(data, startOfPartialSecret(data, spellings));
    },
    flush: () => release(held, held.length),
    found: () => found,
  };
}

function findAll(data: Buffer, spellings: readonly Buffer[]): [number, number][] {
  const ranges: [number, number][] = [];
  for (const secret of spellings) {
    for (let at = data.indexOf(secret); at !== -1; at = data.indexOf(secret, at + 1)) {
      ranges.push([at, at + secret.length]);
    }
  }
  return ranges.sort((left, right) => left[0] - right[0]);
}

/**
 * Where a secret that is cut off by the end of `data` could start, or `data.length` if none could.
 */
export function startOfPartialSecret(data: Buffer, spellings: readonly Buffer[]): number {
  let earliest = data.length;
  for (const secret of spellings) {
    const first = secret.subarray(0, 1);
    let at = data.indexOf(first, Math.max(0, data.length - secret.length + 1));
    while (at !== -1 && at < earliest) {
      if (secret.compare(data, at, data.length, 0, data.length - at) === 0) earliest = at;
      at = data.indexOf(first, at + 1);
    }
  }
  return earliest;
}

export function maskText(text: string, spellings: readonly Buffer[]): string {
  if (spellings.length === 0) return text;
  const masker = createMasker(spellings);
  const masked = Buffer.concat([masker.push(Buffer.from(text)), masker.flush()]);
  return masker.found() ? masked.toString() : text;
}

/** Masks every string in a JSON value of unknown shape, including its keys. */
export function maskJson(value: unknown, spellings: readonly Buffer[]): unknown {
  if (typeof value === "string") return maskText(value, spellings);
  if (spellings.length === 0 || typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => maskJson(item, spellings));
  const entries = Object.entries(value).map(([key, item]) => [maskText(key, spellings), maskJson(item, spellings)]);
  return Object.fromEntries(entries);
}
