// A list of JSON values that may be too long for memory. It is kept in a file that has no name, so
// nothing is left behind however the process ends.
import { closeSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Spool<Value> extends Disposable {
  /** Replaces the list. */
  fill(values: Iterable<Value>): void;
  /** The list from its start, some values at a time. */
  batches(): Iterable<Value[]>;
}

export interface Batch {
  position: number;
  length: number;
}

const BATCH_CHARACTERS = 64 * 1024;

/** The descriptor of an empty file in `folder`'s file system, which is freed when it is closed. */
export function openNamelessFile(folder: string): number {
  const path = join(folder, `rows-${crypto.randomUUID()}.tmp`);
  const descriptor = openSync(path, "wx+", 0o600);
  rmSync(path);
  return descriptor;
}

/** Each batch is one JSON array. */
export function* readBatches<Value>(descriptor: number, batches: Batch[]): Iterable<Value[]> {
  for (const { position, length } of batches) {
    const bytes = Buffer.alloc(length);
    readSync(descriptor, bytes, 0, length, position);
    yield JSON.parse(bytes.toString());
  }
}

export function createSpool<Value>(folder: string): Spool<Value> {
  const descriptor = openNamelessFile(folder);
  let batches: Batch[] = [];
  let position = 0;
  const write = (texts: string[]): void => {
    const bytes = Buffer.from(`[${texts.join(",")}]`);
    writeFileSync(descriptor, bytes);
    batches.push({ position, length: bytes.length });
    position += bytes.length;
  };
  return {
    fill(values) {
      batches = [];
      let [texts, characters] = [[] as string[], 0];
      for (const value of values) {
        const text = JSON.stringify(value);
        texts.push(text);
        characters += text.length;
        if (characters < BATCH_CHARACTERS) continue;
        write(texts);
        [texts, characters] = [[], 0];
      }
      if (texts.length > 0) write(texts);
    },
    batches: () => readBatches<Value>(descriptor, batches),
    [Symbol.dispose]: () => closeSync(descriptor),
  };
}
