// Runs a command in a sandbox without the terminal, in a process group of its own, and hands over its output.
import { INTERRUPTED, TIMED_OUT } from "../../process/exit-status.ts";
import type { StreamName } from "../../protocol/run.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { runInSandbox } from "../sandboxes/run.ts";
import { explainingStart, type Start } from "../sandboxes/shell.ts";
import type { TurnEnding } from "./turns.ts";

export interface HeadlessCommand {
  argv: string[];
  env: Record<string, string>;
  stdin?: string | undefined;
  /** A folder that it may write to even if it is confined. */
  folder?: string | undefined;
  timeoutSeconds?: number | undefined;
  /** Ends the command, like an abort of the project's signal, but leaves its status as it is. */
  stop?: AbortSignal | undefined;
  onOutput(stream: StreamName, chunk: Uint8Array): void;
}

/** A process that left the command's group may hold its pipes open for ever. */
const DRAIN_MS = 1000;

/** The result has an `outcome` only if the project's signal ended the command, or its time ran out. */
export async function runHeadless(project: Project, sandbox: Sandbox, command: HeadlessCommand): Promise<TurnEnding> {
  const { argv, env, stdin, timeoutSeconds, stop, onOutput } = command;
  const timeout = timeoutSeconds === undefined ? undefined : AbortSignal.timeout(Math.ceil(timeoutSeconds * 1000));
  const ended = new AbortController();
  const drained = new AbortController();
  // If its output can't be taken, the command would block on a full pipe.
  const unread = new AbortController();
  const reading: Promise<unknown>[] = [];
  let stopped: TurnEnding | undefined;

  const noteStop = (): void => {
    if (project.signal.aborted) stopped = { exit_code: INTERRUPTED, outcome: "cancelled" };
    else if (timeout?.aborted) stopped = { exit_code: TIMED_OUT, outcome: "timed_out" };
  };

  const start: Start = async (words, options) => {
    const input = stdin === undefined ? "ignore" : new Blob([stdin]);
    const child = explainingStart(words, () => Bun.spawn(words, { ...options, stdio: [input, "pipe", "pipe"] }));
    for (const name of ["stdout", "stderr"] as const) {
      const sink = new WritableStream<Uint8Array>({ write: (chunk) => onOutput(name, chunk) });
      const onError = (error: unknown): void => {
        if (!drained.signal.aborted) unread.abort(error);
      };
      reading.push(child[name].pipeTo(sink, { signal: drained.signal }).catch(onError));
    }
    const exited = child.exited.finally(() => {
      noteStop();
      // Ends what it left running, which would go on changing work that is about to be saved.
      ended.abort();
    });
    return { pid: child.pid, exited };
  };

  const signal = AbortSignal.any([
    project.signal,
    ended.signal,
    unread.signal,
    ...(timeout ? [timeout] : []),
    ...(stop ? [stop] : []),
  ]);
  const piped = {
    stdin,
    folder: command.folder,
    // Copied, because the launcher reuses the chunk's memory.
    onOutput: (stream: StreamName, chunk: Uint8Array) => onOutput(stream, Buffer.from(chunk)),
  };
  const status = await runInSandbox({ ...project, signal, processSignals: undefined }, sandbox, argv, {
    env,
    start,
    piped,
  });
  // A confined command is not started by `start`, so nothing has noted yet why it ended.
  if (project.access) noteStop();
  const timer = setTimeout(() => drained.abort(), DRAIN_MS);
  await Promise.all(reading);
  clearTimeout(timer);
  unread.signal.throwIfAborted();
  return stopped ?? { exit_code: status };
}
