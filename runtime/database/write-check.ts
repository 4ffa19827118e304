// Notices a write to a database that is being read without a lock.
//
// File times usually show it. But they advance in ticks, so a write in the same tick as the previous one
// can leave them as they are. A synchronous read must not sleep through that tick, so for a file that was
// written a moment ago the content is compared as well.
import { readSync, statSync } from "node:fs";
import { errorCode } from "../protocol/errors.ts";
import { closeRaw, openRaw } from "./descriptors.ts";
import { stampDatabase } from "./fingerprint.ts";

const CHUNK_BYTES = 1024 * 1024;

export interface WriteCheck {
  /** Call just before the read. The function it returns tells whether the files have changed. */
  begin(): () => boolean;
}

/**
 * Notes the state of the database file, and of the given files beside it. `path` must not be a
 * link.
 */
export function prepareWriteCheck(path: string, sidecars: string[]): WriteCheck {
  const stamp = stampDatabase(path, sidecars);
  const tickEnd = performance.now() + stamp.unsettledMs;
  const files = ["", ...sidecars].map((suffix) => path + suffix);
  return {
    begin() {
      // If the tick ends first, the times alone show any later write, and no digest is needed.
      const digest = digestBefore(files, tickEnd);
      return () =>
        stampDatabase(path, sidecars).text !== stamp.text ||
        (digest !== undefined && digestBefore(files, Infinity) !== digest);
    },
  };
}

/** Undefined if the deadline passes before all is read. */
function digestBefore(files: string[], deadline: number): bigint | undefined {
  if (performance.now() >= deadline) return undefined;
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let digest = 0n;
  for (const file of files) {
    if (!statSync(file, { throwIfNoEntry: false })?.size) continue;
    using opened = new DisposableStack();
    try {
      const descriptor = opened.adopt(openRaw(file), closeRaw);
      for (let position = 0, length = 1; length > 0; position += length) {
        if (performance.now() >= deadline) return undefined;
        length = readSync(descriptor, chunk, 0, CHUNK_BYTES, position);
        digest = Bun.hash.wyhash(chunk.subarray(0, length), digest);
      }
    } catch (error) {
      // A file that was removed meanwhile shows in the stamp.
      if (errorCode(error) !== "not_a_database") throw error;
    }
  }
  return digest;
}
