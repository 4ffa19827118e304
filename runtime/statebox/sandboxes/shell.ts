// The user's own commands: setup, migrations, and what `run` and `exec` are given.
import { closeSync, fstatSync, mkdtempSync, openSync, readSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isatty } from "node:tty";
import { stripVTControlCharacters } from "node:util";
import { errorCode, errorMessage, TasukuError } from "../../protocol/errors.ts";

type Stream = "inherit" | "ignore" | number;

export interface CommandOptions {
  cwd: string;
  env: Record<string, string>;
  onStart?: ((pid: number) => void) | undefined;
}

const FORWARDED = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"] as const;
const TAIL_BYTES = 4000;
const START_PROBLEMS: Record<string, string> = { ENOENT: "no such program", EACCES: "it is not executable" };

/** Runs a command to its end, passing signals on to it. Gives its status as a shell would. */
export async function runCommand(
  argv: string[],
  { cwd, env, onStart }: CommandOptions,
  stdio: [Stream, Stream, Stream],
): Promise<number> {
  let child: Bun.Subprocess | undefined;
  // A terminal sends its keys' signals to the command as well, and a second one often means "quit at once".
  const hasTerminal = [0, 1, 2].some(isatty);
  const forward = (signal: NodeJS.Signals): void => {
    if (!hasTerminal || (signal !== "SIGINT" && signal !== "SIGQUIT")) child?.kill(signal);
  };
  for (const signal of FORWARDED) process.on(signal, forward);
  try {
    try {
      child = Bun.spawn(argv, { cwd, env: { ...env, PWD: cwd }, stdio });
    } catch (error) {
      const problem = START_PROBLEMS[errorCode(error) ?? ""] ?? errorMessage(error);
      throw new TasukuError("command_not_started", `${argv[0]} could not be started: ${problem}.`, { cause: error });
    }
    onStart?.(child.pid);
    return await child.exited;
  } finally {
    for (const signal of FORWARDED) process.off(signal, forward);
  }
}

/** On the terminal, or else with no input and with the end of its output kept. Nothing goes to our stdout. */
export async function runShell(
  command: string,
  options: CommandOptions & { onTerminal: boolean },
): Promise<{ code: number; output: string }> {
  const argv = ["/bin/sh", "-c", command];
  if (options.onTerminal) return { code: await runCommand(argv, options, ["inherit", 2, "inherit"]), output: "" };
  // A file and not a pipe: nothing that the command leaves running can hold us up, and our death does not break it.
  const folder = mkdtempSync(join(tmpdir(), "statebox-"));
  const log = openSync(join(folder, "output"), "a+");
  rmSync(folder, { recursive: true });
  try {
    const code = await runCommand(argv, options, ["ignore", log, log]);
    const tail = Buffer.alloc(TAIL_BYTES);
    const length = readSync(log, tail, 0, TAIL_BYTES, Math.max(0, fstatSync(log).size - TAIL_BYTES));
    return {
      code,
      output: stripVTControlCharacters(tail.toString("utf8", 0, length))
        .replace(/\r/g, "")
        .trim(),
    };
  } finally {
    closeSync(log);
  }
}

/** Holds back the first signal that would end this process, so that work can be cleaned up. A second one ends it. */
export function deferInterruption(): Disposable & { throwIfInterrupted(): void } {
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  let received: string | undefined;
  const release = (): void => {
    for (const signal of signals) process.off(signal, hold);
  };
  const hold = (signal: string): void => {
    received = signal;
    release();
  };
  for (const signal of signals) process.on(signal, hold);
  return {
    throwIfInterrupted(): void {
      if (received) throw new TasukuError("interrupted", `Stopped by ${received}.`);
    },
    [Symbol.dispose]: release,
  };
}
