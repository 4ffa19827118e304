// The runs that a lease started, so that release can delete them and no others.
import type { Client } from "../protocol/client.ts";
import { TasukuError } from "../protocol/errors.ts";
import type { Fetch } from "../protocol/transport.ts";

const SUBMISSION_TIMEOUT_MS = 60_000;

/** A submission that has left is seen through. If it were abandoned, its run could start after release deleted it. */
export function finishingSubmissions(transport: Fetch): Fetch {
  return (url, init) => {
    if (init.method !== "POST" || !url.endsWith("/v1/runs") || init.signal?.aborted) return transport(url, init);
    return transport(url, { ...init, signal: AbortSignal.timeout(SUBMISSION_TIMEOUT_MS) });
  };
}

export interface Submissions {
  createRun: Client["createRun"];
  /** Refuses further runs, and resolves to the ids of all that may exist. */
  close(): Promise<string[]>;
}

export function trackSubmissions(client: Client): Submissions {
  const ids = new Set<string>();
  const pending: Promise<unknown>[] = [];
  const closed = new AbortController();
  return {
    async createRun(request, { signal } = {}) {
      const either = signal ? AbortSignal.any([signal, closed.signal]) : closed.signal;
      either.throwIfAborted();
      const id = request.id ?? crypto.randomUUID();
      const submission = client.createRun({ ...request, id }, { signal: either });
      const note = (error?: unknown): void => {
        // After a refusal, a run of this id is somebody else's.
        const refused = error instanceof TasukuError && error.status < 500 && error.code !== "instance_changed";
        if (!refused) ids.add(id);
      };
      pending.push(submission.then(() => note(), note));
      return submission;
    },
    async close() {
      closed.abort(new TasukuError("lease_released", "The sandbox has been released."));
      await Promise.all(pending);
      return [...ids];
    },
  };
}
