// The first 100 bytes of a database file: https://sqlite.org/fileformat2.html#the_database_header
import { lstatSync, readSync } from "node:fs";
import { closeRaw, openRaw } from "./descriptors.ts";
import { notADatabase } from "./errors.ts";

export interface Header {
  pageSize: number;
  /** The bytes of each page that hold content; an extension may reserve the rest. */
  usableSize: number;
  wal: boolean;
}

export const HEADER_BYTES = 100;
export const WAL_FLAG = { offset: 18, bytes: Uint8Array.of(2, 2) };

export function parseHeader(bytes: Buffer): Header {
  const stored = bytes.readUInt16BE(16);
  const pageSize = stored === 1 ? 65536 : stored;
  return { pageSize, usableSize: pageSize - bytes.readUInt8(20), wal: bytes[WAL_FLAG.offset + 1] === 2 };
}

const startsLikeDatabase = (bytes: Buffer): boolean => bytes.toString("latin1", 0, 16) === "SQLite format 3\0";

/** Whether `path` is a regular file, not a link, with SQLite's header. */
export function hasSqliteHeader(path: string): boolean {
  try {
    const stats = lstatSync(path);
    if (!stats.isFile() || stats.size < HEADER_BYTES) return false;
    using open = new DisposableStack();
    const bytes = Buffer.alloc(HEADER_BYTES);
    readSync(open.adopt(openRaw(path), closeRaw), bytes, 0, HEADER_BYTES, 0);
    return startsLikeDatabase(bytes);
  } catch {
    return false;
  }
}

/** Undefined for a file of no bytes, which is an empty database. */
export function readHeader(descriptor: number, path: string): Header | undefined {
  const bytes = Buffer.alloc(HEADER_BYTES);
  const length = readSync(descriptor, bytes, 0, HEADER_BYTES, 0);
  if (length === 0) return undefined;
  if (length < HEADER_BYTES || !startsLikeDatabase(bytes)) {
    throw notADatabase(path, "it does not start with SQLite's header");
  }
  return parseHeader(bytes);
}
