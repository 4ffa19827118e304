// The progress of several attempts. A terminal gets one line for each, redrawn in place, with what it did last.
// Anything else gets a line when an attempt starts and when it ends.

import { stripVTControlCharacters } from "node:util";
import { formatDuration } from "../../protocol/wording.ts";
import type { Context, Reporter } from "../../statebox/context.ts";
import type { Attempt } from "../../statebox/operations/run-attempts.ts";
import { colors, isCapableTerminal, type Screens, visible, visibleLines, warningText } from "../terminal/style.ts";

export interface Board extends Disposable {
  /** Adds an attempt's line, and returns a reporter that writes to it. */
  add(id: string): Reporter;
  screensOf(id: string): Screens;
  end(attempt: Attempt): void;
}

interface Line {
  activity: string;
  /** Set once the attempt has ended. */
  outcome?: string;
  elapsed?: number;
}

const REDRAW_MS = 200;
/** The end of a chunk of output that is searched for its last line. */
const TAIL_BYTES = 1024;

export function createBoard({ reporter, signal }: Context, stream = process.stderr): Board {
  const paint = colors(stream);
  const lines = new Map<string, Line>();
  const warned = new Set<string>();
  const start = performance.now();
  let drawn = 0;

  // Lines that have scrolled off the screen can't be erased.
  const redraws = (): boolean => isCapableTerminal(stream) && lines.size < (stream.rows || 24);
  const render = (id: string, { activity, outcome = "running", elapsed = performance.now() - start }: Line): string => {
    const width = Math.max(...[...lines.keys()].map((name) => name.length));
    const colour = { running: paint.cyan, completed: paint.green }[outcome] ?? paint.red;
    const time = formatDuration(elapsed).padStart(8);
    return `${paint.bold(id.padEnd(width))}  ${colour(outcome.padEnd(9))} ${time}  ${paint.dim(activity)}`.trimEnd();
  };
  /** `above` stays on the screen. With wrapping off, the terminal itself cuts a long line. */
  const draw = (above = ""): void => {
    const erase = drawn > 0 ? `\r\x1b[${drawn}A\x1b[J` : "";
    const board = redraws() ? [...lines].map(([id, line]) => `${render(id, line)}\n`) : [];
    drawn = board.length;
    const text = erase + above + (drawn > 0 ? `\x1b[?7l${board.join("")}\x1b[?7h` : "");
    if (text) stream.write(text);
  };
  const timer = setInterval(draw, REDRAW_MS).unref();
  const announceStop = (): void => draw(`${paint.yellow("Stopping the attempts. Their work is kept.")}\n`);
  signal.addEventListener("abort", announceStop);

  const showActivity = (id: string, text: string): void => {
    const line = lines.get(id);
    const last = stripVTControlCharacters(text)
      .split(/[\r\n]/)
      // A tool's result says less about where an attempt is than the call before it.
      .findLast((part) => part.trim() !== "" && !/^[←●]/.test(part));
    if (line && last) line.activity = visible(last.trim());
  };

  return {
    add(id) {
      lines.set(id, { activity: "" });
      return {
        ...reporter,
        interactive: false,
        note: (message) =>
          redraws() ? showActivity(id, message) : draw(`${paint.dim(`${id}: ${visible(message)}`)}\n`),
        progress: (label) => ({ update: () => showActivity(id, label), finish(): void {} }),
        warn(warning) {
          if (!warned.has(warning.message))
            draw(`${paint.bold(paint.yellow("warning:"))} ${id}: ${warningText(warning)}\n`);
          warned.add(warning.message);
        },
      };
    },
    screensOf(id) {
      const write = (data: string | Uint8Array, done?: () => void): void => {
        showActivity(id, Buffer.from(data).subarray(-TAIL_BYTES).toString());
        done?.();
      };
      return { stdout: { write }, stderr: { write } };
    },
    end({ id, sandbox, error }) {
      const outcome = sandbox?.outcome?.replace("_", " ") ?? "no result";
      const status = sandbox?.exit_code ? `status ${sandbox.exit_code}` : "";
      const [activity = ""] = (sandbox?.agent?.error ?? (status || sandbox?.agent?.text) ?? "").split("\n");
      const line = { outcome, activity: visible(activity), elapsed: performance.now() - start };
      lines.set(id, line);
      const why = error
        ? `${paint.bold(paint.red("error:"))} ${id}: ${visibleLines([error.message, error.hint ?? ""].join(" ").trim())}\n`
        : "";
      draw(why + (redraws() ? "" : `${render(id, line)}\n`));
    },
    [Symbol.dispose](): void {
      clearInterval(timer);
      signal.removeEventListener("abort", announceStop);
    },
  };
}
