// What each provider is given, and gives back.
import type { Client } from "../protocol/client.ts";
import type { RetryPolicy } from "../protocol/retry.ts";
import type { Fetch } from "../protocol/transport.ts";
import type { RunReach } from "./reachable-hosts.ts";
import type { ReadSecret } from "./secrets.ts";

export interface ProviderContext {
  run: RunReach;
  image: string | undefined;
  retry: RetryPolicy;
  /** Aborts when the caller gives up, or acquiring has taken too long. */
  signal: AbortSignal;
  /** Keeps every hidden value out of the errors that it reports. */
  fetch: Fetch;
  /** What is read is hidden too. */
  readSecret: ReadSecret;
  /** From the same source as a secret, but fit to show. */
  readSetting: ReadSecret;
  hide(value: string): void;
  redact(text: string): string;
  connect(url: string, headers: Record<string, string>): Client;
  /** Registers a step of release. Call it before making the thing: the reply to that may never arrive. */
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
