// What the caller of an operation lends it: a folder, a way to cancel, and a way to report. The command
// line is one caller. A long-lived process may run several operations at once, so nothing here is global.

import type { Warning } from "../protocol/schema.ts";
import type { Access } from "./confine/request.ts";

/** How an operation reports progress and asks questions. Only the command line writes to the terminal. */
export interface Reporter {
  note(message: string): void;
  warn(warning: Warning): void;
  progress(label: string): { update(done: number, total: number): void; finish(): void };
  /** Whether there is a person at a terminal, whom a command may ask. */
  interactive: boolean;
  /** Throws a refusal unless the user agrees. */
  confirm(question: string): Promise<void>;
  /** Called before slow work that ends in `confirm`. Throws a refusal if nobody could answer. */
  requireConfirmable?(question: string): void;
}

/** For a caller without a terminal. It says nothing and agrees to nothing, except through `overrides`. */
export function silentReporter(overrides: Partial<Reporter> = {}): Reporter {
  return {
    interactive: false,
    note(): void {},
    warn(): void {},
    progress: () => ({ update(): void {}, finish(): void {} }),
    confirm: (question) => Promise.reject(new Error(`Nobody can answer: ${question}`)),
    ...overrides,
  };
}

/** Access to the operating system's signals, from a caller that owns the whole process. */
export interface ProcessSignals {
  /** Until disposed, the first Ctrl-C aborts the context's signal instead of ending the process. */
  defer(): Disposable;
  /** Until disposed, signals go to `send` instead of ending the process. `all` is for a command that our terminal does not signal. */
  forward(send: (signal: NodeJS.Signals) => void, options?: { all: boolean }): Disposable;
  onResize(handler: () => void): Disposable;
}

export type Stream = "inherit" | "ignore" | number;
export type Stdio = [stdin: Stream, stdout: Stream, stderr: Stream];

export interface Context {
  /** An absolute path in the project, or in one of its sandboxes. */
  cwd: string;
  signal: AbortSignal;
  reporter: Reporter;
  /** The streams of the command that `run` or `exec` is given. By default it has none. */
  stdio?: Stdio | undefined;
  /** Without this, child commands get a process group of their own, which is ended on abort. */
  processSignals?: ProcessSignals | undefined;
  /** Set if the commands that are started in a sandbox are to be confined. */
  access?: Access | undefined;
  /** For work on behalf of a confined command: the one sandbox that exists for it. */
  onlySandbox?: string | undefined;
}

/** For saving work and cleaning up, which must finish even after an abort. */
export function uncancellable<T extends Context>(context: T): T {
  return { ...context, signal: new AbortController().signal };
}

/**
 * The signal that should end a child process. There is none if the caller has `processSignals`: the
 * child then stays in our process group, where the terminal's Ctrl-C reaches it directly.
 */
export function signalForChildren({ signal, processSignals }: Context): AbortSignal | undefined {
  return processSignals ? undefined : signal;
}
