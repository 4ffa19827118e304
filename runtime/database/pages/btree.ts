// B-tree pages, cells and records: https://sqlite.org/fileformat2.html#b_tree_pages
// A read past the end of a damaged page throws a RangeError.
import { type PageFile, readPage, Unproven } from "./file.ts";

export const INDEX_INTERIOR = 2;
export const TABLE_INTERIOR = 5;
export const INDEX_LEAF = 10;
export const TABLE_LEAF = 13;

const MAX_DEPTH = 20;
const MAX_KEYED_ROW_BYTES = 16 * 1024 * 1024;

export const cellCount = (page: Buffer): number => page.readUInt16BE(3);

function cellOffset(page: Buffer, index: number): number {
  const isLeaf = page[0] === TABLE_LEAF || page[0] === INDEX_LEAF;
  return page.readUInt16BE((isLeaf ? 8 : 12) + 2 * index);
}

/** A variable-length integer that is a size, and where it ends. */
function readSize(bytes: Buffer, start: number): [number, number] {
  for (let at = start, size = 0; at < start + 9; at++) {
    const byte = bytes.readUInt8(at);
    size = size * 128 + (byte & 0x7f);
    if (byte < 0x80) return [size, at + 1];
  }
  return [Number.NaN, start + 9];
}

export function rowidOf(leaf: Buffer, index: number): bigint {
  const [, start] = readSize(leaf, cellOffset(leaf, index));
  let rowid = 0n;
  for (let at = start; at < start + 8; at++) {
    const byte = leaf.readUInt8(at);
    rowid = (rowid << 7n) | BigInt(byte & 0x7f);
    if (byte < 0x80) return rowid;
  }
  return BigInt.asIntN(64, (rowid << 8n) | BigInt(leaf.readUInt8(start + 8)));
}

export interface Tree {
  /** Page numbers, in key order. The pages have not been read yet. */
  leaves: number[];
  interior: number[];
}

function childrenOf(interior: Buffer): number[] {
  const view = new DataView(interior.buffer, interior.byteOffset, interior.length);
  const children: number[] = [];
  for (let at = 12, end = at + 2 * cellCount(interior); at < end; at += 2) {
    children.push(view.getUint32(view.getUint16(at)));
  }
  children.push(view.getUint32(8));
  return children;
}

/**
 * The pages that are reachable from a root. A freed page keeps its bytes, so reachability is the
 * only way to tell that it is no longer in use.
 */
export function walkTree(file: PageFile, root: number, interiorType: number): Tree {
  const tree: Tree = { leaves: [], interior: [] };
  const page = Buffer.allocUnsafe(file.pageSize);
  let leafDepth: number | undefined;
  const visit = (number: number, depth: number): void => {
    if (depth > MAX_DEPTH || tree.leaves.length > file.pageCount) throw new Unproven();
    if (depth === leafDepth) {
      tree.leaves.push(number);
      return;
    }
    if (readPage(file, number, page)[0] !== interiorType) {
      // All leaves are at one depth.
      if (leafDepth !== undefined) throw new Unproven();
      leafDepth = depth;
      tree.leaves.push(number);
      return;
    }
    tree.interior.push(number);
    const children = childrenOf(page);
    if (depth + 1 === leafDepth) tree.leaves.push(...children);
    else for (const child of children) visit(child, depth + 1);
  };
  visit(root, 0);
  return tree;
}

/** The largest payload that fits on a page of this type without overflow. */
export function maxLocalPayload(type: number, usableSize: number): number {
  return type === TABLE_LEAF ? usableSize - 35 : Math.floor(((usableSize - 12) * 64) / 255) - 23;
}

export interface Payload {
  start: number;
  localBytes: number;
  firstOverflow: number;
  overflowPages: number;
}

export function payloadOf(page: Buffer, index: number, usableSize: number): Payload {
  const type = page.readUInt8(0);
  const [size, afterSize] = readSize(page, cellOffset(page, index) + (type === INDEX_INTERIOR ? 4 : 0));
  if (!(size < 2 ** 31)) throw new Unproven();
  const start = type === TABLE_LEAF ? readSize(page, afterSize)[1] : afterSize;
  const most = maxLocalPayload(type, usableSize);
  if (size <= most) return { start, localBytes: size, firstOverflow: 0, overflowPages: 0 };
  const least = Math.floor(((usableSize - 12) * 32) / 255) - 23;
  const filling = least + ((size - least) % (usableSize - 4));
  const localBytes = filling <= most ? filling : least;
  const overflowPages = Math.ceil((size - localBytes) / (usableSize - 4));
  return { start, localBytes, firstOverflow: page.readUInt32BE(start + localBytes), overflowPages };
}

export type Field = { type: "integer" | "real" | "text" | "blob"; value: bigint | number | Buffer };

/** The first `count` fields of a WITHOUT ROWID table's row, which are its primary key. */
export function keyFields(file: PageFile, page: Buffer, index: number, count: number): Field[] {
  const { start, localBytes, firstOverflow, overflowPages } = payloadOf(page, index, file.usableSize);
  let record = page.subarray(start, start + localBytes);
  let [next, left] = [firstOverflow, overflowPages];
  const upTo = (end: number): Buffer => {
    if (end > MAX_KEYED_ROW_BYTES) throw new Unproven();
    const parts = [record];
    for (let length = record.length; length < end; length += file.usableSize - 4) {
      if (left-- === 0) throw new Unproven();
      const overflow = readPage(file, next);
      next = overflow.readUInt32BE(0);
      parts.push(overflow.subarray(4, file.usableSize));
    }
    if (parts.length > 1) record = Buffer.concat(parts);
    return record;
  };
  let [body, at] = readSize(record, 0);
  upTo(body);
  return Array.from({ length: count }, () => {
    const [serialType, end] = readSize(record, at);
    at = end;
    const size = serialType >= 12 ? (serialType - 12) >> 1 : ([0, 1, 2, 3, 4, 6, 8, 8][serialType] ?? 0);
    body += size;
    return decodeField(serialType, upTo(body).subarray(body - size, body));
  });
}

function decodeField(serialType: number, bytes: Buffer): Field {
  if (serialType >= 12) return { type: serialType % 2 === 1 ? "text" : "blob", value: bytes };
  if (serialType === 8 || serialType === 9) return { type: "integer", value: BigInt(serialType - 8) };
  if (serialType === 7) return { type: "real", value: bytes.readDoubleBE(0) };
  if (serialType === 6) return { type: "integer", value: bytes.readBigInt64BE(0) };
  if (bytes.length === 0) throw new Unproven();
  return { type: "integer", value: BigInt(bytes.readIntBE(0, bytes.length)) };
}
