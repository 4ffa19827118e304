// What the server and the Worker share about runs that wait for a slot.
//
// The client of the first release refuses a whole reply that holds a state it doesn't know, and
// nothing tells its requests from any other program's. So `queued` is shown only to a caller that
// is known to understand it. Any other sees `preparing`, with `queued_until` beside it.

import { Type } from "@sinclair/typebox";
import { pendingChecks } from "./checks.ts";
import { TasukuError } from "./errors.ts";
import type { RunRequest } from "./request.ts";
import { newRun, type Run, type RunState } from "./run.ts";
import { invalid } from "./validate.ts";

export const DEFAULT_MAX_QUEUED = 100;
const FEATURES_HEADER = "tasuku-features";
export const QUEUED_FEATURE = { [FEATURES_HEADER]: "queued" };

/** The header parameter of each route that can show a queued run. */
export const FEATURES = {
  [FEATURES_HEADER]: Type.String({
    description: "A list, separated by commas. With `queued` in it, a waiting run has that state, not `preparing`",
  }),
};

export function knowsQueued(headers: { [FEATURES_HEADER]?: string }): boolean {
  return (headers[FEATURES_HEADER] ?? "").split(",").some((feature) => feature.trim() === "queued");
}

/** A run, diff or state event as one caller may see it. */
export function withKnownState<T extends { state: string }>(value: T, showsQueued: boolean): T {
  return value.state === "queued" && !showsQueued ? { ...value, state: "preparing" satisfies RunState } : value;
}

/** The run for a request that has just been admitted, to a slot or to the queue. */
export function admittedRun(id: string, { labels, checks, queue_seconds = 0 }: RunRequest, isQueued: boolean): Run {
  const run = { ...newRun(id), ...(labels && { labels }), ...(checks && { checks: pendingChecks(checks) }) };
  if (!isQueued) return run;
  const queued_until = new Date(Date.parse(run.created_at) + queue_seconds * 1000).toISOString();
  return { ...run, state: "queued", queued_until };
}

/** Records that the wait is over, whether or not the run got a slot. */
export function endWait(run: Run): void {
  if (run.queued_until === undefined) return;
  run.queued_ms = Math.max(0, Math.min(Date.now(), Date.parse(run.queued_until)) - Date.parse(run.created_at));
  delete run.queued_until;
}

/** It has the code of a 429, so that a caller handles both alike. */
export function waitedInVain(): TasukuError {
  return new TasukuError("at_capacity", "No slot became free within queue_seconds, so the run was never started.");
}

export function noQueue(reason: string): TasukuError {
  return invalid("The request", [{ path: "/queue_seconds", message: `can't be honoured, since ${reason}` }]);
}
