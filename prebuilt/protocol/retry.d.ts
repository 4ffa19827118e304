export interface RetryPolicy {
    /** The total number of attempts, including the first. */
    attempts: number;
    firstDelayMs: number;
    maxDelayMs: number;
}
export declare const DEFAULT_RETRY: RetryPolicy;
export declare function sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
/**
 * Waits before the next attempt. Throws `error` if it is not transient or no attempt is left.
 * `failures` counts from 1.
 */
export declare function backOff(error: unknown, failures: number, policy: RetryPolicy, signal?: AbortSignal): Promise<void>;
export declare function withRetries<T>(attempt: () => Promise<T>, policy: RetryPolicy, signal?: AbortSignal): Promise<T>;
/** `Retry-After` is either seconds or a date. */
export declare function parseRetryAfter(header: string | null): number | undefined;
/** Also reads the headers that some hosts name after a rate limit, such as Daytona's `Retry-After-sandbox-create`. */
export declare function longestWait(headers: Headers): number | undefined;
