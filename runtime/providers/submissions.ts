// Tracks the runs that a lease may have started, so that release deletes those and no others on a
// shared host.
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
    // Each attempt is tracked separately: an earlier one whose reply was lost may have started the
    // run, whatever the last one says.
    async fetch(url, init) {
      if (init.method !== "POST" || !url.endsWith("/v1/runs") || init.signal?.aborted) return transport(url, init);
      let refused = false;
      try {
        // A request that was sent is not aborted with the caller. Otherwise its run could start
        // after release had tried to delete it.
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
