// Receives a run's stdout or stderr. It masks secrets, writes the bytes to the stream's file up to
// the size limit, and adds an output event for each new range.
import { closeSync, openSync, writeSync } from "node:fs";
import { type StreamInfo, type StreamName, TAIL_BYTES } from "../../protocol/run.ts";
import { createMasker } from "../../secrets/mask.ts";
import { appendEvent, type EventLog, wakeReaders } from "./event-log.ts";

export const OUTPUT_EVENT_BYTES = 64 * 1024;
/**
 * Writes closer together than this share an event, so that many tiny writes can't bloat the log.
 */
const COALESCE_MS = 10;

export interface OutputSink {
  write(chunk: Uint8Array): void;
  /** Adds the event for pending output now, so that the caller's next event comes after it. */
  announce(): void;
  info(): StreamInfo;
  close(): void;
}

interface OutputOptions {
  stream: StreamName;
  path: string;
  log: EventLog;
  maxBytes: number;
  secrets: readonly Buffer[];
  onWriteError(error: unknown): void;
}

export function createOutputSink({ stream, path, log, maxBytes, secrets, onWriteError }: OutputOptions): OutputSink {
  const masker = createMasker(secrets);
  const tail = Buffer.alloc(TAIL_BYTES);
  let descriptor: number | undefined;
  let total = 0;
  let kept = 0;
  let announced = 0;
  let truncated = false;
  let timer: Timer | undefined;

  const announceUpTo = (end: number): void => {
    if (end > announced) appendEvent(log, { type: "output", stream, offset: announced, length: end - announced });
    announced = Math.max(announced, end);
  };
  // An event never ends in the middle of a UTF-8 character, so each event's text decodes on its
  // own.
  const announce = (): void => announceUpTo(truncated ? kept : kept - unfinishedCharacterBytes(tail));

  const store = (bytes: Buffer): void => {
    const room = Math.min(bytes.length, maxBytes - kept);
    try {
      descriptor ??= openSync(path, "a", 0o600);
      for (let done = 0; done < room; ) {
        const written = writeSync(descriptor, bytes, done, room - done);
        done += written;
        kept += written;
      }
    } catch (error) {
      onWriteError(error);
    }
    if (kept < total) {
      truncated = true;
      announce();
      appendEvent(log, { type: "truncated", stream, offset: kept });
    }
  };

  const take = (bytes: Buffer): void => {
    for (let start = 0; start < bytes.length; start += OUTPUT_EVENT_BYTES) {
      const piece = bytes.subarray(start, start + OUTPUT_EVENT_BYTES);
      const newest = piece.subarray(-TAIL_BYTES);
      tail.copyWithin(0, newest.length).set(newest, TAIL_BYTES - newest.length);
      total += piece.length;
      if (!truncated) store(piece);
      if (kept - announced >= OUTPUT_EVENT_BYTES / 2) announce();
    }
    if (kept === announced) return;
    wakeReaders(log);
    timer ??= setTimeout(() => {
      timer = undefined;
      announce();
    }, COALESCE_MS);
  };

  return {
    write: (chunk) => take(masker.push(chunk)),
    announce,
    info: () => ({ bytes: total, truncated, tail: tailText(tail.subarray(Math.max(0, TAIL_BYTES - total)), total) }),
    close() {
      take(masker.flush());
      clearTimeout(timer);
      announceUpTo(kept);
      if (descriptor !== undefined) closeSync(descriptor);
      descriptor = undefined;
    },
  };
}

const isContinuation = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

/** The length of the UTF-8 character that starts with this byte, or 1 if none can. */
function characterLength(first: number): number {
  if (first < 0xc2 || first > 0xf4) return 1;
  if (first >= 0xf0) return 4;
  return first >= 0xe0 ? 3 : 2;
}

/** How many of the last bytes belong to an incomplete UTF-8 character. */
function unfinishedCharacterBytes(bytes: Buffer): number {
  for (let back = 1; back <= 3; back++) {
    const byte = bytes.at(-back) ?? 0;
    if (isContinuation(byte)) continue;
    return characterLength(byte) > back ? back : 0;
  }
  return 0;
}

/** If the tail starts in the middle of a character, that partial character is dropped. */
export function tailText(tail: Buffer, totalBytes: number): string {
  let start = 0;
  while (totalBytes > tail.length && start < 3 && isContinuation(tail[start])) start++;
  return tail.toString("utf8", start);
}
