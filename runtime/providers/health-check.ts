import type { Client } from "../protocol/client.ts";
import { TasukuError } from "../protocol/errors.ts";
import type { Health } from "../protocol/health.ts";
import { withRetries } from "../protocol/retry.ts";
import type { ProviderContext } from "./provider.ts";

const HEALTH_TIMEOUT_MS = 15_000;

/** One health check, in which a host that stays silent counts as unreachable. */
export async function askHealth(client: Client, signal: AbortSignal): Promise<Health> {
  const patience = AbortSignal.timeout(HEALTH_TIMEOUT_MS);
  return client.health({ signal: AbortSignal.any([signal, patience]) }).catch((error: unknown) => {
    if (signal.aborted || !patience.aborted) throw error;
    throw new TasukuError("unreachable", "The host did not answer its health check.");
  });
}

/** "No room" has the code of a 429, so that a caller treats both alike. */
export async function requireRoom(client: Client, url: string, { retry, signal }: ProviderContext): Promise<void> {
  const { status, runs } = await withRetries(() => askHealth(client, signal), retry, signal);
  if (status === "ok" && runs.available > 0) return;
  const reason = status === "ok" ? `${runs.active} of its ${runs.max} slots are taken` : "it is stopping";
  throw new TasukuError("at_capacity", `${new URL(url).origin} has no room for a run: ${reason}.`, {
    hint: "Try again later, or choose another profile.",
  });
}
