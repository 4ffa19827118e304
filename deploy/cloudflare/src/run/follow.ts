// Copies a container's events into the run's journal. The run can take over its container, so every
// event is checked first.
import type { Client } from "../../../../runtime/protocol/client.ts";
import { type OutputEvent, outputBytes } from "../../../../runtime/protocol/events.ts";
import type { Run } from "../../../../runtime/protocol/run.ts";
import type { Journal } from "./journal.ts";
import { badReply } from "./reply-limits.ts";

/** Resolves to the run as the container reported it at its end. */
export async function followRun(client: Client, journal: Journal, signal: AbortSignal): Promise<Run> {
  const { record } = journal;
  for await (const { id, ...event } of client.events(record.run.id, { after: journal.followed, signal })) {
    signal.throwIfAborted();
    journal.requireSpace();
    if (event.type === "end") return event.run;
    if (event.type === "output") keepOutput(journal, event);
    // Final states and egress events come from the controller itself, so the container's are
    // dropped.
    const starts = event.type === "state" && event.state === "running" && record.run.state === "preparing";
    if (starts) journal.update({ run: { ...record.run, state: "running" } });
    if (starts || (event.type !== "state" && event.type !== "egress")) journal.addEvent(event);
    journal.followed = id;
  }
  throw badReply("its events stop before the run's end");
}

function keepOutput(journal: Journal, event: OutputEvent): void {
  let bytes: Uint8Array;
  try {
    bytes = outputBytes(event);
  } catch {
    throw badReply("its output is not valid base64");
  }
  if (event.offset !== journal.end(event.stream)) throw badReply(`its ${event.stream} has a gap or a repeat`);
  if (event.offset + bytes.length > journal.record.maxOutputBytes) {
    throw badReply(`its ${event.stream} goes past max_output_bytes`);
  }
  journal.addOutput(event.stream, bytes);
}
