import { RunEvent } from "./events.js";
import { type RetryPolicy } from "./retry.js";
import { type Send } from "./transport.js";
export type NumberedEvent = RunEvent & {
    id: number;
};
export interface EventOptions {
    /** The id of the last event already seen. */
    after?: number | undefined;
    signal?: AbortSignal | undefined;
    /**
     * How long without data before the connection counts as lost. The server sends a heartbeat every
     * five seconds.
     */
    idleTimeoutMs?: number | undefined;
}
/** Yields every event up to `end`, once and in order, reconnecting as needed. */
export declare function followEvents(send: Send, path: string, retry: RetryPolicy, options: EventOptions): AsyncGenerator<NumberedEvent>;
