// A reader with a backlog never has to wait for anything, so a few hundred of them would keep the
// event loop from serving anyone else. They take turns instead: one read for each pass of the loop.
import type { EventLog } from "./event-log.ts";

const waiting: { log: EventLog | undefined; resume(): void }[] = [];

function giveTurn(): void {
  waiting.shift()?.resume();
  if (waiting.length > 0) setImmediate(giveTurn);
}

export function othersAreWaiting(): boolean {
  return waiting.length > 0;
}

/** `log` is that of the run which is read. */
export function nextTurn(log?: EventLog): Promise<void> {
  return new Promise((resume) => {
    if (waiting.push({ log, resume }) === 1) setImmediate(giveTurn);
  });
}

/**
 * Resolves once each reader of a finished run has reached the end, or waits for its client. A reader
 * that keeps up then loses nothing when the run is deleted, and one that has stalled delays nobody.
 */
export async function readersCaughtUp(log: EventLog): Promise<void> {
  do await nextTurn();
  while (waiting.some((reader) => reader.log === log));
}
