// How the command line calls an operation: from the working folder, with its messages on stderr and its
// answer on stdout.
import type { Context, Reporter } from "../../statebox/context.ts";
import { refusal } from "../../statebox/project.ts";
import { createProcessSignals } from "../signals.ts";
import { createProgress } from "../terminal/progress.ts";
import { colors, visible, warningText } from "../terminal/style.ts";

export interface Flags {
  json?: boolean;
  yes?: boolean;
}

export const hasTerminal = (): boolean => process.stdin.isTTY === true && process.stderr.isTTY === true;

export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** The command's answer, on stdout: `value` with --json, and otherwise the text. */
export function answer({ json }: Flags, value: unknown, text: () => string): void {
  const output = json ? JSON.stringify(value, null, 2) : text();
  if (output) process.stdout.write(`${output}\n`);
}

/** For a command that will ask: fails before any work if nobody can answer. */
function requireConsent({ yes }: Flags, question: string): void {
  if (yes || hasTerminal()) return;
  throw refusal("confirmation_required", `There is no terminal on which to ask: ${question}`, "Pass --yes to agree.");
}

function createReporter(flags: Flags): Reporter {
  const { bold, dim, yellow } = colors(process.stderr);
  const warned = new Set<string>();
  return {
    interactive: hasTerminal(),
    progress: createProgress,
    note: (message) => note(dim(visible(message))),
    warn({ code, message }) {
      if (!warned.has(message)) note(`${bold(yellow("warning:"))} ${warningText({ code, message })}`);
      warned.add(message);
    },
    requireConfirmable: (question) => requireConsent(flags, question),
    async confirm(question) {
      if (flags.yes) return;
      requireConsent(flags, question);
      const { confirm } = await import("@clack/prompts");
      const agreed = await confirm({ message: visible(question), initialValue: false, output: process.stderr });
      if (agreed !== true) throw refusal("declined", "Stopped, with nothing changed.");
    },
  };
}

export function contextFor(flags: Flags): Context {
  const controller = new AbortController();
  return {
    cwd: process.cwd(),
    signal: controller.signal,
    reporter: createReporter(flags),
    // With --json, stdout holds our answer alone.
    stdio: ["inherit", flags.json ? 2 : "inherit", "inherit"],
    processSignals: createProcessSignals(controller),
  };
}
