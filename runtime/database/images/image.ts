// An image is the bytes of a database file at one moment, stored as its differences from a baseline.
//
// The file is cut into chunks of 4 KiB, and 256 chunks make a segment. Only chunks that differ from the
// baseline are stored. A segment's list of those is stored as a chunk too, and so is the root, which
// lists the segments. So images share all that they have in common, none depends on another, and the
// root's digest names an image and vouches for every byte of it.

import { closeSync, openSync, readSync, rmSync } from "node:fs";
import { writeAt } from "../../files/write-at.ts";
import { errorCode } from "../../protocol/errors.ts";
import { baselinePath } from "../baseline.ts";
import { closeRaw, openRaw } from "../descriptors.ts";
import type { KnownSame } from "../pages/twins.ts";
import { type ChunkStore, damagedImage, digestOf } from "./chunks.ts";

export const CHUNK_BYTES = 4096;
const SEGMENT_BYTES = 256 * CHUNK_BYTES;
/** In a segment's list: one byte for the chunk's place, and then its digest. */
const ENTRY_BYTES = 1 + 32;

export interface ImageStore {
  chunks: ChunkStore;
  /** The folder of baselines. An image can be read only while its baseline is there. */
  baselines: string;
}

export interface Image {
  /** A baseline's digest. Null if all of the file is in chunks. */
  baseline: string | null;
  /** The root's digest. Null if the file equals the baseline. */
  root: string | null;
}

interface Root {
  bytes: number;
  /** The digest of each segment's list, by the segment's number. Unchanged segments are left out. */
  segments: Record<number, string>;
}

export interface ByteSource {
  bytes: number;
  /** Fills `buffer`. The position is a multiple of every page size. */
  read(buffer: Buffer, position: number): void;
}

export const isSameImage = (one: Image, other: Image): boolean =>
  one.baseline === other.baseline && one.root === other.root;

interface OpenBaseline extends Disposable {
  bytes: number;
  /** Returns the part of `buffer` that was filled, which is short at the end of the file. */
  read(buffer: Buffer, position: number): Buffer;
}

export function openBaseline({ baselines }: ImageStore, digest: string | null): OpenBaseline {
  if (digest === null) return { bytes: 0, read: (buffer) => buffer.subarray(0, 0), [Symbol.dispose](): void {} };
  const path = baselinePath(baselines, digest);
  try {
    const descriptor = openRaw(path);
    return {
      bytes: Bun.file(path).size,
      read: (buffer, position) => buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, position)),
      [Symbol.dispose]: () => closeRaw(descriptor),
    };
  } catch (error) {
    throw errorCode(error) === "not_a_database" ? damagedImage(`its baseline ${path} is gone`, error) : error;
  }
}

const readRoot = ({ chunks }: ImageStore, digest: string): Root => JSON.parse(chunks.get(digest).toString());

/** The digest of each of a segment's chunks, by its position in the file. */
function readSegment({ chunks }: ImageStore, number: number, digest: string): [position: number, digest: string][] {
  const list = chunks.get(digest);
  return Array.from({ length: list.length / ENTRY_BYTES }, (_, index) => {
    const entry = list.subarray(index * ENTRY_BYTES, (index + 1) * ENTRY_BYTES);
    return [number * SEGMENT_BYTES + entry.readUInt8(0) * CHUNK_BYTES, entry.toString("hex", 1)];
  });
}

/** An image's size, and the digests of its own chunks by their positions. */
export function listChunks(store: ImageStore, root: string): { bytes: number; digests: Map<number, string> } {
  const { bytes, segments } = readRoot(store, root);
  const entries = Object.entries(segments).flatMap(([number, list]) => readSegment(store, Number(number), list));
  return { bytes, digests: new Map(entries) };
}

/** Tells where two images hold the same bytes, from their lists alone. Undefined if their baselines differ. */
export function sameRanges(store: ImageStore, one: Image, other: Image): KnownSame | undefined {
  if (one.baseline !== other.baseline) return undefined;
  const digestsOf = ({ root }: Image): Map<number, string> => (root ? listChunks(store, root).digests : new Map());
  const [ours, theirs] = [digestsOf(one), digestsOf(other)];
  return (start, end) => {
    for (let position = start - (start % CHUNK_BYTES); position < end; position += CHUNK_BYTES) {
      if (ours.get(position) !== theirs.get(position)) return false;
    }
    return true;
  };
}

/**
 * Compares `source` with the baseline, and hashes only the chunks that differ. The segments of
 * `earlier`, an image that is known to be whole, are not written again.
 */
export function storeImage(store: ImageStore, source: ByteSource, baseline: string | null, earlier?: Image): Image {
  using base = openBaseline(store, baseline);
  const known = earlier?.root ? readRoot(store, earlier.root).segments : {};
  const [ours, theirs] = [Buffer.allocUnsafe(SEGMENT_BYTES), Buffer.allocUnsafe(SEGMENT_BYTES)];
  return store.chunks.transaction(() => {
    const root: Root = { bytes: source.bytes, segments: {} };
    for (let number = 0; number * SEGMENT_BYTES < source.bytes; number++) {
      const position = number * SEGMENT_BYTES;
      const segment = ours.subarray(0, Math.min(SEGMENT_BYTES, source.bytes - position));
      source.read(segment, position);
      const original = base.read(theirs.subarray(0, segment.length), position);
      if (!segment.equals(original)) root.segments[number] = storeSegment(store, segment, original, known[number]);
    }
    const isBaseline = baseline !== null && source.bytes === base.bytes && Object.keys(root.segments).length === 0;
    return { baseline, root: isBaseline ? null : store.chunks.put(Buffer.from(JSON.stringify(root))) };
  });
}

function storeSegment({ chunks }: ImageStore, segment: Buffer, original: Buffer, known: string | undefined): string {
  const changed: Buffer[] = [];
  const entries: Uint8Array[] = [];
  for (let start = 0; start < segment.length; start += CHUNK_BYTES) {
    const end = Math.min(start + CHUNK_BYTES, segment.length);
    if (end <= original.length && segment.compare(original, start, end, start, end) === 0) continue;
    const chunk = segment.subarray(start, end);
    changed.push(chunk);
    entries.push(Uint8Array.of(start / CHUNK_BYTES), Buffer.from(digestOf(chunk), "hex"));
  }
  const list = Buffer.concat(entries);
  if (digestOf(list) === known) return known;
  for (const chunk of changed) chunks.put(chunk);
  return chunks.put(list);
}

/** Writes the image as a new file. Every byte is checked, the baseline's too, and a failure leaves no file. */
export function writeImage(store: ImageStore, image: Image, destination: string, mode = 0o600): void {
  using base = openBaseline(store, image.baseline);
  const { bytes, segments }: Root = image.root ? readRoot(store, image.root) : { bytes: base.bytes, segments: {} };
  const output = openSync(destination, "wx", mode);
  try {
    const hasher = new Bun.CryptoHasher("sha256");
    const buffer = Buffer.allocUnsafe(SEGMENT_BYTES);
    for (let number = 0; number * SEGMENT_BYTES < Math.max(bytes, base.bytes); number++) {
      const start = number * SEGMENT_BYTES;
      hasher.update(base.read(buffer, start));
      if (start >= bytes) continue;
      const list = segments[number];
      for (const [position, digest] of list ? readSegment(store, number, list) : []) {
        store.chunks.get(digest).copy(buffer, position - start);
      }
      writeAt(output, buffer.subarray(0, Math.min(SEGMENT_BYTES, bytes - start)), start);
    }
    if (image.baseline !== null && hasher.digest("hex") !== image.baseline) {
      throw damagedImage(`its baseline ${baselinePath(store.baselines, image.baseline)} does not match its digest`);
    }
  } catch (error) {
    rmSync(destination, { force: true });
    throw error;
  } finally {
    closeSync(output);
  }
}

/** Frees all that `images` don't use. Nothing may store an image meanwhile. */
export function keepOnlyImages(store: ImageStore, images: Image[]): void {
  const used = new Set<string>();
  const visited = new Set<string>();
  for (const root of new Set(images.flatMap(({ root }) => root ?? []))) {
    used.add(root);
    for (const [number, list] of Object.entries(readRoot(store, root).segments)) {
      if (visited.has(list)) continue;
      visited.add(list);
      used.add(list);
      for (const [, digest] of readSegment(store, Number(number), list)) used.add(digest);
    }
  }
  store.chunks.keepOnly(used);
}
