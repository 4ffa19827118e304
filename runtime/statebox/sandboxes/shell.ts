// Runs the user's own commands: setup, migrations, and those given to `run` and `exec`.
import { closeSync, fstatSync, mkdtempSync, openSync, readSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { errorCode, errorMessage, TasukuError } from "../../protocol/errors.ts";
import { type Context, type Stdio, signalForChildren } from "../context.ts";

type SpawnOptions = Pick<CommandOptions, "cwd" | "env"> & { stdio: Stdio; detached: boolean };
export type Start = (argv: string[], options: SpawnOptions) => Promise<{ pid: number; exited: Promise<number> }>;

export interface CommandOptions {
  cwd: string;
  env: Record<string, string>;
  onStart?: ((pid: number) => void) | undefined;
  /** Starts the command in another way than as a plain child. */
  start?: Start | undefined;
  /** Kills what the command leaves running. Only for a context without `processSignals`. */
  endsGroup?: boolean | undefined;
}

export type ShellOptions = CommandOptions & {
  onTerminal: boolean;
  /** A file to which all the output is added, unless that goes to the terminal. */
  outputPath?: string | undefined;
};

const GRACE_MS = 5000;
const TAIL_BYTES = 4000;
const START_PROBLEMS: Record<string, string> = { ENOENT: "no such program", EACCES: "it is not executable" };

const startPlainly: Start = async (argv, options) => explainingStart(argv, () => Bun.spawn(argv, options));

/** Says in plain words why a program could not be started. */
export function explainingStart<Child>(argv: string[], spawn: () => Child): Child {
  try {
    return spawn();
  } catch (error) {
    const problem = START_PROBLEMS[errorCode(error) ?? ""] ?? errorMessage(error);
    throw new TasukuError("command_not_started", `${argv[0]} could not be started: ${problem}.`, { cause: error });
  }
}

/** Runs a command to its end, and gives its status as a shell would. An abort ends it with SIGTERM. */
export async function runCommand(
  context: Context,
  argv: string[],
  { cwd, env, onStart, start = startPlainly, endsGroup = false }: CommandOptions,
  stdio: Stdio,
): Promise<number> {
  context.signal.throwIfAborted();
  const signal = signalForChildren(context);
  using _forwarding = context.processSignals?.forward((received) => {
    // It may not have started yet, or may just have ended.
    starting.then(({ pid }) => process.kill(pid, received)).catch(() => {});
  });
  const starting = start(argv, { cwd, env: { ...env, PWD: cwd }, stdio, detached: signal !== undefined });
  const child = await starting;
  using _stopping = signal && stopOnAbort(child.pid, signal, endsGroup);
  onStart?.(child.pid);
  return await child.exited;
}

/** Asks the whole process group to end, and kills what is left after a grace period or the leader's exit. */
function stopOnAbort(group: number, signal: AbortSignal, always: boolean): Disposable {
  let timer: Timer | undefined;
  const send = (name: NodeJS.Signals): void => {
    try {
      process.kill(-group, name);
    } catch {
      // All of its processes have exited.
    }
  };
  const stop = (): void => {
    send("SIGTERM");
    timer = setTimeout(send, GRACE_MS, "SIGKILL");
  };
  if (signal.aborted) stop();
  else signal.addEventListener("abort", stop, { once: true });
  return {
    [Symbol.dispose](): void {
      signal.removeEventListener("abort", stop);
      clearTimeout(timer);
      if (always || signal.aborted) send("SIGKILL");
    },
  };
}

/** Runs on the terminal, or else without input, returning the end of its output. Never uses our stdout. */
export async function runShell(
  context: Context,
  command: string | string[],
  options: ShellOptions,
): Promise<{ code: number; output: string }> {
  const argv = typeof command === "string" ? ["/bin/sh", "-c", command] : command;
  if (options.onTerminal)
    return { code: await runCommand(context, argv, options, ["inherit", 2, "inherit"]), output: "" };
  // Output goes to a file. With a pipe, a background process that the command leaves would block us,
  // and the command would get SIGPIPE if we were killed.
  const folder = mkdtempSync(join(tmpdir(), "statebox-"));
  const log = openSync(options.outputPath ?? join(folder, "output"), "a+", 0o600);
  rmSync(folder, { recursive: true });
  try {
    const code = await runCommand(context, argv, options, ["ignore", log, log]);
    return { code, output: tailOf(log) };
  } finally {
    closeSync(log);
  }
}

/** The end of an `outputPath`, as plain text. */
export function readOutputTail(path: string): string {
  using files = new DisposableStack();
  return tailOf(files.adopt(openSync(path, "r"), closeSync));
}

function tailOf(log: number): string {
  const tail = Buffer.alloc(TAIL_BYTES);
  const length = readSync(log, tail, 0, TAIL_BYTES, Math.max(0, fstatSync(log).size - TAIL_BYTES));
  return stripVTControlCharacters(tail.toString("utf8", 0, length))
    .replace(/\r/g, "")
    .trim();
}
