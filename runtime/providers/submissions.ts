// The runs that a lease started, so that release can delete them and no others.
import type { Client } from "../protocol/client.ts";
import { errorCode, TasukuError } from "../protocol/errors.ts";
import type { Fetch } from "../protocol/transport.ts";

const SUBMISSION_TIMEOUT_MS = 60_000;

export interface Submissions {
  /** The transport for the client that `createRun` is given. */
  fetch: Fetch;
  createRun(client: Client, ...call: Parameters<Client["createRun"]>): ReturnType<Client["createRun"]>;
  /** Refuses further runs, and resolves to the ids of all that may exist. */
  close(): Promise<string[]>;
}

export function trackSubmissions(transport: Fetch): Submissions {
  const ids = new Set<string>();
  const pending: Promise<unknown>[] = [];
  const closed = new AbortController();
  return {
    // Each try counts by itself: the last error says nothing of an earlier try whose reply was lost.
    async fetch(url, init) {
      if (init.method !== "POST" || !url.endsWith("/v1/runs") || init.signal?.aborted) return transport(url, init);
      let refused = false;
      try {
        // One that has left is seen through. If it were abandoned, its run could start after release deleted it.
        const response = await transport(url, { ...init, signal: AbortSignal.timeout(SUBMISSION_TIMEOUT_MS) });
        refused = response.status >= 300 && response.status < 500;
        return response;
      } finally {
        if (!refused) ids.add(JSON.parse(String(init.body)).id);
      }
    },
    async createRun(client, request, { signal } = {}) {
      const either = signal ? AbortSignal.any([signal, closed.signal]) : closed.signal;
      either.throwIfAborted();
      const id = request.id ?? crypto.randomUUID();
      const wasOurs = ids.has(id);
      const submission = client.createRun({ ...request, id }, { signal: either });
      pending.push(
        submission.catch((error: unknown) => errorCode(error) === "id_conflict" && !wasOurs && ids.delete(id)),
      );
      return submission;
    },
    async close() {
      closed.abort(new TasukuError("lease_released", "The sandbox has been released."));
      await Promise.all(pending);
      return [...ids];
    },
  };
}
