// Finds the pages that are identical in two files. Pages are read in batches ("runs"), on demand
// and at most once.
import { cellCount, INDEX_INTERIOR, INDEX_LEAF, maxLocalPayload, payloadOf, TABLE_LEAF } from "./btree.ts";
import { type PageFile, readPage, readPages } from "./file.ts";

/** Small enough for both runs to stay in the processor's cache. */
const RUN_BYTES = 128 * 1024;

const UNREAD = 0;
const DIFFERENT = 1;
const SAME = 2;
const SAME_WITH_OVERFLOW = 3;

export interface Twins {
  before: PageFile;
  after: PageFile;
  /** The number of cells, if the page is of this type and it and its overflow pages are the same in both; else -1. */
  sameCells(number: number, type: number): number;
}

/** Whether both files are known to hold the same bytes from `start` up to `end`. */
export type KnownSame = (start: number, end: number) => boolean;

export function compareFiles(before: PageFile, after: PageFile, isKnownSame?: KnownSame): Twins {
  const { pageSize, usableSize } = before;
  const last = Math.min(before.pageCount, after.pageCount);
  const runPages = RUN_BYTES / pageSize;
  const [old, now, page] = [Buffer.allocUnsafe(RUN_BYTES), Buffer.allocUnsafe(RUN_BYTES), Buffer.allocUnsafe(pageSize)];
  const states = new Uint8Array(last + 1);
  const cells = new Uint16Array(last + 1);
  // A page's first word holds a b-tree page's type, or an overflow page's successor.
  const firstWords = new Uint32Array(last + 1);

  const readRun = (first: number): void => {
    const count = Math.min(runPages, last - first + 1);
    readPages(before, first, count, old);
    const isKnown = isKnownSame?.((first - 1) * pageSize, (first - 1 + count) * pageSize);
    if (!isKnown) readPages(after, first, count, now);
    const allSame = isKnown || old.compare(now, 0, count * pageSize, 0, count * pageSize) === 0;
    for (let number = first, start = 0; number < first + count; number++, start += pageSize) {
      const end = start + pageSize;
      if (!allSame && old.compare(now, start, end, start, end) !== 0) states[number] = DIFFERENT;
      else {
        firstWords[number] = old.readUInt32BE(start);
        cells[number] = old.readUInt16BE(start + 3);
        states[number] = mayOverflow(old, start, usableSize) ? SAME_WITH_OVERFLOW : SAME;
      }
    }
  };

  const stateOf = (number: number): number => {
    if (number < 1 || number > last) return DIFFERENT;
    if (states[number] === UNREAD) readRun(number - ((number - 1) % runPages));
    return states[number] as number;
  };

  // An update of equal length may rewrite an overflow page and nothing else.
  const overflowIsSame = (number: number): boolean => {
    readPage(before, number, page);
    for (let index = 0; index < cellCount(page); index++) {
      const { firstOverflow, overflowPages } = payloadOf(page, index, usableSize);
      for (let next = firstOverflow, left = overflowPages; left > 0; left--, next = firstWords[next] as number) {
        if (stateOf(next) === DIFFERENT) return false;
      }
    }
    return true;
  };

  const sameCells = (number: number, type: number): number => {
    const state = stateOf(number);
    if (state === DIFFERENT || (firstWords[number] as number) >>> 24 !== type) return -1;
    return state === SAME || overflowIsSame(number) ? (cells[number] as number) : -1;
  };
  return { before, after, sameCells };
}

/**
 * This runs for every cell in the database, so it decodes only the first two bytes of each size.
 */
function mayOverflow(run: Buffer, start: number, usableSize: number): boolean {
  const type = run[start] as number;
  if (type !== TABLE_LEAF && type !== INDEX_LEAF && type !== INDEX_INTERIOR) return false;
  const most = maxLocalPayload(type, usableSize);
  const skip = type === INDEX_INTERIOR ? 4 : 0;
  const pointers = start + 8 + skip;
  const end = Math.min(pointers + 2 * run.readUInt16BE(start + 3), start + usableSize);
  for (let at = pointers; at < end; at += 2) {
    const cell = start + skip + (((run[at] as number) << 8) | (run[at + 1] as number));
    const high = run[cell] as number;
    const low = run[cell + 1] as number;
    if (high < 0x80 ? high > most : low >= 0x80 || (((high & 0x7f) << 7) | low) > most) return true;
  }
  return false;
}
