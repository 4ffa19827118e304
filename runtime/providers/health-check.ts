import type { Client } from "../protocol/client.ts";
import { TasukuError } from "../protocol/errors.ts";
import type { Health } from "../protocol/health.ts";
import { noQueue } from "../protocol/queue.ts";
import { withRetries } from "../protocol/retry.ts";
import type { ProviderContext } from "./provider.ts";

const HEALTH_TIMEOUT_MS = 15_000;

/** Asks for health once. A host that does not answer in time counts as unreachable. */
export async function checkHealth(client: Client, signal: AbortSignal): Promise<Health> {
  const timeout = AbortSignal.timeout(HEALTH_TIMEOUT_MS);
  return client.health({ signal: AbortSignal.any([signal, timeout]) }).catch((error: unknown) => {
    if (signal.aborted || !timeout.aborted) throw error;
    throw new TasukuError("unreachable", "The host did not answer its health check.");
  });
}

/**
 * Throws `at_capacity` if the host has no free slot, nor a place in its queue for a run that would
 * wait. A 429 has the same code, so callers handle both alike.
 */
export async function requireFreeSlot(
  client: Client,
  url: string,
  { run, retry, signal }: ProviderContext,
): Promise<Health> {
  const health = await withRetries(() => checkHealth(client, signal), retry, signal);
  const { status, runs, queue } = health;
  if (run.queue_seconds && !queue?.max) throw noQueue(`${new URL(url).origin} has no queue`);
  const canWait = !!run.queue_seconds && queue !== undefined && queue.waiting < queue.max;
  if (status === "ok" && (runs.available > 0 || canWait)) return health;
  const taken = `${runs.active} of its ${runs.max} slots are taken${run.queue_seconds ? ", and its queue is full" : ""}`;
  const reason = status === "ok" ? taken : "it is stopping";
  throw new TasukuError("at_capacity", `${new URL(url).origin} has no room for a run: ${reason}.`, {
    hint: "Try again later, or choose another profile.",
  });
}
