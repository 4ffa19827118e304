// The bytes from which an image is made: what a read transaction sees, or a plain file.
import { fstatSync } from "node:fs";
import { vacuumInto } from "../copy.ts";
import { closeRaw, openRaw } from "../descriptors.ts";
import { readChunk } from "../live/page-copy.ts";
import type { RawView, Reading } from "../read.ts";
import { selectNumber } from "../sql.ts";
import { beginRead } from "../wal.ts";
import type { ByteSource } from "./image.ts";

type OpenSource = ByteSource & Disposable;

const bytesOf = (view: RawView, bytes: number, pageSize: number): ByteSource => ({
  bytes,
  read: (buffer, position) => readChunk(view, buffer, position, pageSize),
});

export function fileSource(path: string): OpenSource {
  const descriptor = openRaw(path);
  return {
    ...bytesOf({ path, descriptor }, fstatSync(descriptor).size, 1),
    [Symbol.dispose]: () => closeRaw(descriptor),
  };
}

/**
 * The pages that `reading` sees. If they can't be located, the database is vacuumed into the file
 * `spare` instead, and `reading` begins a new transaction.
 */
export function readingSource(reading: Reading, spare: string): OpenSource {
  const { db, raw } = reading;
  if (!raw) {
    vacuumInto(reading, spare);
    beginRead(db);
    return fileSource(spare);
  }
  const pageSize = selectNumber(db, "PRAGMA page_size");
  return { ...bytesOf(raw, selectNumber(db, "PRAGMA page_count") * pageSize, pageSize), [Symbol.dispose](): void {} };
}
