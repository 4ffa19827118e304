// The filters of `GET /v1/runs`, as the server, the Worker and the client all apply them.
import { labelPairs } from "./labels.ts";
import type { Run, RunState } from "./run.ts";

export interface RunFilter {
  /** The run is in any one of these. */
  state?: RunState[] | undefined;
  /** The run has all of these, each as NAME=VALUE. */
  label?: string[] | undefined;
}

export function matchesFilter(run: Run, { state, label = [] }: RunFilter): boolean {
  const pairs = labelPairs(run.labels);
  return (state?.includes(run.state) ?? true) && label.every((pair) => pairs.includes(pair));
}
