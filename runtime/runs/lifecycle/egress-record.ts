import { countEgress } from "../../protocol/egress-lines.ts";
import { maskText } from "../../secrets/mask.ts";
import { appendEvent } from "../events/event-log.ts";
import type { RunEntry } from "../storage/run-record.ts";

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
    const isNew = countEgress(run, { host, port, allowed }) === "added";
    if (++decisions <= MAX_EVENTS || isNew) appendEvent(events, { type: "egress", host, port, allowed });
  };
}
