export type KeyedQueue = <T>(key: string, task: () => Promise<T>, signal?: AbortSignal) => Promise<T>;

/**
 * Runs the tasks that share a key one after another. An abort cancels the wait for a turn, but does
 * not stop a task that has started.
 */
export function createKeyedQueue(): KeyedQueue {
  const tails = new Map<string, Promise<unknown>>();
  return async (key, task, signal) => {
    const previous = tails.get(key) ?? Promise.resolve();
    const turn = Promise.withResolvers<void>();
    const tail = previous.then(() => turn.promise);
    tails.set(key, tail);
    tail.then(() => tails.get(key) === tail && tails.delete(key));
    try {
      await untilAborted(previous, signal);
      signal?.throwIfAborted();
      return await task();
    } finally {
      turn.resolve();
    }
  };
}

/** Resolves when `pending` settles or the signal aborts, whichever is first. */
export function untilAborted(pending: Promise<unknown>, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    if (signal?.aborted) return resolve();
    signal?.addEventListener("abort", finish);
    pending.then(finish, finish);
  });
}
