import { EventEmitter } from "node:events";
import type { CheckResult } from "../../protocol/checks.ts";
import type { Client } from "../../protocol/client.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { outputBytes } from "../../protocol/events.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { Run } from "../../protocol/run.ts";
import { onInterrupt } from "../signals.ts";
import { describeAgentEvent } from "../terminal/agent-events.ts";
import { reportError } from "../terminal/errors.ts";
import { colors, type Screen, visible, visibleLines } from "../terminal/style.ts";

/**
 * Starts the run and shows it until it has finished. The first Ctrl-C cancels it and still waits for its work;
 * a second gives up waiting.
 */
export async function runAndWatch(
  client: Client,
  request: RunRequest,
  { stdout, stderr = process.stderr }: { stdout: Screen; stderr?: Screen },
): Promise<Run> {
  if (request.credential_mode === "OUTBOUND") await requireKnowsOutbound(client);
  const { dim, yellow } = colors(stderr);
  const note = (text: string): void => void stderr.write(`${text}\n`);
  const giveUp = new AbortController();
  const created = client.createRun(request, { signal: giveUp.signal }).catch(explainOlderServer);
  let isCancelling = false;
  const cancel = async (): Promise<void> => {
    note(yellow("Cancelling the run; its work is kept. Press Ctrl-C again to stop waiting."));
    // A run that could not be created is reported below.
    const run = await created.catch(() => undefined);
    await (run && client.cancelRun(run.id, { signal: giveUp.signal }))?.catch((error: unknown) => {
      if (!giveUp.signal.aborted) reportError(error);
    });
  };
  const interrupt = (): void => {
    if (isCancelling) giveUp.abort(new TasukuError("interrupted", "Stopped waiting for the run."));
    else void cancel();
    isCancelling = true;
  };
  using _ = onInterrupt(interrupt);

  const refused = new Set<string>();
  for await (const event of client.events((await created).id, { signal: giveUp.signal })) {
    if (event.type === "end") return event.run;
    if (event.type === "truncated") note(yellow(`The rest of ${event.stream} is past its limit, and is dropped.`));
    else if (event.type === "state" && event.state === "queued")
      note(dim(`The host is full. Waiting up to ${request.queue_seconds} s for a slot.`));
    else if (event.type === "check") note(describeCheck(event));
    else if (event.type === "agent")
      await write(event.kind === "message" ? stdout : stderr, describeAgentEvent(event, dim));
    else if (event.type === "egress" && !event.allowed && !refused.has(event.host)) {
      refused.add(event.host);
      note(yellow(`The run was refused access to ${visible(event.host)}:${event.port}.`));
    } else if (event.type === "output" && !(request.agent && event.stream === "stdout")) {
      await write(event.stream === "stdout" ? stdout : stderr, outputBytes(event));
    }
  }
  throw new TasukuError("invalid_reply", "The event stream ended without the run's end.");
}

/** An older server accepts OUTBOUND, and then gives the run the real secrets without a word. An older Worker does not. */
async function requireKnowsOutbound(client: Client): Promise<void> {
  const { credential_modes, isolation } = await client.health();
  if (!credential_modes && isolation.mode !== "provider") throw tooOld("credential_mode OUTBOUND");
}

function tooOld(needs: string): TasukuError {
  return new TasukuError(
    "server_too_old",
    `The server is too old for what this run needs (${needs}), so nothing was run.`,
    {
      hint: "Update the server, or its image, to the version of this command.",
    },
  );
}

/** The request is valid in this version, so a server that does not know one of its fields or values is older. */
function explainOlderServer(error: unknown): never {
  if (!(error instanceof TasukuError) || error.code !== "invalid_request") throw error;
  const unknown = (error.errors ?? []).filter(({ message }) => /^(is not a known field|must be one of)/.test(message));
  if (unknown.length === 0) throw error;
  throw tooOld(unknown.map(({ path }) => path.slice(1).replaceAll("/", ".")).join(", "));
}

/** Waits for a slow pipe. A closed one, as after `| head`, is ignored so that the run goes on. */
function write(stream: Screen, data: string | Uint8Array): Promise<void> {
  if (stream instanceof EventEmitter && stream.listenerCount("error") === 0) stream.on("error", () => undefined);
  return new Promise((resolve) => stream.write(data, () => resolve()));
}

function describeCheck({ name, passed, exit_code, tail }: CheckResult): string {
  const { green, red } = colors(process.stderr);
  if (passed) return `Check ${visible(name)} ${green("passed")}.`;
  const status = exit_code === null ? "" : `, with exit status ${exit_code}`;
  return `Check ${visible(name)} ${red("failed")}${status}.\n${visibleLines(tail)}`.trimEnd();
}
