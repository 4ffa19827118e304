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
    /** Silence after which the connection counts as lost. The server speaks every five seconds. */
    idleTimeoutMs?: number | undefined;
}
/** Every event up to `end`, once and in order, over as many connections as that takes. */
export declare function followEvents(send: Send, path: string, retry: RetryPolicy, options: EventOptions): AsyncGenerator<NumberedEvent>;
