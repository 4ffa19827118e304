import type { StreamName } from "../../protocol/run.ts";
import { closeOnExec, ERRNO, errno, errnoName, isLinux, libc, POLLIN, POLLOUT, type Watch } from "../libc.ts";
import type { Channel } from "./channel.ts";
import { OUTPUT_CHUNK_BYTES, OUTPUT_DESCRIPTOR } from "./messages.ts";

/** A pipe that polls as writable takes this much without blocking. */
const PIPE_BUF = isLinux ? 4096 : 512;
const buffer = Buffer.alloc(OUTPUT_CHUNK_BYTES);

export type Stdio = [number, number, number];

export interface StepPipes extends Disposable {
  stepEnds: Stdio;
  closeStepEnds(): void;
  watches(): Watch[];
  /** Whether there is output that can't be sent until the server has read more. */
  backedUp(): boolean;
}

/** Feeds a step's input and relays its output, without ever blocking. */
export function openStepPipes(channel: Channel, stdin: string): StepPipes {
  const open = new Set<number>();
  const close = (descriptor: number): void => void (open.delete(descriptor) && libc.close(descriptor));
  const pipe = (): { reader: number; writer: number } => {
    const ends = new Int32Array(2);
    if (libc.pipe(ends) !== 0) throw new Error(`No pipe could be made: ${errnoName(errno())}`);
    const [reader = -1, writer = -1] = ends;
    for (const end of ends) {
      closeOnExec(end);
      open.add(end);
    }
    return { reader, writer };
  };
  const [input, stdout, stderr] = [pipe(), pipe(), pipe()];
  const stepEnds: Stdio = [input.reader, stdout.writer, stderr.writer];
  let unwritten = Buffer.from(stdin);
  let unsent: { stream: StreamName; bytes: Buffer } | undefined;
  if (unwritten.length === 0) close(input.writer);

  const feed = (): void => {
    const count = libc.write(input.writer, unwritten, Math.min(unwritten.length, PIPE_BUF));
    if (count > 0) unwritten = unwritten.subarray(count);
    if (unwritten.length === 0 || (count < 0 && errno() !== ERRNO.EINTR)) close(input.writer);
  };

  const send = (): void => {
    if (!unsent) return;
    const { stream, bytes } = unsent;
    const count = libc.write(OUTPUT_DESCRIPTOR, bytes, bytes.length);
    if (count > 0) {
      unsent = count < bytes.length ? { stream, bytes: bytes.subarray(count) } : undefined;
      channel.report({ type: "output", stream, bytes: count });
    } else if (errno() === ERRNO.EPIPE || errno() === ERRNO.ECONNRESET) {
      unsent = undefined;
      channel.open = false;
    }
  };

  const relay = (stream: StreamName, descriptor: number): Watch => ({
    descriptor,
    events: POLLIN,
    onReady() {
      if (unsent) return;
      const count = libc.read(descriptor, buffer, buffer.length);
      if (count === 0) close(descriptor);
      if (count <= 0) return;
      unsent = { stream, bytes: buffer.subarray(0, count) };
      send();
    },
  });
  const relays = [relay("stdout", stdout.reader), relay("stderr", stderr.reader)];
  const feeding: Watch = { descriptor: input.writer, events: POLLOUT, onReady: feed };
  const sending: Watch = { descriptor: OUTPUT_DESCRIPTOR, events: POLLOUT, onReady: send };

  return {
    stepEnds,
    closeStepEnds: () => stepEnds.forEach(close),
    watches() {
      if (unsent) return [sending];
      // Taking turns keeps a flood on one stream from starving the other.
      relays.reverse();
      return [feeding, ...relays].filter(({ descriptor }) => open.has(descriptor));
    },
    backedUp: () => unsent !== undefined,
    [Symbol.dispose]: () => [...open].forEach(close),
  };
}
