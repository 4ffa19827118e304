// The pages that a read transaction sees, read without SQLite.
import { readSync } from "node:fs";
import type { Connection } from "../connection.ts";
import { HEADER_BYTES, parseHeader } from "../header.ts";
import type { RawView, Reading } from "../read.ts";
import { selectNumber } from "../sql.ts";

/**
 * Thrown when the pages are not as expected, or too many differ. The caller then compares the whole
 * table in SQL, and SQLite reports any damage.
 */
export class Unproven extends Error {}

export interface PageFile extends RawView {
  pageSize: number;
  usableSize: number;
  pageCount: number;
}

export function openPages(
  { db, raw }: Pick<Reading, "raw"> & { db: Connection },
  schema = "main",
): PageFile | undefined {
  const header = Buffer.alloc(HEADER_BYTES);
  if (!raw || readSync(raw.descriptor, header, 0, HEADER_BYTES, 0) < HEADER_BYTES) return undefined;
  const { pageSize, usableSize } = parseHeader(header);
  if (pageSize !== selectNumber(db, `PRAGMA ${schema}.page_size`)) return undefined;
  return { ...raw, pageSize, usableSize, pageCount: selectNumber(db, `PRAGMA ${schema}.page_count`) };
}

/** Reads `count` pages, numbered from 1, into the start of `buffer`. */
export function readPages(file: PageFile, first: number, count: number, buffer: Buffer): void {
  const { descriptor, pageSize, wal } = file;
  if (first < 1 || first + count - 1 > file.pageCount) throw new Unproven();
  const length = readSync(descriptor, buffer, 0, count * pageSize, (first - 1) * pageSize);
  // Pages past the end of the file are in the log, or were never written.
  buffer.fill(0, length, count * pageSize);
  for (let at = 0; wal && at < count; at++) {
    const offset = wal.offsets.get(first + at);
    if (offset === undefined) continue;
    if (readSync(wal.descriptor, buffer, at * pageSize, pageSize, offset) < pageSize) throw new Unproven();
  }
}

export function readPage(file: PageFile, number: number, buffer: Buffer = Buffer.allocUnsafe(file.pageSize)): Buffer {
  readPages(file, number, 1, buffer);
  return buffer;
}
