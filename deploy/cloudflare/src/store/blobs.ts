// Stores uploaded blobs in R2. Each part is a separate object until all have arrived. R2's
// multipart uploads don't fit: they need parts of equal size, and don't verify a digest of the
// whole.
import { errorCode, TasukuError } from "../../../../runtime/protocol/errors.ts";
import { type ContentRange, readBounded, tooLarge } from "../../../../runtime/protocol/http.ts";
import { deleteBelow, putChecked } from "./objects.ts";

interface Part extends ContentRange {
  key: string;
}

export interface UploadResult {
  status: 200 | 201 | 202;
  bytes: number;
  received: number;
}

const MAX_PARTS = 1000;
/** R2 needs the length in advance, so a body without Content-Length is buffered in memory. */
const MAX_UNANNOUNCED_BYTES = 16 * 1024 * 1024;

export const blobKey = (sha256: string): string => `blobs/${sha256}`;
const partsPrefix = (sha256: string): string => `uploads/${sha256}/`;

export async function deleteBlob(store: R2Bucket, sha256: string): Promise<void> {
  await store.delete(blobKey(sha256));
  await deleteBelow(store, partsPrefix(sha256));
}

export async function putBlob(
  store: R2Bucket,
  sha256: string,
  request: Request,
  range: ContentRange | undefined,
  maxBytes: number,
): Promise<UploadResult> {
  const declared = request.headers.get("content-length");
  if ((range?.total ?? Number(declared)) > maxBytes) throw tooLarge("The blob", maxBytes);
  const present = await presentBlob(store, sha256);
  if (present) return present;
  try {
    if (range) return await putPart(store, sha256, request, range);
    const whole = declared === null ? await readUnannounced(request, maxBytes) : undefined;
    const bytes = whole?.length ?? Number(declared);
    await putChecked(store, blobKey(sha256), whole ? [whole] : received(request), { bytes, sha256 });
    return { status: 201, bytes, received: bytes };
  } catch (error) {
    if (errorCode(error) === "wrong_length") {
      throw new TasukuError(range ? "invalid_range" : "incomplete_body", "The body's length is not as announced.");
    }
    // A concurrent upload of the same blob may have finished first, and deleted the parts.
    const finished = errorCode(error) !== "digest_mismatch" && (await presentBlob(store, sha256));
    if (finished) return finished;
    throw error;
  }
}

async function presentBlob(store: R2Bucket, sha256: string): Promise<UploadResult | undefined> {
  const blob = await store.head(blobKey(sha256));
  return blob ? { status: 200, bytes: blob.size, received: blob.size } : undefined;
}

async function* received({ body }: Request): AsyncGenerator<Uint8Array> {
  try {
    if (body) yield* body;
  } catch {
    throw new TasukuError("incomplete_body", "The connection ended before the whole body arrived.");
  }
}

async function readUnannounced(request: Request, maxBytes: number): Promise<Uint8Array> {
  const limit = Math.min(maxBytes, MAX_UNANNOUNCED_BYTES);
  const bytes = await readBounded(request, limit);
  if (!bytes) throw tooLarge("A blob without Content-Length or Content-Range", limit);
  return bytes;
}

async function listParts(store: R2Bucket, sha256: string): Promise<Part[]> {
  const parts: Part[] = [];
  for (let cursor: string | undefined, more = true; more; ) {
    const page = await store.list({ prefix: partsPrefix(sha256), ...(cursor && { cursor }) });
    for (const { key } of page.objects) {
      const [start = 0, end = 0, total = 0] = key.slice(partsPrefix(sha256).length).split("-").map(Number);
      parts.push({ key, start, end, total });
    }
    more = page.truncated;
    cursor = page.truncated ? page.cursor : undefined;
  }
  return parts.sort((left, right) => left.start - right.start);
}

async function putPart(store: R2Bucket, sha256: string, request: Request, range: ContentRange): Promise<UploadResult> {
  const { start, end, total } = range;
  const earlier = await listParts(store, sha256);
  if (earlier.some((part) => part.total !== total) || earlier.length >= MAX_PARTS) {
    const message = `Earlier parts gave another total size, or there are ${MAX_PARTS} already.`;
    if (start > 0) throw new TasukuError("range_conflict", message, { hint: "Start again from the first byte." });
    await deleteBelow(store, partsPrefix(sha256));
  }
  await putChecked(store, `${partsPrefix(sha256)}${start}-${end}-${total}`, received(request), { bytes: end - start });

  const pieces = withoutOverlap((await listParts(store, sha256)).filter((part) => part.total === total));
  const arrived = pieces.reduce((sum, { length }) => sum + length, 0);
  if (arrived < total) return (await presentBlob(store, sha256)) ?? { status: 202, bytes: total, received: arrived };
  await putChecked(store, blobKey(sha256), joined(store, pieces), { bytes: total, sha256 }).catch(async (error) => {
    if (errorCode(error) === "digest_mismatch") await deleteBelow(store, partsPrefix(sha256));
    throw error;
  });
  await deleteBelow(store, partsPrefix(sha256));
  return { status: 201, bytes: total, received: total };
}

interface Piece {
  key: string;
  offset: number;
  length: number;
}

function withoutOverlap(parts: Part[]): Piece[] {
  const pieces: Piece[] = [];
  let covered = 0;
  for (const { key, start, end } of parts) {
    const from = Math.max(start, covered);
    if (end > from) pieces.push({ key, offset: from - start, length: end - from });
    covered = Math.max(covered, end);
  }
  return pieces;
}

async function* joined(store: R2Bucket, pieces: Piece[]): AsyncGenerator<Uint8Array> {
  for (const { key, ...range } of pieces) {
    const part = await store.get(key, { range });
    if (!part) throw new TasukuError("range_conflict", "A part is gone.", { hint: "Start again from the first byte." });
    yield* part.body;
  }
}
