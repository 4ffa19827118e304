// Cuts a page out of one file's patch.

const HEADER = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;

/** The lines from `start` up to `end`. If that begins inside a hunk, a header gives them their true numbers. */
export function sliceHunks(lines: string[], start: number, end: number): string {
  const page = lines.slice(start, end);
  const opened = lines.slice(0, start + 1).findLastIndex((line) => HEADER.test(line));
  if (opened === start || opened < 0) return page.join("\n");
  const [, oldStart, newStart] = HEADER.exec(lines[opened] ?? "") ?? [];
  const next = page.findIndex((line) => HEADER.test(line));
  const [skipped, shown] = [lines.slice(opened + 1, start), next < 0 ? page : page.slice(0, next)];
  const side = (first: string | undefined, sign: string): string => {
    const count = (some: string[]): number => some.filter((line) => line[0] === sign || line[0] === " ").length;
    return `${sign}${Number(first) + count(skipped)},${count(shown)}`;
  };
  return [`@@ ${side(oldStart, "-")} ${side(newStart, "+")} @@`, ...page].join("\n");
}
