import { type Client } from "../protocol/client.js";
import type { EgressPolicy, RunRequest } from "../protocol/request.js";
import { type RetryPolicy } from "../protocol/retry.js";
import type { Fetch } from "../protocol/transport.js";
import { type ProviderName, type SandboxProfile } from "./profile.js";
import type { RunReach } from "./reachable-hosts.js";
import { type SecretScope, type Secrets } from "./secrets.js";
export interface AcquireOptions {
    /** The run's egress policy, repository and agent. */
    run: RunReach;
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
    /** Told of a failed release that no call throws: after another failure, which comes first, or in `withSandbox`. */
    onReleaseError?: ((error: unknown) => void) | undefined;
}
export interface Lease {
    provider: ProviderName;
    /** Its `createRun` applies `adapt`, and notes the run for `release`. */
    client: Client;
    credentialMode: "INLINE" | "OUTBOUND";
    /** What `timeout_seconds` is cut to, where the profile has a limit. */
    maxTimeoutSeconds: number | undefined;
    egress: EgressPolicy | undefined;
    adapt(request: RunRequest): RunRequest;
    /** Ends and removes the lease's runs and its sandbox: fetch results first. Repeatable, also after a failure. */
    release(): Promise<void>;
}
/** Either returns a lease, which the caller must release, or leaves nothing behind. */
export declare function acquire(profile: SandboxProfile, options: AcquireOptions): Promise<Lease>;
