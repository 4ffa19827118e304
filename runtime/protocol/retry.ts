// Retries with exponential backoff and jitter, for the client and the providers.
import { TasukuError } from "./errors.ts";

export interface RetryPolicy {
  /** The total number of attempts, including the first. */
  attempts: number;
  firstDelayMs: number;
  maxDelayMs: number;
}

export const DEFAULT_RETRY: RetryPolicy = { attempts: 6, firstDelayMs: 200, maxDelayMs: 10_000 };

/** A longer `Retry-After` is passed on to the caller in the error, not waited for. */
const MAX_RETRY_AFTER_SECONDS = 300;
const TRANSIENT_STATUSES = new Set([408, 429, 502, 503, 504]);

function isTransient(error: unknown): error is TasukuError {
  return error instanceof TasukuError && (error.code === "unreachable" || TRANSIENT_STATUSES.has(error.status));
}

export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, milliseconds);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/**
 * Waits before the next attempt. Throws `error` if it is not transient or no attempt is left.
 * `failures` counts from 1.
 */
export async function backOff(
  error: unknown,
  failures: number,
  policy: RetryPolicy,
  signal?: AbortSignal,
): Promise<void> {
  signal?.throwIfAborted();
  if (!isTransient(error) || failures >= policy.attempts) throw error;
  const asked = error.retryAfterSeconds ?? 0;
  if (asked > MAX_RETRY_AFTER_SECONDS) throw error;
  const ceiling = Math.min(policy.maxDelayMs, policy.firstDelayMs * 2 ** (failures - 1));
  // The jitter keeps clients that failed at the same moment from all retrying at the same moment.
  await sleep(asked * 1000 + (ceiling / 2) * (1 + Math.random()), signal);
}

export async function withRetries<T>(attempt: () => Promise<T>, policy: RetryPolicy, signal?: AbortSignal): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      await backOff(error, failures, policy, signal);
    }
  }
}

/** `Retry-After` is either seconds or a date. */
export function parseRetryAfter(header: string | null): number | undefined {
  if (!header) return undefined;
  const seconds = /^\d+$/.test(header) ? Number(header) : Math.ceil((Date.parse(header) - Date.now()) / 1000);
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

/** Also reads the headers that some hosts name after a rate limit, such as Daytona's `Retry-After-sandbox-create`. */
export function longestWait(headers: Headers): number | undefined {
  const waits: number[] = [];
  headers.forEach((value, name) => {
    const seconds = /^retry-after(-|$)/.test(name) ? parseRetryAfter(value) : undefined;
    if (seconds !== undefined) waits.push(seconds);
  });
  return waits.length > 0 ? Math.max(...waits) : undefined;
}
