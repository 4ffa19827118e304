import { type AcquireOptions, type Lease } from "./lease.js";
import type { SandboxProfile } from "./profile.js";
export interface SandboxOptions extends AcquireOptions {
    /** How long `use` may hold the sandbox. */
    timeoutMs?: number | undefined;
}
/**
 * Acquires, calls `use`, and releases before it settles, however `use` ends. An abort or the timeout releases without
 * waiting for `use`, and the work is lost: to stop a run and keep its work, call `cancelRun` inside `use`.
 */
export declare function withSandbox<T>(profile: SandboxProfile, options: SandboxOptions, use: (lease: Lease, signal: AbortSignal) => Promise<T>): Promise<T>;
