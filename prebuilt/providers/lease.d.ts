import { type Client } from "../protocol/client.js";
import type { EgressPolicy, RunRequest } from "../protocol/request.js";
import { type RetryPolicy } from "../protocol/retry.js";
import type { Fetch } from "../protocol/transport.js";
import { type ProviderName, type SandboxProfile } from "./profile.js";
import type { PlannedRun } from "./provider.js";
import { type SecretScope, type Secrets } from "./secrets.js";
export interface AcquireOptions {
    /** The run's egress policy, repository, agent and `queue_seconds`. */
    run: PlannedRun;
    secrets: Secrets;
    /** Whose profile this is, as `selectProfile` reports it. Default `organization`. */
    scope?: SecretScope | undefined;
    /** The controller's own pinned image, for a Daytona profile that names none. */
    image?: string | undefined;
    signal?: AbortSignal | undefined;
    /** Default 10 minutes: Daytona may have to pull the image first. */
    acquireTimeoutMs?: number | undefined;
    retry?: Partial<RetryPolicy> | undefined;
    fetch?: Fetch | undefined;
    onProgress?: ((message: string) => void) | undefined;
    /**
     * Receives a release failure that is not thrown: one that follows an earlier error, or any in
     * `withSandbox`.
     */
    onReleaseError?: ((error: unknown) => void) | undefined;
}
export interface Lease {
    provider: ProviderName;
    /** Its `createRun` applies `adapt`, and records the run so that `release` can delete it. */
    client: Client;
    credentialMode: "INLINE" | "OUTBOUND";
    /** The cap on `timeout_seconds`, if the profile has one. */
    maxTimeoutSeconds: number | undefined;
    egress: EgressPolicy | undefined;
    adapt(request: RunRequest): RunRequest;
    /**
     * Stops and deletes the lease's runs and its sandbox, so fetch results first. It can be called
     * again, also after it failed.
     */
    release(): Promise<void>;
}
/** Either returns a lease, which the caller must release, or leaves nothing behind. */
export declare function acquire(profile: SandboxProfile, options: AcquireOptions): Promise<Lease>;
