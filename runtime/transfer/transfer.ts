import type { Client } from "../protocol/client.ts";

/** What every upload and download needs from its caller. */
export interface Transfer {
  client: Client;
  /** Starts showing one step's progress, in bytes. */
  progress(label: string): { update(done: number, total: number): void; finish(): void };
  signal?: AbortSignal | undefined;
}
