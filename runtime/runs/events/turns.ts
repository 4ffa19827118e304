// A reader with a backlog never has to wait for anything, so a few hundred of them would keep the
// event loop from serving anyone else. They take turns instead: one read for each pass of the loop.
const waiting: (() => void)[] = [];

function giveTurn(): void {
  waiting.shift()?.();
  if (waiting.length > 0) setImmediate(giveTurn);
}

export function othersAreWaiting(): boolean {
  return waiting.length > 0;
}

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => {
    if (waiting.push(resolve) === 1) setImmediate(giveTurn);
  });
}
