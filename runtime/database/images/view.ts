// Lets SQLite read an image without a copy of the whole database, which would take longer than the
// rest of a checkpoint. The view is a hard link to the baseline, beside a write-ahead log that holds
// the image's own pages: https://sqlite.org/fileformat2.html#the_write_ahead_log
//
// A view must be opened read-only, or SQLite would move the log into the baseline. A process may have
// only one open at a time, because SQLite shares a log's index among all links to a file.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { tryLink } from "../../files/link.ts";
import { baselinePath } from "../baseline.ts";
import type { Connection } from "../connection.ts";
import { HEADER_BYTES, parseHeader } from "../header.ts";
import { attachImmutable, attachReadOnly } from "../open.ts";
import { type Reading, readDatabase, readImmutable } from "../read.ts";
import { FRAME_HEADER_BYTES, LOG_HEADER_BYTES } from "../wal.ts";
import { CHUNK_BYTES, type Image, type ImageStore, listChunks, openBaseline, writeImage } from "./image.ts";

/** The log is built in memory. An image with more changes than this is written out whole. */
const MAX_LOG_BYTES = 32 * 1024 * 1024;
/** Says that the checksums read the content as little-endian words. */
const LOG_MAGIC = 0x377f0682;
const LOG_VERSION = 3007000;

export interface ImageView {
  read<T>(reader: (reading: Reading) => T): T;
  attach(db: Connection, schema: string): void;
}

/** `folder` is empty, and the caller removes it. The image's chunks are checked, but the baseline may not be. */
export function viewImage(store: ImageStore, image: Image, folder: string): ImageView {
  const path = join(folder, "view");
  if (image.baseline !== null) {
    const baseline = baselinePath(store.baselines, image.baseline);
    if (image.root === null) return viewFile(baseline);
    const log = buildLog(store, image.baseline, image.root);
    if (log && tryLink(baseline, path)) {
      writeFileSync(`${path}-wal`, log, { mode: 0o600 });
      writeFileSync(`${path}-shm`, "", { mode: 0o600 });
      return { read: (reader) => readDatabase(path, reader), attach: (db, name) => attachReadOnly(db, path, name) };
    }
  }
  writeImage(store, image, path);
  return viewFile(path);
}

function viewFile(path: string): ImageView {
  return { read: (reader) => readImmutable(path, reader), attach: (db, name) => attachImmutable(db, path, name) };
}

/** Undefined if a log can't express the image, or would be too large. */
function buildLog(store: ImageStore, baseline: string, root: string): Buffer | undefined {
  using base = openBaseline(store, baseline);
  const { bytes, digests } = listChunks(store, root);
  if (Math.min(base.bytes, bytes) < HEADER_BYTES) return undefined;
  const readRange = (start: number, length: number): Buffer => {
    const first = start - (start % CHUNK_BYTES);
    const range = Buffer.alloc(Math.max(length, CHUNK_BYTES));
    base.read(range, first);
    for (let offset = 0; offset < range.length; offset += CHUNK_BYTES) {
      const digest = digests.get(first + offset);
      if (digest) store.chunks.get(digest).copy(range, offset);
    }
    return range.subarray(start - first, start - first + length);
  };
  const { pageSize } = parseHeader(base.read(Buffer.alloc(HEADER_BYTES), 0));
  if (pageSize !== parseHeader(readRange(0, HEADER_BYTES)).pageSize) return undefined;

  // The first page is always there, so that the log has a commit to give the database's size.
  const pages = new Set([1]);
  for (const start of digests.keys()) {
    const end = Math.min(start + CHUNK_BYTES, bytes);
    for (let position = start; position < end; position += pageSize) pages.add(Math.floor(position / pageSize) + 1);
  }
  if (pages.size * pageSize > MAX_LOG_BYTES) return undefined;
  return encodeLog([...pages], pageSize, bytes / pageSize, (page) => readRange((page - 1) * pageSize, pageSize));
}

/** One transaction that writes `pages`, and leaves the database with `pageCount` pages. The salts are zero. */
function encodeLog(pages: number[], pageSize: number, pageCount: number, read: (page: number) => Buffer): Buffer {
  const frameBytes = FRAME_HEADER_BYTES + pageSize;
  const log = Buffer.alloc(LOG_HEADER_BYTES + pages.length * frameBytes);
  const words = new Int32Array(log.buffer, log.byteOffset, log.length / 4);
  let [first, second] = [0, 0];
  const addToChecksum = (start: number, length: number): void => {
    for (let index = start / 4; index < (start + length) / 4; index += 2) {
      first = (first + (words[index] as number) + second) | 0;
      second = (second + (words[index + 1] as number) + first) | 0;
    }
  };
  const writeChecksum = (position: number): void => {
    log.writeInt32BE(first, position);
    log.writeInt32BE(second, position + 4);
  };

  log.writeUInt32BE(LOG_MAGIC, 0);
  log.writeUInt32BE(LOG_VERSION, 4);
  log.writeUInt32BE(pageSize, 8);
  addToChecksum(0, 24);
  writeChecksum(24);
  for (const [index, page] of pages.entries()) {
    const start = LOG_HEADER_BYTES + index * frameBytes;
    log.writeUInt32BE(page, start);
    if (index === pages.length - 1) log.writeUInt32BE(pageCount, start + 4);
    read(page).copy(log, start + FRAME_HEADER_BYTES);
    addToChecksum(start, 8);
    addToChecksum(start + FRAME_HEADER_BYTES, pageSize);
    writeChecksum(start + 16);
  }
  return log;
}
