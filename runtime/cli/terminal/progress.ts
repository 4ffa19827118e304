import { colors, formatBytes, isCapableTerminal, visible } from "./style.ts";

export interface Progress {
  /** In bytes. A `total` of 0 is one that isn't known. */
  update(done: number, total: number): void;
  finish(): void;
}

const NOTICEABLE_MS = 400;
const REDRAW_MS = 80;
const BAR_WIDTH = 20;
const CLEAR_LINE = "\r\x1b[K";

/**
 * Shows nothing if the work is quick. Otherwise a terminal gets a bar that `finish` erases, and a
 * log gets one line. `update` draws directly, because no timer fires while the work blocks the
 * thread.
 */
export function createProgress(label: string, stream: NodeJS.WriteStream = process.stderr): Progress {
  const redraws = isCapableTerminal(stream);
  const title = visible(label);
  let nextDraw = performance.now() + NOTICEABLE_MS;
  let drawn = false;
  let latest = { done: 0, total: 0 };

  const draw = (): void => {
    nextDraw = redraws ? performance.now() + REDRAW_MS : Infinity;
    drawn = true;
    clearTimeout(timer);
    const size = latest.total > 0 ? ` (${formatBytes(latest.total)})` : "";
    if (redraws) stream.write(CLEAR_LINE + progressLine(title, latest, stream));
    else stream.write(`${title}${size}…\n`);
  };
  const timer = setTimeout(draw, NOTICEABLE_MS).unref();

  return {
    update(done, total) {
      latest = { done, total };
      if (performance.now() >= nextDraw) draw();
    },
    finish() {
      clearTimeout(timer);
      if (drawn && redraws) stream.write(CLEAR_LINE);
      drawn = false;
      nextDraw = Infinity;
    },
  };
}

function progressLine(title: string, { done, total }: { done: number; total: number }, to: NodeJS.WriteStream): string {
  const { cyan, dim } = colors(to);
  const share = Math.min(1, done / total);
  const filled = Math.round(share * BAR_WIDTH);
  const percent = `${Math.floor(share * 100)}%`;
  const bar = (): string => cyan("━".repeat(filled)) + dim("─".repeat(BAR_WIDTH - filled));
  const choices =
    total > 0
      ? [
          `${title} ${bar()} ${percent} ${dim(`${formatBytes(done)} of ${formatBytes(total)}`)}`,
          `${title} ${percent}`,
          percent,
        ]
      : [`${title}… ${done > 0 ? dim(formatBytes(done)) : ""}`];
  // A line that wraps can't be erased.
  return choices.find((line) => Bun.stringWidth(line) < (to.columns || 80)) ?? "…";
}
