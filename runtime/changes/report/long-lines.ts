// Shortens the long lines of a patch. Of a line that was edited, the parts that changed are kept, wherever they are.
import { textExcerpt } from "../../database/excerpt.ts";
import { grouped, plural } from "../../protocol/wording.ts";
import { excerptSide } from "./rows.ts";

export const MAX_LINE_LENGTH = 1000;

export function shortenLines(lines: string[]): string[] {
  const shortened = lines.map(keepStart);
  for (const [old, fresh] of replacedLines(lines)) {
    const [before = "", after = ""] = [lines[old]?.slice(1), lines[fresh]?.slice(1)];
    if (Math.max(before.length, after.length) < MAX_LINE_LENGTH || before === after) continue;
    const excerpt = textExcerpt(before, after);
    const more = excerpt.more > 0 ? ` (and ${plural(excerpt.more, "more change")})` : "";
    shortened[old] = `-${excerptSide(excerpt, "removed")}${more}`;
    shortened[fresh] = `+${excerptSide(excerpt, "added")}${more}`;
  }
  return shortened;
}

function keepStart(line: string): string {
  const rest = line.length - MAX_LINE_LENGTH;
  if (rest <= 0) return line;
  return `${line.slice(0, MAX_LINE_LENGTH).toWellFormed()}… (${grouped(rest)} more characters not shown)`;
}

/** The positions of each removed line and of the added one that is shown against it. */
function replacedLines(lines: string[]): [number, number][] {
  const pairs: [number, number][] = [];
  let removed: number[] = [];
  let added = 0;
  for (const [at, line] of lines.entries()) {
    if (line.startsWith("+")) {
      const old = removed[added++];
      if (old !== undefined) pairs.push([old, at]);
    } else if (!line.startsWith("\\")) {
      if (added > 0 || !line.startsWith("-")) [removed, added] = [[], 0];
      if (line.startsWith("-")) removed.push(at);
    }
  }
  return pairs;
}
