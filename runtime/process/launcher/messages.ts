// The server and a launcher exchange JSON lines over the launcher's stdin and stdout. Output travels apart, on
// OUTPUT_DESCRIPTOR, and is announced once it is there: so the server reads it into one buffer and never waits.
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

/** The server's own PATH and HOME say where its toolchain is. A request has no say in that. */
export interface Surroundings {
  path: string;
  home: string;
  hidden: string[];
  maxLandlockAbi?: number | undefined;
}

export type Order =
  | { type: "confine"; surroundings: Surroundings }
  | { type: "run"; step: StepOrder }
  | { type: "stop"; graceMs: number };

export type Report =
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
