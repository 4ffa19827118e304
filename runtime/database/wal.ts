// Which pages of a read transaction come from the write-ahead log: https://sqlite.org/walformat.html
import type { Database } from "bun:sqlite";
import { readSync } from "node:fs";
import { selectNumber } from "./sql.ts";

export interface WalView {
  descriptor: number;
  /** For each page that is newer in the log than in the file, where its bytes start. */
  offsets: Map<number, number>;
  /**
   * Whether the WAL has frames after the last commit. If so, a transaction may become visible
   * without any further write to the WAL.
   */
  pending: boolean;
}

export const LOG_HEADER_BYTES = 32;
export const FRAME_HEADER_BYTES = 24;
/** The index starts with two copies of its header, and then the number of frames already checkpointed. */
const INDEX_HEADER_BYTES = 48;
const PIN_ATTEMPTS = 200;

export function beginRead(db: Database): void {
  db.run("BEGIN");
  selectNumber(db, "PRAGMA schema_version");
}

function readIndex(shm: number): Buffer {
  const bytes = Buffer.alloc(2 * INDEX_HEADER_BYTES + 4);
  readSync(shm, bytes, 0, bytes.length, 0);
  return bytes;
}

/**
 * Begins a read transaction and finds out which commit it sees, by reading the WAL index before and
 * after. Returns undefined if that can't be determined. The pages stay valid during the
 * transaction: no checkpoint passes that commit, and SQLite restarts the WAL only if all of it was
 * checkpointed, in which case we use none of it.
 */
export function beginWalRead(db: Database, wal: number, shm: number): WalView | undefined {
  for (let attempt = 1; ; attempt++) {
    const before = readIndex(shm);
    beginRead(db);
    const during = readIndex(shm);
    const header = before.subarray(0, INDEX_HEADER_BYTES);
    const steady = [before, during, readIndex(shm)].every((index) =>
      [0, INDEX_HEADER_BYTES].every((start) => header.equals(index.subarray(start, start + INDEX_HEADER_BYTES))),
    );
    if (steady) return readFrames(wal, during, selectNumber(db, "PRAGMA page_size"));
    if (attempt === PIN_ATTEMPTS) return undefined;
    db.run("COMMIT");
  }
}

function readFrames(descriptor: number, index: Buffer, pageSize: number): WalView | undefined {
  // The index is in the machine's byte order, and Bun runs on little-endian machines only.
  const lastFrame = index.readUInt32LE(16);
  const checkpointed = index.readUInt32LE(2 * INDEX_HEADER_BYTES);
  if (index[12] !== 1 || checkpointed > lastFrame) return undefined;
  const salt = index.subarray(32, 40);
  const header = Buffer.alloc(FRAME_HEADER_BYTES);
  const startOf = (frame: number): number => LOG_HEADER_BYTES + (frame - 1) * (FRAME_HEADER_BYTES + pageSize);
  const exists = (frame: number): boolean => readSync(descriptor, header, 0, header.length, startOf(frame)) === 24;
  const isCurrent = (frame: number): boolean => exists(frame) && salt.equals(header.subarray(8, 16));
  const offsets = new Map<number, number>();
  for (let frame = checkpointed + 1; frame <= lastFrame; frame++) {
    if (!isCurrent(frame)) return undefined;
    offsets.set(header.readUInt32BE(0), startOf(frame) + FRAME_HEADER_BYTES);
  }
  // An index with no commit yet does not know the salt of the frames being written.
  return { descriptor, offsets, pending: lastFrame === 0 ? exists(1) : isCurrent(lastFrame + 1) };
}

/** Where the last commit ends. SQLite changes the salt whenever it starts the log over. */
export interface LogEnd {
  lastFrame: number;
  salt: Buffer;
}

/** The caller holds the write lock. */
export function endOfLog(shm: number): LogEnd {
  const index = readIndex(shm);
  return { lastFrame: index.readUInt32LE(16), salt: index.subarray(32, 40) };
}

/**
 * Calls `take` with each page of the commit that follows `end`, and the page's position in the
 * file. Returns the database's new size.
 */
export function readNextCommit(wal: number, end: LogEnd, take: (page: Buffer, position: number) => void): number {
  const header = Buffer.alloc(LOG_HEADER_BYTES);
  readSync(wal, header, 0, header.length, 0);
  const pageSize = header.readUInt32BE(8);
  const skipped = end.salt.equals(header.subarray(16, 24)) ? end.lastFrame : 0;
  const frame = Buffer.alloc(FRAME_HEADER_BYTES + pageSize);
  for (let position = LOG_HEADER_BYTES + skipped * frame.length; ; position += frame.length) {
    if (readSync(wal, frame, 0, frame.length, position) < frame.length) throw new Error("its WAL is cut short");
    take(frame.subarray(FRAME_HEADER_BYTES), (frame.readUInt32BE(0) - 1) * pageSize);
    // Only a transaction's last frame gives the number of pages.
    const pageCount = frame.readUInt32BE(4);
    if (pageCount > 0) return pageCount * pageSize;
  }
}
