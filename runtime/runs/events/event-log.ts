// A run's events on disk, one JSON line each. An event's id is its line number. The run only
// appends, and each reader keeps its own position, so a slow reader never delays the run.
import { closeSync, openSync, readFileSync, readSync, statSync, truncateSync, writeSync } from "node:fs";
import type { RunEvent } from "../../protocol/events.ts";
import type { RunState, StreamName } from "../../protocol/run.ts";
import { parseJson } from "../../protocol/transport.ts";

/**
 * An output event stores only a range of the stream's own file, and `end` is made from the run's
 * record.
 */
export type StoredEvent =
  | Exclude<RunEvent, { type: "output" | "end" }>
  | { type: "output"; stream: StreamName; offset: number; length: number };

export interface EventLog {
  readonly path: string;
  bytesOnDisk: number;
  /**
   * Lines that could not be written because the disk was full. Readers get them from memory, after
   * those on disk.
   */
  unwritten: Buffer;
  /** Open for as long as the run is unfinished. */
  descriptor: number | undefined;
  closed: boolean;
  readonly waiters: Set<() => void>;
}

export function createEventLog(path: string): EventLog {
  return { ...storedEventLog(path), descriptor: openSync(path, "a", 0o600), closed: false };
}

export function storedEventLog(path: string): EventLog {
  const bytesOnDisk = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  return { path, bytesOnDisk, unwritten: Buffer.alloc(0), descriptor: undefined, closed: true, waiters: new Set() };
}

/**
 * Truncates the log at the first incomplete line, which a kill or a power cut can leave. Returns
 * the events before it.
 */
export function repairEventLog(path: string): StoredEvent[] {
  if (!statSync(path, { throwIfNoEntry: false })) return [];
  const content = readFileSync(path);
  const events: StoredEvent[] = [];
  let start = 0;
  for (let end = content.indexOf("\n"); end !== -1; end = content.indexOf("\n", start)) {
    const event = parseJson(content.toString("utf8", start, end));
    if (!event) break;
    events.push(event as StoredEvent);
    start = end + 1;
  }
  truncateSync(path, start);
  return events;
}

/**
 * A finished run's last event is its final state, unless a kill or a full disk prevented the write.
 */
export function endsWithState({ path, bytesOnDisk }: EventLog, state: RunState): boolean {
  const line = lineOf({ type: "state", state });
  if (bytesOnDisk < line.length) return false;
  const ending = Buffer.alloc(line.length);
  const descriptor = openSync(path, "r");
  try {
    readSync(descriptor, ending, 0, ending.length, bytesOnDisk - ending.length);
  } finally {
    closeSync(descriptor);
  }
  return ending.equals(line);
}

const lineOf = (event: StoredEvent): Buffer => Buffer.from(`${JSON.stringify(event)}\n`);

export function appendEvent(log: EventLog, event: StoredEvent): void {
  if (log.descriptor === undefined) return;
  log.unwritten = Buffer.concat([log.unwritten, lineOf(event)]);
  try {
    while (log.unwritten.length > 0) {
      const written = writeSync(log.descriptor, log.unwritten);
      log.bytesOnDisk += written;
      log.unwritten = log.unwritten.subarray(written);
    }
  } catch {
    // What is left stays in `unwritten`, and is tried again with the next event.
  }
  wakeReaders(log);
}

export function closeEventLog(log: EventLog): void {
  if (log.descriptor !== undefined) closeSync(log.descriptor);
  log.descriptor = undefined;
  log.closed = true;
  wakeReaders(log);
}

export function wakeReaders({ waiters }: EventLog): void {
  for (const wake of [...waiters]) wake();
}

/**
 * Resolves to true when the log or the output changes, and to false after `timeoutMs` or an abort.
 */
export function nextChange({ waiters }: EventLog, signal: AbortSignal, timeoutMs?: number): Promise<boolean> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve(false);
    const finish = (changed: boolean): void => {
      waiters.delete(wake);
      signal.removeEventListener("abort", giveUp);
      clearTimeout(timer);
      resolve(changed);
    };
    const wake = (): void => finish(true);
    const giveUp = (): void => finish(false);
    const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs);
    waiters.add(wake);
    signal.addEventListener("abort", giveUp);
  });
}
