// The parts in which two long texts or blobs differ, each with a little of what surrounds it.
import { diffArrays } from "diff/lib/diff/array.js";
import type { Excerpt, Hunk } from "../protocol/diff.ts";

interface Sizes {
  /** Units of unchanged content on each side of a change. */
  context: number;
  /** Units of a change itself. */
  change: number;
}

/** Where a change starts and ends in the earlier value, and in the later one. */
interface Span {
  old: [number, number];
  now: [number, number];
}

const TEXT: Sizes = { context: 40, change: 240 };
const BLOB: Sizes = { context: 4, change: 24 };
const MAX_HUNKS = 4;
/** Past these, all between the first difference and the last counts as one change. */
const MAX_SEARCHED = 100_000;
const MAX_EDITS = 100;
const WORD = /[\p{L}\p{M}\p{N}]{1,24}|./gsu;
const WORD_AT_END = /[\p{L}\p{M}\p{N}]{0,24}[\ud800-\udbff]?$/u;
const WORD_AT_START = /^[\udc00-\udfff]?[\p{L}\p{M}\p{N}]{0,24}/u;

export function textExcerpt(before: string, after: string): Excerpt {
  const { old, now } = outerSpan(before, after);
  // Whole words read better: "30" to "3", not a lone "0" that was removed.
  const back = WORD_AT_END.exec(before.slice(Math.max(0, old[0] - 32), old[0]))?.[0].length ?? 0;
  const on = WORD_AT_START.exec(before.slice(old[1], old[1] + 32))?.[0].length ?? 0;
  const whole: Span = { old: [old[0] - back, old[1] + on], now: [now[0] - back, now[1] + on] };
  const read = (text: string, from: number, to: number): string => text.slice(from, to).toWellFormed();
  return { type: "text", ...hunksOf(before, after, wordSpans(before, after, whole), TEXT, read) };
}

export function blobExcerpt(before: Uint8Array, after: Uint8Array): Excerpt {
  const read = (bytes: Uint8Array, from: number, to: number): string => bytes.subarray(from, to).toHex();
  return { type: "blob", ...hunksOf(before, after, [outerSpan(before, after)], BLOB, read) };
}

/** From the first difference to the last. */
function outerSpan(before: ArrayLike<unknown>, after: ArrayLike<unknown>): Span {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  return { old: [head, before.length - tail], now: [head, after.length - tail] };
}

/** Splits `whole` wherever a long stretch of it is unchanged. */
function wordSpans(before: string, after: string, whole: Span): Span[] {
  const [old, now] = [before.slice(...whole.old), after.slice(...whole.now)];
  if (old.length + now.length > MAX_SEARCHED) return [whole];
  const parts = diffArrays<string>(old.match(WORD) ?? [], now.match(WORD) ?? [], { maxEditLength: MAX_EDITS });
  if (!parts) return [whole];
  const spans: Span[] = [];
  let [inOld, inNew] = [whole.old[0], whole.now[0]];
  for (const { value, added, removed } of parts) {
    const { length } = value.join("");
    const [oldEnd, newEnd] = [inOld + (added ? 0 : length), inNew + (removed ? 0 : length)];
    if (added || removed) {
      const last = spans.at(-1);
      if (last && inOld - last.old[1] <= 2 * TEXT.context) [last.old[1], last.now[1]] = [oldEnd, newEnd];
      else spans.push({ old: [inOld, oldEnd], now: [inNew, newEnd] });
    }
    [inOld, inNew] = [oldEnd, newEnd];
  }
  return spans;
}

function hunksOf<Value extends { length: number }>(
  before: Value,
  after: Value,
  spans: Span[],
  { context, change }: Sizes,
  read: (value: Value, from: number, to: number) => string,
): Omit<Excerpt, "type"> {
  const hunks = spans.slice(0, MAX_HUNKS).map(({ old, now }): Hunk => {
    const offset = Math.max(0, old[0] - context);
    const cut = Math.max(old[1] - old[0], now[1] - now[0]) > change;
    return {
      offset,
      lead: read(before, offset, old[0]),
      removed: read(before, old[0], Math.min(old[1], old[0] + change)),
      added: read(after, now[0], Math.min(now[1], now[0] + change)),
      trail: cut ? "" : read(before, old[1], old[1] + context),
      next: cut ? "changed" : old[1] + context < before.length ? "same" : "end",
    };
  });
  return { lengths: [before.length, after.length], hunks, more: spans.length - hunks.length };
}
