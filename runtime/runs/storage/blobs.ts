// Stores uploaded bundles and databases under their SHA-256. An upload comes whole or in parts, in
// any order, and becomes a blob only once its digest is verified. A blob's mtime records its last
// use, for retention.

import { closeSync, constants, existsSync, openSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { sha256OfFile } from "../../files/sha256.ts";
import { writeAt } from "../../files/write-at.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { type ContentRange, tooLarge } from "../../protocol/http.ts";
import { createKeyedQueue } from "../keyed-queue.ts";
import { chunksWithRoom } from "./upload-body.ts";
import type { Workspace } from "./workspace.ts";

export interface Upload {
  body: AsyncIterable<Uint8Array>;
  range: ContentRange | undefined;
  declaredBytes: number | undefined;
}

export interface UploadResult {
  outcome: "created" | "present" | "partial";
  bytes: number;
  received: number;
}

export interface BlobStore {
  path(sha256: string): string;
  /** The blob's size, if it exists. This counts as a use. */
  touch(sha256: string): number | undefined;
  put(sha256: string, upload: Upload): Promise<UploadResult>;
  dropUploadsIdleSince(time: number): void;
}

interface PartialUpload {
  total: number;
  /** The bytes received so far, as sorted ranges with gaps between them. */
  ranges: [start: number, end: number][];
  touchedAt: number;
}

const MAX_GAPS = 10_000;
/**
 * Parts are written one at a time, so without this timeout a stalled sender would block its own
 * retry.
 */
const STALL_MS = 30_000;

export function createBlobStore(
  workspace: Workspace,
  maxBytes: number,
  makeRoom: (bytes: number) => Promise<void>,
  stallMs = STALL_MS,
): BlobStore {
  const path = (sha256: string): string => join(workspace.blobs, sha256);
  const partPath = (sha256: string): string => join(workspace.uploads, sha256);
  const partials = new Map<string, PartialUpload>();
  const enqueue = createKeyedQueue();

  const touch = (sha256: string): number | undefined => {
    const stats = statSync(path(sha256), { throwIfNoEntry: false });
    if (stats) utimesSync(path(sha256), new Date(), new Date());
    return stats?.size;
  };
  const abandon = (sha256: string): void => {
    partials.delete(sha256);
    rmSync(partPath(sha256), { force: true });
  };
  const accept = (file: string, sha256: string, actual: string, bytes: number): UploadResult => {
    if (actual !== sha256)
      throw new TasukuError("digest_mismatch", `The content's SHA-256 is ${actual}, not ${sha256}.`);
    const outcome = existsSync(path(sha256)) ? "present" : "created";
    if (outcome === "created") renameSync(file, path(sha256));
    return { outcome, bytes, received: bytes };
  };

  const putWhole = async (sha256: string, { body }: Upload): Promise<UploadResult> => {
    const file = join(workspace.uploads, crypto.randomUUID());
    const hasher = new Bun.CryptoHasher("sha256");
    try {
      const bytes = await receive(body, file, { start: 0, end: maxBytes }, hasher);
      if (bytes > maxBytes) throw tooLarge("The blob", maxBytes);
      return accept(file, sha256, hasher.digest("hex"), bytes);
    } finally {
      rmSync(file, { force: true });
    }
  };

  const putPart = async (sha256: string, { body }: Upload, range: ContentRange): Promise<UploadResult> => {
    const { start, end, total } = range;
    const present = touch(sha256);
    if (present !== undefined) return { outcome: "present", bytes: present, received: present };
    if (partials.get(sha256)?.total !== total) {
      if (partials.has(sha256) && start > 0)
        throw new TasukuError("range_conflict", "Earlier parts gave another total size.");
      abandon(sha256);
    }
    const partial = partials.get(sha256) ?? { total, ranges: [], touchedAt: 0 };
    partials.set(sha256, Object.assign(partial, { touchedAt: Infinity }));
    try {
      if (partial.ranges.length >= MAX_GAPS) throw new TasukuError("range_conflict", "The parts leave too many gaps.");
      if ((await receive(body, partPath(sha256), range)) !== end - start) {
        throw new TasukuError(
          "invalid_range",
          `The body is not the ${end - start} bytes that Content-Range announces.`,
        );
      }
      partial.ranges = withRange(partial.ranges, start, end);
    } catch (error) {
      if (partial.ranges.length === 0 || toTasukuError(error).code === "disk_full") abandon(sha256);
      throw error;
    } finally {
      partial.touchedAt = Date.now();
    }
    const received = receivedBytes(partial);
    if (received < total) return { outcome: "partial", bytes: total, received };
    partials.delete(sha256);
    try {
      return accept(partPath(sha256), sha256, await sha256OfFile(partPath(sha256)), total);
    } finally {
      abandon(sha256);
    }
  };

  return {
    path,
    touch,
    async put(sha256, given) {
      const { range, declaredBytes = 0 } = given;
      if ((range?.total ?? declaredBytes) > maxBytes) throw tooLarge("The blob", maxBytes);
      const partial = partials.get(sha256);
      const arrived = range && partial?.total === range.total ? receivedBytes(partial) : 0;
      // Make room for all remaining bytes at once. Part by part, we might evict a lot for a blob
      // that won't fit anyway.
      if (touch(sha256) === undefined) await makeRoom((range?.total ?? declaredBytes) - arrived);
      const upload = { ...given, body: chunksWithRoom(given.body, makeRoom, stallMs) };
      // Parts are queued, so that none is written while the digest of the whole is being computed.
      return range ? enqueue(sha256, () => putPart(sha256, upload, range)) : putWhole(sha256, upload);
    },
    dropUploadsIdleSince(time) {
      for (const [sha256, { touchedAt }] of partials) if (touchedAt < time) abandon(sha256);
    },
  };
}

/**
 * Writes the body to the file between two offsets. Returns its length, or Infinity if it doesn't
 * fit there.
 */
async function receive(
  body: Upload["body"],
  file: string,
  { start, end }: { start: number; end: number },
  hasher?: Bun.CryptoHasher,
): Promise<number> {
  const descriptor = openSync(file, constants.O_WRONLY | constants.O_CREAT, 0o600);
  let position = start;
  try {
    for await (const chunk of body) {
      if (position + chunk.length > end) return Infinity;
      hasher?.update(chunk);
      writeAt(descriptor, chunk, position);
      position += chunk.length;
    }
    return position - start;
  } finally {
    closeSync(descriptor);
  }
}

function receivedBytes({ ranges }: PartialUpload): number {
  return ranges.reduce((sum, [from, to]) => sum + to - from, 0);
}

function withRange(ranges: PartialUpload["ranges"], start: number, end: number): PartialUpload["ranges"] {
  const touching = ranges.filter(([from, to]) => from <= end && to >= start);
  const joined: [number, number] = [
    Math.min(start, touching[0]?.[0] ?? start),
    Math.max(end, touching.at(-1)?.[1] ?? end),
  ];
  return [...ranges.filter(([, to]) => to < start), joined, ...ranges.filter(([from]) => from > end)];
}
