// A queued run's wait for a slot. The registry keeps the order, and the run's own object waits,
// because only it holds the request.
import { endWait, waitedInVain } from "../../../../runtime/protocol/queue.ts";
import type { Journal } from "./journal.ts";

/** How soon a run asks again if the registry's call to wake it is lost. */
const ASK_AGAIN_MS = 15_000;

/** Resolves at once for a run that is not queued. Whoever aborts `signal` must also update the journal. */
export async function waitForSlot(
  journal: Journal,
  holdsSlot: () => Promise<boolean>,
  signal: AbortSignal,
): Promise<void> {
  const { record } = journal;
  if (record.run.queued_until === undefined) return;
  const until = Date.parse(record.run.queued_until);
  for (;;) {
    // Begun before asking, so that a change during the call is not missed.
    const changed = journal.changes(Math.max(0, Math.min(ASK_AGAIN_MS, until - Date.now())));
    signal.throwIfAborted();
    // A registry that is restarting is asked again on the next round.
    if (await holdsSlot().catch(() => false)) break;
    if (Date.now() >= until) throw waitedInVain();
    await changed;
  }
  signal.throwIfAborted();
  endWait(record.run);
  // The timeout counts from here.
  const deadline = record.deadline + Date.now() - Date.parse(record.run.created_at);
  journal.update({ run: { ...record.run, state: "preparing" }, deadline });
  journal.addEvent({ type: "state", state: "preparing" });
}
