// Counts the decisions of a run's proxy in `run.egress`, for the server and the Worker alike.
import type { EgressLine, Run } from "./run.ts";

const MAX_LINES = 256;

/** `unchanged` means that the list is full, and that the run has been warned of it before. */
export function countEgress(
  run: Pick<Run, "egress" | "warnings">,
  { host, port, allowed }: Omit<EgressLine, "count">,
): "added" | "updated" | "unchanged" {
  const line = run.egress.find((other) => other.host === host && other.port === port && other.allowed === allowed);
  if (line) {
    line.count++;
    return "updated";
  }
  if (run.egress.length < MAX_LINES) {
    run.egress.push({ host, port, allowed, count: 1 });
    return "added";
  }
  if (run.warnings.some(({ code }) => code === "egress_lines_cut")) return "unchanged";
  run.warnings.push({ code: "egress_lines_cut", message: `Only the first ${MAX_LINES} destinations are listed.` });
  return "updated";
}
