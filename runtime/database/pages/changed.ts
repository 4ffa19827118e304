// Finds the pages of a table that differ between two files, called each side's "own" pages. A page
// that is reachable in both b-trees and has the same bytes, overflow pages included, holds the same
// rows on both sides and can be skipped.
import type { Table } from "../schema.ts";
import { cellCount, INDEX_INTERIOR, INDEX_LEAF, TABLE_INTERIOR, TABLE_LEAF, walkTree } from "./btree.ts";
import { type PageFile, readPage, Unproven } from "./file.ts";
import type { Twins } from "./twins.ts";

export interface OwnPage {
  number: number;
  type: number;
  /** Whether it comes right after the previous own page in its tree. */
  follows: boolean;
}

export interface ChangedPages {
  before: OwnPage[];
  after: OwnPage[];
  sharedRows: number;
}

/** Past this share of a table, or this many pages, one pass over all of it is quicker and needs less memory. */
const WORTHWHILE = { always: 256, share: 0.4, atMost: 100_000 };

const IN_BEFORE = 1;
const IN_AFTER = 2;
const SHARED = 4;

/**
 * Whether identical stored records mean identical rows: true if both sides have the same columns,
 * apart from any added at the end.
 */
function readAlike(before: Table, after: Table): boolean {
  if (before.sql === after.sql) return true;
  const layout = ({ columns, key, keyIsRowid, withoutRowid }: Table): string =>
    JSON.stringify([columns.slice(0, before.columns.length), key, keyIsRowid, withoutRowid]);
  return layout(before) === layout(after) && !before.columns.some(({ generated }) => generated === "virtual");
}

/** A diff asks again about a table when it looks for losses. The key is both root pages. */
const walked = new WeakMap<Twins, Map<string, ChangedPages>>();

export function findChangedPages(twins: Twins, before: Table, after: Table): ChangedPages {
  if (!readAlike(before, after)) throw new Unproven();
  const known = walked.get(twins) ?? new Map<string, ChangedPages>();
  const roots = `${before.rootPage} ${after.rootPage}`;
  const changed = known.get(roots) ?? compareTrees(twins, before, after);
  walked.set(twins, known.set(roots, changed));
  return changed;
}

function compareTrees(twins: Twins, before: Table, after: Table): ChangedPages {
  const { withoutRowid } = before;
  const marks = new Uint8Array(Math.max(twins.before.pageCount, twins.after.pageCount) + 1);
  const rowPages = (file: PageFile, root: number, mark: number): [number[], number][] => {
    const { leaves, interior } = walkTree(file, root, withoutRowid ? INDEX_INTERIOR : TABLE_INTERIOR);
    // Without a rowid, interior pages hold rows too.
    const lists: [number[], number][] = [[leaves, withoutRowid ? INDEX_LEAF : TABLE_LEAF]];
    if (withoutRowid) lists.push([interior, INDEX_INTERIOR]);
    for (const [numbers] of lists) {
      for (const number of numbers) {
        if (number > file.pageCount || (marks[number] as number) & mark) throw new Unproven();
        marks[number] = (marks[number] as number) | mark;
      }
    }
    return lists;
  };
  const oldLists = rowPages(twins.before, before.rootPage, IN_BEFORE);
  const newLists = rowPages(twins.after, after.rootPage, IN_AFTER);
  const size = oldLists.reduce((sum, [numbers]) => sum + numbers.length, 0);
  const limit = Math.min(WORTHWHILE.atMost, Math.max(WORTHWHILE.always, size * WORTHWHILE.share));

  let sharedRows = 0;
  const ownPages = (lists: [number[], number][], isShared: (number: number, type: number) => boolean): OwnPage[] => {
    const own: OwnPage[] = [];
    for (const [numbers, type] of lists) {
      let follows = false;
      for (const number of numbers) {
        const shared = isShared(number, type);
        if (!shared && own.push({ number, type, follows }) > limit) throw new Unproven();
        follows = !shared;
      }
    }
    return own;
  };
  const oldPages = ownPages(oldLists, (number, type) => {
    const cells = marks[number] === (IN_BEFORE | IN_AFTER) ? twins.sameCells(number, type) : -1;
    if (cells < 0) return false;
    sharedRows += cells;
    marks[number] = SHARED;
    return true;
  });
  return { before: oldPages, after: ownPages(newLists, (number) => marks[number] === SHARED), sharedRows };
}

/** Calls `visit` with each page that holds rows, in one reused buffer. Returns the row count. */
export function visitPages(file: PageFile, pages: OwnPage[], visit: (page: Buffer, own: OwnPage) => void): number {
  const page = Buffer.allocUnsafe(file.pageSize);
  let rows = 0;
  for (const own of pages) {
    if (readPage(file, own.number, page)[0] !== own.type) throw new Unproven();
    rows += cellCount(page);
    if (cellCount(page) > 0) visit(page, own);
  }
  return rows;
}
