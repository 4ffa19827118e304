// The server and a launcher exchange JSON lines over the launcher's stdin and stdout. A step's
// output goes separately, on OUTPUT_DESCRIPTOR, and is announced after it is written. The server
// can therefore read it into one buffer without blocking.
import type { Code } from "../../protocol/codes/catalog.ts";
import type { StreamName } from "../../protocol/run.ts";
import type { Confinement, Exit } from "./types.ts";

export const OUTPUT_DESCRIPTOR = 3;
export const OUTPUT_CHUNK_BYTES = 64 * 1024;

export interface StepOrder {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  stdin: string | undefined;
  confinement: Confinement;
}

/** The server's own PATH and HOME, which locate its toolchain. A request can't change them. */
export interface HostPaths {
  path: string;
  home: string;
  hidden: string[];
  maxLandlockAbi?: number | undefined;
}

export type Order =
  { type: "confine"; hostPaths: HostPaths } | { type: "run"; step: StepOrder } | { type: "stop"; graceMs: number };

/** What a confined step has made: files in /dev/shm, and System V segments. */
export interface SharedMemory {
  inodes: Iterable<number>;
  segments: Iterable<number>;
}

export interface MemoryChange {
  kind: keyof SharedMemory;
  id: number;
  isHeld: boolean;
}

export type Report =
  | { type: "memory"; change: MemoryChange }
  | { type: "output"; stream: StreamName; bytes: number }
  | { type: "exit"; exit: Exit }
  | { type: "error"; code: Code; message: string };

/** Returns a function that takes bytes as they come, and gives the messages that they complete. */
export function createMessageParser<Message>(): (chunk: Uint8Array) => Message[] {
  const decoder = new TextDecoder();
  let partial = "";
  return (chunk) => {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    return lines.map((line) => JSON.parse(line) as Message);
  };
}
