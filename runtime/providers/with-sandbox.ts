import { TasukuError } from "../protocol/errors.ts";
import { type AcquireOptions, acquire, type Lease } from "./lease.ts";
import type { SandboxProfile } from "./profile.ts";

export interface SandboxOptions extends AcquireOptions {
  /** How long `use` may hold the sandbox. */
  timeoutMs?: number | undefined;
}

/** Past this, `setTimeout` fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * Acquires, calls `use`, and releases before it settles, however `use` ends. An abort or the timeout releases without
 * waiting for `use`, and the work is lost: to stop a run and keep its work, call `cancelRun` inside `use`.
 */
export async function withSandbox<T>(
  profile: SandboxProfile,
  options: SandboxOptions,
  use: (lease: Lease, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { timeoutMs, onReleaseError } = options;
  const lease = await acquire(profile, options);
  const ended = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, ended.signal]) : ended.signal;
  const expire = (): void =>
    ended.abort(new TasukuError("lease_timeout", `The sandbox was held for longer than ${timeoutMs} ms.`));
  const timer = timeoutMs === undefined ? undefined : setTimeout(expire, Math.min(timeoutMs, MAX_TIMER_MS));

  const [outcome] = await Promise.allSettled([
    new Promise<T>((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener("abort", () => reject(signal.reason), { once: true });
      Promise.resolve(use(lease, signal)).then(resolve, reject);
    }),
  ]);
  if (timer !== undefined) clearTimeout(timer);
  ended.abort(new TasukuError("lease_released", "The sandbox has been released."));
  await lease.release().catch((error: unknown) => {
    if (onReleaseError) onReleaseError(error);
    else if (outcome.status === "fulfilled") throw error;
  });
  if (outcome.status === "rejected") throw outcome.reason;
  return outcome.value;
}
