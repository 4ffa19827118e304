export interface LineSplitter {
  /** The caller may reuse the chunk's memory once this returns. */
  push(chunk: Uint8Array): void;
  /** Delivers a last line that has no line break. */
  end(): void;
}

const LINE_FEED = 10;

/**
 * Holds at most `maxBytes`: a longer line is dropped whole, as part of one could hold part of a
 * secret.
 */
export function splitLines(maxBytes: number, onLine: (line: string) => void, onDrop: () => void): LineSplitter {
  let buffer = Buffer.alloc(0);
  let length = 0;

  const append = (part: Uint8Array): void => {
    const needed = length + part.length;
    if (needed <= maxBytes) {
      if (needed > buffer.length) buffer = Buffer.concat([buffer], Math.min(maxBytes, needed * 2));
      buffer.set(part, length);
    }
    length = needed;
  };
  const end = (): void => {
    const bytes = length;
    length = 0;
    if (bytes > maxBytes) onDrop();
    else if (bytes > 0) onLine(buffer.toString("utf8", 0, bytes));
  };

  return {
    push(chunk) {
      let start = 0;
      for (let stop = chunk.indexOf(LINE_FEED); stop >= 0; stop = chunk.indexOf(LINE_FEED, start)) {
        append(chunk.subarray(start, stop));
        end();
        start = stop + 1;
      }
      append(chunk.subarray(start));
    },
    end,
  };
}
