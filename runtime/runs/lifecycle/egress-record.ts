import { maskText } from "../../secrets/mask.ts";
import { appendEvent } from "../events/event-log.ts";
import type { RunEntry } from "../storage/run-record.ts";

const MAX_LINES = 200;
const MAX_EVENTS = 5000;

/** Records the proxy's decisions as events and in `run.egress`. Both have a maximum length. */
export function recordEgress(
  { run, events }: RunEntry,
  secrets: readonly Buffer[],
): (decision: { host: string; port: number; allowed: boolean }) => void {
  // The proxy reports host names in lower case, so a secret in one must be masked in lower case
  // too.
  const spellings = [...secrets, ...secrets.map((secret) => Buffer.from(secret.toString().toLowerCase()))];
  let decisions = 0;
  return ({ host: rawHost, port, allowed }) => {
    const host = maskText(rawHost, spellings);
    const line = run.egress.find((other) => other.host === host && other.port === port && other.allowed === allowed);
    const isNew = !line && run.egress.length < MAX_LINES;
    if (line) line.count++;
    else if (isNew) run.egress.push({ host, port, allowed, count: 1 });
    else if (!run.warnings.some(({ code }) => code === "egress_lines_cut")) {
      run.warnings.push({ code: "egress_lines_cut", message: `Only the first ${MAX_LINES} destinations are listed.` });
    }
    if (++decisions <= MAX_EVENTS || isNew) appendEvent(events, { type: "egress", host, port, allowed });
  };
}
