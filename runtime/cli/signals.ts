// Signal handling for the command line. Most of the time no handler is installed, so Ctrl-C ends the
// process at once and the ledger records what is left to do. An operation asks for a handler only while
// it runs a user's command, or has work to save or clean up.
import { isatty } from "node:tty";
import { TasukuError } from "../protocol/errors.ts";
import type { ProcessSignals } from "../statebox/context.ts";

type Handler = (signal: NodeJS.Signals) => void;

const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const FORWARDED = [...INTERRUPTS, "SIGQUIT", "SIGUSR1", "SIGUSR2"] as const;

function handle(signals: readonly NodeJS.Signals[], handler: Handler): Disposable {
  for (const signal of signals) process.on(signal, handler);
  return {
    [Symbol.dispose](): void {
      for (const signal of signals) process.off(signal, handler);
    },
  };
}

export function onInterrupt(handler: Handler): Disposable {
  return handle(INTERRUPTS, handler);
}

export function createProcessSignals(controller: AbortController): ProcessSignals {
  return {
    defer() {
      const handler = onInterrupt((signal) => {
        // Only the first signal is held back. A second one ends the process.
        handler[Symbol.dispose]();
        controller.abort(new TasukuError("interrupted", `Stopped by ${signal}.`));
      });
      return handler;
    },
    onResize: (handler) => handle(["SIGWINCH"], handler),
    forward(send, { all } = { all: false }) {
      // A terminal sends Ctrl-C and Ctrl-\ to the command itself, and many take a second one as "quit now".
      const hasTerminal = !all && [0, 1, 2].some(isatty);
      return handle(FORWARDED, (signal) => {
        if (!hasTerminal || (signal !== "SIGINT" && signal !== "SIGQUIT")) send(signal);
      });
    },
  };
}
