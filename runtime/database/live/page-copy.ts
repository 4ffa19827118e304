// A byte-exact copy of a database that an app is using, which is cheap to bring up to date. The slow first copy is
// made while the app keeps writing. Once the app is locked out, only the pages that have changed since are written.

import {
  chmodSync,
  closeSync,
  existsSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { tryLink } from "../../files/link.ts";
import { writeAt } from "../../files/write-at.ts";
import { checkReading } from "../check.ts";
import { vacuumInto, withFile } from "../copy.ts";
import { closeRaw, copyRaw, openRaw } from "../descriptors.ts";
import { databaseError, databaseLocked } from "../errors.ts";
import { realDatabasePath, stampDatabase } from "../fingerprint.ts";
import { type Header, readHeader } from "../header.ts";
import { type RawView, type Reading, readDatabase } from "../read.ts";
import { withSidecars } from "../sidecars.ts";
import { selectNumber } from "../sql.ts";

/** A multiple of every page size. */
const CHUNK_BYTES = 1024 * 1024;

export interface PageCopy {
  /**
   * Makes the copies equal to the database as it is now, and tells whether they were not. `isLocked` says that
   * this process, or a helper of its own, holds the write lock.
   */
  refresh(isLocked?: boolean): boolean;
  /** Whether the database has changed since the last refresh. Leaves the copies as they are. */
  isStale(): boolean;
  /** Waits until the first copy is on the disk. */
  sync(): void;
}

/** The header of a database that may be open in this process. Undefined if the file is missing or empty. */
export function peekHeader(path: string): Header | undefined {
  if (!existsSync(path)) return undefined;
  const descriptor = openRaw(path);
  try {
    return readHeader(descriptor, path);
  } finally {
    closeRaw(descriptor);
  }
}

/** An earlier copy of the database to start from, which saves writing the pages that have stayed the same. */
export interface Seed {
  path: string;
  /**
   * True: the seed is never modified, and the first copy is a hard link to it until they differ.
   * False: the seed is moved into place.
   */
  isKept: boolean;
}

/** Makes one or more equal copies. A missing database gives empty ones. */
export function copyLiveDatabase(source: string, copies: [string, ...string[]], seed?: Seed): PageCopy {
  const [first] = copies;
  /**
   * The database's stamp at the last copy. Undefined if a later write might not change the stamp.
   */
  let copiedAt: string | undefined;
  let isLinked = false;
  const update = (isLocked: boolean): Update => {
    const real = realDatabasePath(source);
    if (isLinked) {
      const compared = updateCopies(real, copies, { isLocked, onlyCompares: true });
      if (!compared.changed) return compared;
      copyRaw(first, `${first}.own`);
      makeWritable(`${first}.own`, statSync(first).mode);
      renameSync(`${first}.own`, first);
      isLinked = false;
    }
    return updateCopies(real, copies, { isLocked });
  };
  const refresh = (isLocked = false): boolean => {
    const stamp = stampDatabase(source);
    if (stamp.text === copiedAt) return false;
    try {
      const { changed, isSettled } = update(isLocked);
      copiedAt = isSettled && stamp.unsettledMs === 0 ? stamp.text : undefined;
      return changed;
    } catch (error) {
      throw databaseError(error, source);
    }
  };
  try {
    const stats = statSync(source, { throwIfNoEntry: false });
    for (const copy of copies) {
      mkdirSync(dirname(copy), { recursive: true });
      for (const path of withSidecars(copy)) rmSync(path, { force: true });
      if (copy === first && seed?.isKept && tryLink(seed.path, copy)) {
        isLinked = true;
        continue;
      }
      if (copy !== first) copyRaw(first, copy);
      else if (seed && !seed.isKept) renameSync(seed.path, copy);
      // Taken without a lock, so it may be torn. The refresh below repairs that.
      else if (stats?.isFile()) copyRaw(source, copy);
      else writeFileSync(copy, "");
      makeWritable(copy, stats?.mode);
    }
  } catch (error) {
    throw databaseError(error, source);
  }
  refresh();
  const isStale = (): boolean =>
    stampDatabase(source).text !== copiedAt &&
    updateCopies(realDatabasePath(source), [first], { onlyCompares: true }).changed;
  return { refresh, isStale, sync: () => withFile(first, fsyncSync, "r") };
}

const makeWritable = (path: string, sourceMode = 0o644): void => chmodSync(path, (sourceMode & 0o666) | 0o600);

interface Update {
  changed: boolean;
  /** False if a transaction may be about to appear with no further write to any file. */
  isSettled: boolean;
}

/** `isLocked`: we hold the write lock. `onlyCompares`: only find out whether the first copy differs. */
export function updateCopies(
  source: string,
  copies: [string, ...string[]],
  { isLocked = false, onlyCompares = false },
): Update {
  const targets = { reference: copies[0], outputs: onlyCompares ? [] : copies };
  if (!existsSync(source)) return { changed: writeChangedPages(undefined, 0, 1, targets), isSettled: true };
  if (isLocked && !peekHeader(source)?.wal) {
    // Without a WAL, the write lock keeps SQLite's readers out too. The file alone is then the whole database.
    using files = new DisposableStack();
    const descriptor = files.adopt(openRaw(source), closeRaw);
    const changed = writeChangedPages({ path: source, descriptor }, fstatSync(descriptor).size, 1, targets);
    return { changed, isSettled: true };
  }
  // The reader is called again if the database changed under it, and may have written pages by then.
  let changed = false;
  const isSettled = readDatabase(source, (reading) => {
    checkReading(reading, source);
    if (!reading.raw && isLocked) throw databaseLocked(source);
    changed = copyReading(reading, targets) || changed;
    return reading.raw !== undefined && !reading.raw.wal?.pending;
  });
  return { changed, isSettled };
}

interface Targets {
  reference: string;
  outputs: string[];
}

function copyReading(reading: Reading, targets: Targets): boolean {
  const { db, raw } = reading;
  if (raw) {
    const pageSize = selectNumber(db, "PRAGMA page_size");
    return writeChangedPages(raw, selectNumber(db, "PRAGMA page_count") * pageSize, pageSize, targets);
  }
  // It is not certain which bytes the reader sees. The rows are still right, and a later refresh puts the pages right.
  const [first, ...others] = targets.outputs;
  if (first === undefined) return true;
  vacuumInto(reading, first);
  for (const copy of others) copyRaw(first, copy);
  return true;
}

/** Returns whether anything differed from the reference. */
function writeChangedPages(view: RawView | undefined, bytes: number, pageSize: number, targets: Targets): boolean {
  using files = new DisposableStack();
  const outputs = targets.outputs.map((copy) => files.adopt(openSync(copy, "r+"), closeSync));
  const first = files.adopt(openSync(targets.reference, "r"), closeSync);
  let changed = fstatSync(first).size !== bytes;
  const [wanted, present] = [Buffer.allocUnsafe(CHUNK_BYTES), Buffer.allocUnsafe(CHUNK_BYTES)];
  for (let position = 0; view && position < bytes; position += CHUNK_BYTES) {
    const chunk = wanted.subarray(0, Math.min(CHUNK_BYTES, bytes - position));
    readChunk(view, chunk, position, pageSize);
    if (chunk.equals(present.subarray(0, readSync(first, present, 0, chunk.length, position)))) continue;
    if (outputs.length === 0) return true;
    changed = true;
    for (const output of outputs) writeAt(output, chunk, position);
  }
  if (changed) for (const output of outputs) ftruncateSync(output, bytes);
  return changed;
}

export function readChunk({ path, descriptor, wal }: RawView, chunk: Buffer, position: number, pageSize: number): void {
  chunk.fill(0, readSync(descriptor, chunk, 0, chunk.length, position));
  if (!wal?.offsets.size) return;
  for (let start = 0; start < chunk.length; start += pageSize) {
    const offset = wal.offsets.get((position + start) / pageSize + 1);
    if (offset === undefined) continue;
    if (readSync(wal.descriptor, chunk, start, pageSize, offset) < pageSize) throw databaseLocked(path);
  }
}
