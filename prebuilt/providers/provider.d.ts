import type { Client } from "../protocol/client.js";
import type { RunRequest } from "../protocol/request.js";
import type { RetryPolicy } from "../protocol/retry.js";
import type { Fetch } from "../protocol/transport.js";
import type { RunReach } from "./reachable-hosts.js";
import type { ReadSecret } from "./secrets.js";
/** What a provider must know of a run before it is submitted. A whole request will do. */
export type PlannedRun = RunReach & Pick<RunRequest, "queue_seconds" | "setup_egress">;
export interface ProviderContext {
    run: PlannedRun;
    image: string | undefined;
    retry: RetryPolicy;
    /** Aborts when the caller gives up, or acquiring has taken too long. */
    signal: AbortSignal;
    /** Masks every value given to `hide` in the errors that it reports. */
    fetch: Fetch;
    /** Also passes the value to `hide`. */
    readSecret: ReadSecret;
    /** Reads from the same source as `readSecret`, but the value may appear in messages. */
    readSetting: ReadSecret;
    hide(value: string): void;
    redact(text: string): string;
    connect(url: string, headers: Record<string, string>): Client;
    /**
     * Registers a clean-up step. Call it before creating the resource, because the reply to the
     * creation may get lost.
     */
    onRelease(step: (signal: AbortSignal) => Promise<void> | void): void;
    progress(message: string): void;
}
export interface Connection {
    client: Client;
    credentialMode: "INLINE" | "OUTBOUND";
    maxTimeoutSeconds?: number;
    /** The host outlives the lease, so release must delete the lease's runs from it. */
    shared: boolean;
}
