import type { Log } from "../runs/settings.ts";

const LINES_PER_WINDOW = 10;
const WINDOW_MS = 60_000;

export interface BoundedLog {
  write(fields: Record<string, unknown>): void;
  /** Ends the window now, with the count of what was left out. */
  flush(): void;
}

/**
 * Logs something that clients can cause as often as they like. Ten lines a minute are written, and
 * then one that says how many more there were.
 */
export function boundedLog(log: Log, level: Parameters<Log>[0], message: string): BoundedLog {
  let count = 0;
  let timer: Timer | undefined;
  const flush = (): void => {
    if (count > LINES_PER_WINDOW) log(level, message, { not_logged: count - LINES_PER_WINDOW });
    clearTimeout(timer);
    count = 0;
  };
  return {
    write(fields) {
      if (++count === 1) timer = setTimeout(flush, WINDOW_MS).unref();
      if (count <= LINES_PER_WINDOW) log(level, message, fields);
    },
    flush,
  };
}
