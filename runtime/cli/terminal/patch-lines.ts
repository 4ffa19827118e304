import { visibleCode, withoutUniformCr } from "../../changes/report/text.ts";
import type { Colors } from "./style.ts";

const WORD = /[\p{L}\p{N}\p{M}_]+|./gsu;
const MAX_COMPARED_LENGTH = 1000;

/**
 * Colours the lines of a patch. Where lines are replaced one for one, the part that differs stands
 * out.
 */
export function paintPatch(patchLines: string[], paint: Colors): string[] {
  const lines = withoutUniformCr(patchLines).map(visibleCode);
  if (!paint.isColorSupported) return lines;

  const painted = lines.map((line) => paintLine(line, paint));
  const runEnd = (from: number, sign: string): number => {
    let end = from;
    while (lines[end]?.startsWith(sign)) end++;
    return end;
  };
  for (let start = 0; start < lines.length; ) {
    const middle = runEnd(start, "-");
    const end = runEnd(middle, "+");
    for (let old = start, fresh = middle; end - middle === middle - start && old < middle; old++, fresh++) {
      const pair = emphasize(lines[old] ?? "", lines[fresh] ?? "", paint);
      if (pair) [painted[old], painted[fresh]] = pair;
    }
    start = Math.max(end, start + 1);
  }
  return painted;
}

function paintLine(line: string, { green, red, cyan, dim }: Colors): string {
  if (line.startsWith("+")) return green(line);
  if (line.startsWith("-")) return red(line);
  if (line.startsWith("@")) return line.replace(/^@@.*?@@/, (range) => cyan(range));
  return line.startsWith("\\") ? dim(line) : line;
}

function emphasize(removed: string, added: string, { red, green, inverse }: Colors): [string, string] | undefined {
  if (removed.length + added.length > MAX_COMPARED_LENGTH) return undefined;
  const before: string[] = removed.slice(1).match(WORD) ?? [];
  const after: string[] = added.slice(1).match(WORD) ?? [];
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const start = before.slice(0, head).join("");
  const end = before.slice(before.length - tail).join("");
  if (!/\w/.test(start + end)) return undefined;
  const mark = (words: string[]): string => {
    const changed = words.slice(head, words.length - tail).join("");
    return start + (changed && inverse(changed)) + end;
  };
  return [red(`-${mark(before)}`), green(`+${mark(after)}`)];
}
