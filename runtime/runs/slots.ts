// The server's slots, and the first-come queue of runs that wait for one. A slot that is given back
// goes straight to the head of the queue, so no later request can take it in between.
import { endWait, waitedInVain } from "../protocol/queue.ts";
import { appendEvent } from "./events/event-log.ts";
import { type RunEntry, saveRecord } from "./storage/run-record.ts";

export interface Slots {
  readonly holders: ReadonlySet<RunEntry>;
  /** Oldest first. */
  waiting(): RunEntry[];
  isFull(): boolean;
  /**
   * Takes a slot or, for a queued run, joins the queue, in the same step as the call. Resolves once
   * the run holds a slot. Rejects if `signal` aborts or the wait runs out first.
   */
  take(entry: RunEntry, signal: AbortSignal): Promise<void>;
  release(entry: RunEntry): void;
}

export function createSlots(count: number): Slots {
  const holders = new Set<RunEntry>();
  const queue = new Map<RunEntry, () => void>();
  const isFull = (): boolean => holders.size >= count;

  const wait = (entry: RunEntry, until: number, signal: AbortSignal): Promise<void> =>
    new Promise((resolve, reject) => {
      const leave = (cause?: unknown): void => {
        queue.delete(entry);
        clearTimeout(timer);
        signal.removeEventListener("abort", abort);
        endWait(entry.run);
        if (cause) reject(cause);
        else resolve();
      };
      const abort = (): void => leave(signal.reason);
      const timer = setTimeout(() => leave(waitedInVain()), until - Date.now());
      signal.addEventListener("abort", abort);
      queue.set(entry, leave);
    });

  return {
    holders,
    waiting: () => [...queue.keys()],
    isFull,

    async take(entry, signal) {
      const { run } = entry;
      if (run.queued_until === undefined) return void holders.add(entry);
      appendEvent(entry.events, { type: "state", state: "queued" });
      await wait(entry, Date.parse(run.queued_until), signal);
      run.state = "preparing";
      // After a crash, the record tells a run that never started from one that may have.
      saveRecord(entry);
    },

    release(entry) {
      holders.delete(entry);
      for (const [next, admit] of queue) {
        if (isFull()) return;
        holders.add(next);
        admit();
      }
    },
  };
}
