import { TasukuError } from "./errors.js";
export interface RetryPolicy {
    /** Tries in all, the first included. */
    attempts: number;
    firstDelayMs: number;
    maxDelayMs: number;
}
export declare const DEFAULT_RETRY: RetryPolicy;
export declare function isTransient(error: unknown): error is TasukuError;
export declare function sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
/** Waits before the next try, or throws `error` if it is final or was the last try. `failures` counts from 1. */
export declare function backOff(error: unknown, failures: number, policy: RetryPolicy, signal?: AbortSignal): Promise<void>;
export declare function withRetries<T>(attempt: () => Promise<T>, policy: RetryPolicy, signal?: AbortSignal): Promise<T>;
/** `Retry-After` is either seconds or a date. */
export declare function parseRetryAfter(header: string | null): number | undefined;
