// A confined command never holds the user's terminal. It gets a pseudo-terminal or pipes of its own, and statebox
// copies bytes both ways. So it can't push input to the user's shell, or read what is typed after it has ended.
import { readdirSync, readlinkSync, writeSync } from "node:fs";
import { join } from "node:path";
import { isatty } from "node:tty";
import { execProgram } from "../../process/exec.ts";
import { POLLOUT, poll } from "../../process/libc.ts";
import { errorCode, TasukuError } from "../../protocol/errors.ts";
import type { StreamName } from "../../protocol/run.ts";
import { shellQuote } from "../../protocol/wording.ts";
import type { Context, Stdio } from "../context.ts";

export interface Streams extends AsyncDisposable {
  /** The words to put before the command's own. */
  prefix: string[];
  /** The terminal's device, which the command must be able to open. */
  devices: string[];
  onOutput(stream: StreamName, chunk: Uint8Array): void;
  /** Aborts when its output has no reader left, as after `| head`. */
  unread: AbortSignal;
}

/** How long a terminal gets to answer the command's last queries, and the relay to deliver its last output. */
const SETTLE_MS = 50;

/** `folder` is readable to the command. */
export async function attachStreams(context: Context, stdio: Stdio, folder: string): Promise<Streams> {
  const [input, output, errors] = stdio.map((stream, index) =>
    stream === "inherit" ? index : stream === "ignore" ? undefined : stream,
  );
  const unread = new AbortController();
  const onOutput = (stream: StreamName, chunk: Uint8Array): void => {
    if (!writeAll(stream === "stdout" ? output : errors, chunk)) unread.abort();
  };
  await using cleanup = new AsyncDisposableStack();
  let [prefix, devices] = [[] as string[], [] as string[]];
  if (input !== undefined && output !== undefined && isatty(input) && isatty(output)) {
    const device = relayTerminal(context, input, output, cleanup);
    const redirections = `<>${shellQuote(device)} >&0${errors !== undefined && isatty(errors) ? " 2>&0" : ""}`;
    // The shell stays, because the leader of a process group can't start a session.
    [prefix, devices] = [["/bin/sh", "-c", `setsid -c "$@" ${redirections}; exit`, "statebox"], [device]];
  } else if (input !== undefined) {
    const pipe = join(folder, "input");
    await execProgram(["mkfifo", pipe], { cwd: "/", env: { PATH: process.env.PATH ?? "" } });
    const feeder = Bun.spawn(["/bin/sh", "-c", 'exec cat >"$0"', pipe], {
      cwd: "/",
      stdio: [input, "ignore", "ignore"],
    });
    cleanup.defer(() => feeder.kill("SIGKILL"));
    prefix = ["/bin/sh", "-c", `exec "$@" <${shellQuote(pipe)}`, "statebox"];
  }
  const held = cleanup.move();
  return { prefix, devices, onOutput, unread: unread.signal, [Symbol.asyncDispose]: () => held.disposeAsync() };
}

/** Returns the new terminal's device. */
function relayTerminal(context: Context, input: number, output: number, cleanup: AsyncDisposableStack): string {
  const stty = (...words: string[]): string =>
    Bun.spawnSync(["stty", ...words], { cwd: "/", stdio: [input, "pipe", "ignore"] })
      .stdout.toString()
      .trim();
  let lastOutput = 0;
  const before = openTerminals();
  const terminal = new Bun.Terminal({
    data(_, bytes) {
      lastOutput = performance.now();
      writeAll(output, bytes);
    },
  });
  cleanup.defer(() => terminal.close());
  const device = openTerminals().find((path) => !before.includes(path));
  if (!device) throw new TasukuError("isolation_unavailable", "No terminal could be made for the command.");
  const resize = (): void => {
    const [rows = 0, columns = 0] = stty("size").split(" ").map(Number);
    terminal.resize(columns || 80, rows || 24);
  };
  resize();
  cleanup.use(context.processSignals?.onResize(resize));

  const settings = stty("-g");
  stty("raw", "-echo");
  cleanup.defer(() => void stty(settings));
  // A process of its own can be stopped in the middle of a read, which leaves the next keys to the user's shell.
  const keys = Bun.spawn(["cat"], { cwd: "/", stdio: [input, "pipe", "ignore"] });
  let isOpen = true;
  const sink = new WritableStream<Uint8Array>({ write: (bytes) => void (isOpen && terminal.write(bytes)) });
  keys.stdout.pipeTo(sink).catch(() => {});
  cleanup.defer(async () => {
    isOpen = false;
    // Input is dropped meanwhile: a terminal answers some escape sequences by typing, and the shell would get that.
    do await Bun.sleep(SETTLE_MS);
    while (performance.now() - lastOutput < SETTLE_MS);
    keys.kill("SIGKILL");
    await keys.exited;
  });
  return device;
}

/** Bun keeps both ends of a terminal open, but does not tell its name. */
function openTerminals(): string[] {
  return readdirSync("/proc/self/fd").flatMap((descriptor) => {
    try {
      return /^\/dev\/pts\/\d+$/.exec(readlinkSync(`/proc/self/fd/${descriptor}`)) ?? [];
    } catch {
      // This was the descriptor of the listing itself.
      return [];
    }
  });
}

/** Blocks while the reader is behind, which holds the command back too. False if the reader has gone. */
function writeAll(descriptor: number | undefined, bytes: Uint8Array): boolean {
  for (let written = 0; descriptor !== undefined && written < bytes.length; ) {
    try {
      written += writeSync(descriptor, bytes.subarray(written));
    } catch (error) {
      if (errorCode(error) !== "EAGAIN") return false;
      poll([{ descriptor, events: POLLOUT, onReady() {} }], -1);
    }
  }
  return true;
}
