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

/** Passes a stream on without the lines that start with `prefix`. It holds back less than that many bytes. */
export function withoutLines(prefix: string | undefined, onChunk: (chunk: Uint8Array) => void): LineSplitter {
  if (prefix === undefined) return { push: onChunk, end: () => {} };
  const unwanted = Buffer.from(prefix);
  let held = Buffer.alloc(0);
  let line: "undecided" | "kept" | "dropped" = "undecided";
  return {
    push(chunk) {
      const data = Buffer.concat([held, chunk]);
      const kept: Buffer[] = [];
      held = Buffer.alloc(0);
      for (let start = 0; start < data.length; ) {
        const stop = data.indexOf(LINE_FEED, start) + 1 || data.length;
        const part = data.subarray(start, stop);
        start = stop;
        if (line === "undecided") {
          const isAlike = part.subarray(0, unwanted.length).equals(unwanted.subarray(0, part.length));
          if (isAlike && part.length < unwanted.length) held = Buffer.from(part);
          else line = isAlike ? "dropped" : "kept";
        }
        if (line === "kept") kept.push(part);
        if (part.at(-1) === LINE_FEED) line = "undecided";
      }
      if (kept.length > 0) onChunk(Buffer.concat(kept));
    },
    end() {
      if (held.length > 0) onChunk(held);
      held = Buffer.alloc(0);
    },
  };
}
