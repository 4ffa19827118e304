// Where a turn's output goes: to its log, and also to the terminal or to an attempt's line of progress.
import { appendFileSync, closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { errorMessage } from "../../protocol/errors.ts";
import type { Watcher } from "../../statebox/agents/watcher.ts";
import { describeAgentEvent } from "../terminal/agent-events.ts";
import { colors, type Screen, type Screens, visible } from "../terminal/style.ts";
import type { Flags } from "./context.ts";
import { countChanges } from "./format.ts";

/** With --json, stdout holds our answer alone. */
export function terminalScreens({ json }: Flags): Screens {
  return { stdout: json ? process.stderr : process.stdout, stderr: process.stderr };
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches the escape codes of colours
const COLOUR = /\x1b\[[\d;]*m/g;

/** The same screens, with all that they get also written to the file `log`, without colours. */
export function withLog(screens: Screens, log: string): Screens & Disposable {
  mkdirSync(dirname(log), { recursive: true });
  let file: number | undefined = openSync(log, "a", 0o600);
  const close = (): void => {
    if (file !== undefined) closeSync(file);
    file = undefined;
  };
  const record = (data: string | Uint8Array): void => {
    try {
      // As Latin-1, so that bytes which are not whole characters pass unchanged.
      if (file !== undefined) appendFileSync(file, Buffer.from(data).toString("latin1").replace(COLOUR, ""), "latin1");
    } catch (error) {
      close();
      screens.stderr.write(`The rest of the output is not in ${visible(log)}: ${errorMessage(error)}\n`);
    }
  };
  const tee = (screen: Screen): Screen => ({
    isTTY: screen.isTTY,
    write(data, done) {
      record(data);
      screen.write(data, done);
    },
  });
  return { stdout: tee(screens.stdout), stderr: tee(screens.stderr), [Symbol.dispose]: close };
}

/** Shows a local turn as `runAndWatch` shows a remote one. */
export function watchTurn(screens: Screens, log: string): Watcher {
  const logged = withLog(screens, log);
  const { dim, cyan } = colors(logged.stderr);
  return {
    agent: (event) => void logged[event.kind === "message" ? "stdout" : "stderr"].write(describeAgentEvent(event, dim)),
    output: (stream, bytes) => void (bytes.length > 0 && logged[stream].write(bytes)),
    checkpoint: ({ number, changes }) =>
      void logged.stderr.write(`${cyan(`● checkpoint ${number}`)}: ${countChanges(changes.summary)}\n`),
    [Symbol.dispose]: logged[Symbol.dispose],
  };
}
